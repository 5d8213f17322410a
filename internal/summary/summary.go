// Package summary has the parts that the results of several jobs share. The public API describes each field.
package summary

import (
	"strings"
	"time"

	"lakecomb/internal/table"
)

// Result is what a job that rewrites files did, or in a dry run would do.
type Result struct {
	Committed, DryRun                     bool
	Version, Reason                       string
	BytesRead, BytesWritten, ExpectedGain int64
	Groups                                []Group
	Skipped                               []Skipped
	Notices                               []string
}

// Group is files that are rewritten together.
type Group struct {
	Partition string
	Files     []string
	Bytes     int64
}

// Skipped is a file that was left alone, and why.
type Skipped struct {
	Path, Reason string
	Cause        Cause
}

// Cause is the kind of thing that keeps a job from a file.
type Cause = string

// The causes.
const (
	Idle        Cause = "idle"
	Limit       Cause = "limit"
	Logs        Cause = "logs"
	Unsupported Cause = "unsupported"
	Writers     Cause = "writers"
)

// Skip notes a file that is left alone.
func (r *Result) Skip(path, reason string, cause Cause) {
	r.Skipped = append(r.Skipped, Skipped{path, reason, cause})
}

// WaitingFile is a file that is due for a rewrite.
type WaitingFile struct {
	Path       string
	Created    time.Time
	AgeSeconds float64
}

// Waiting describes a file as of now.
func Waiting(file table.DataFile) *WaitingFile {
	age := time.Since(file.Created).Round(time.Millisecond)
	return &WaitingFile{file.Path, file.Created.UTC(), max(0, age.Seconds())}
}

// Totals sums up some data files.
type Totals struct {
	Files, SmallFiles        int
	Bytes, Rows, DeletedRows int64
	UncountedFiles           int
	LogFiles                 int
	LogBytes                 int64
}

// Add counts a file in.
func (t *Totals) Add(file table.DataFile, smallFileSize int64) { t.count(1, file, smallFileSize) }

// Remove counts a file out.
func (t *Totals) Remove(file table.DataFile, smallFileSize int64) { t.count(-1, file, smallFileSize) }

func (t *Totals) count(sign int, file table.DataFile, smallFileSize int64) {
	t.Files += sign
	if file.Size < smallFileSize {
		t.SmallFiles += sign
	}
	t.Bytes += int64(sign) * file.Size
	t.LogFiles += sign * len(file.Logs.All())
	t.LogBytes += int64(sign) * file.Logs.Size()
	if file.Rows < 0 {
		t.UncountedFiles += sign
		return
	}
	t.Rows += int64(sign) * (file.Rows - file.Deleted)
	t.DeletedRows += int64(sign) * file.Deleted
}

// NotIdle is the reason that goes with the cause [Idle]. It spells the age as it is typed: 1h, not 1h0m0s.
func NotIdle(idle time.Duration) string {
	age := idle.String()
	if idle >= time.Minute && idle%time.Minute == 0 {
		age = strings.TrimSuffix(age, "0s")
	}
	if idle >= time.Hour && idle%time.Hour == 0 {
		age = strings.TrimSuffix(age, "0m")
	}
	return "its partition was written to in the last " + age
}
