version: 2
project_name: lakecomb

builds:
  - main: ./cmd/lakecomb
    env: [CGO_ENABLED=0]
    goos: [linux, darwin]
    goarch: [amd64, arm64]
    flags: [-trimpath]
    ldflags: ["-s -w -X lakecomb/internal/cli.release={{ .Version }}"]
    mod_timestamp: "{{ .CommitTimestamp }}"

archives:
  - formats: [tar.gz]
    files: [LICENSE, README.md, docs/*, deploy/*]

checksum:
  name_template: checksums.txt
