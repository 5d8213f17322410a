version: "2"
linters:
  default: standard
  enable: [copyloopvar, errorlint, nilerr, unconvert, usetesting, wastedassign]
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt]
