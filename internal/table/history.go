package table

import (
	"context"
	"encoding/json"
	"time"
)

// Job is what a commit of Lakecomb's records of the command that made it. Formats store its JSON, so the names never change.
type Job struct {
	Command string `json:"command"`
	// Layout and By are those of the rows, and Order is that of the manifests.
	Layout         string   `json:"layout,omitempty"`
	By             []string `json:"by,omitempty"`
	Order          string   `json:"order,omitempty"`
	TargetFileSize int64    `json:"target_file_size,omitempty"`
	Full           bool     `json:"full,omitempty"`
	NoVerify       bool     `json:"no_verify,omitempty"`
	// Options are the user's overrides of the table's.
	Options map[string]string `json:"options,omitempty"`
}

// Encode returns the text that formats store.
func (j Job) Encode() string {
	encoded, _ := json.Marshal(j) // it has only strings and numbers
	return string(encoded)
}

// DecodeJob returns nil for a text that is no job.
func DecodeJob(text string) *Job {
	var job *Job
	if json.Unmarshal([]byte(text), &job) != nil {
		return nil
	}
	return job
}

// Historian is a table that keeps its earlier versions.
type Historian interface {
	// History returns the commits that can still be read, newest first, up to a limit.
	History(ctx context.Context, limit int) ([]Commit, error)
}

// Commit is the making of one version.
type Commit struct {
	Version string
	Time    time.Time
	// Kind is the format's word for it, and Writer its name for whoever made it, if it keeps one.
	Kind, Writer string
	// Job is set if Lakecomb made it. It is empty if only the names of the files tell.
	Job           *Job
	Before, After Extent
}

// Extent sums up the data files of a version.
type Extent struct {
	Files int
	// Bytes and LogBytes are negative if files have been deleted whose sizes nothing records.
	Bytes, LogBytes int64
	// SortedRuns is the most that one slot of a keyed table has.
	SortedRuns int
}
