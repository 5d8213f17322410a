package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"lakecomb"
	"lakecomb/internal/flagname"
	"lakecomb/internal/report"
	"lakecomb/internal/text"
)

// The outcomes of a run.
const (
	outcomeCommitted   = "committed"
	outcomeNothing     = "nothing"
	outcomeConflict    = "conflict"
	outcomeInterrupted = "interrupted"
	outcomeFailed      = "failed"
)

// Run is a command that has ended.
type Run struct {
	Table        string    `json:"table"`
	Command      string    `json:"command"`
	Started      time.Time `json:"started"`
	Seconds      float64   `json:"seconds"`
	Outcome      string    `json:"outcome"`
	BytesRead    int64     `json:"bytes_read"`
	BytesWritten int64     `json:"bytes_written"`
	BytesDeleted int64     `json:"bytes_deleted"`
	// FilesBefore and FilesAfter count data files or manifests. For expire and orphans, the first counts those deleted.
	FilesBefore int    `json:"files_before"`
	FilesAfter  int    `json:"files_after"`
	Error       string `json:"error,omitempty"`
	// Notices are those of the command.
	Notices []string `json:"notices,omitempty"`

	// commits counts those that rewrote data files.
	commits    int
	logsMerged int64
}

func (r *Run) noteRewrite(result lakecomb.Result, before, after int) {
	r.BytesRead, r.BytesWritten = result.BytesRead, result.BytesWritten
	r.FilesBefore, r.FilesAfter = before, after
	r.Notices = result.Notices
	if result.Committed {
		r.Outcome = outcomeCommitted
	}
}

func (r *Run) noteDeletion(result *lakecomb.Reclaimed) {
	if result != nil && result.Reason == "" {
		r.Outcome = outcomeCommitted
		r.FilesBefore, r.BytesDeleted = len(result.Files), result.Bytes
		r.Notices = result.Notices
	}
}

func (r *Run) finish(err error) {
	flagname.RespellAll(r.Notices)
	r.Seconds = time.Since(r.Started).Round(time.Millisecond).Seconds()
	r.Outcome = cmp.Or(r.Outcome, outcomeNothing)
	switch {
	case errors.Is(err, context.Canceled):
		r.Outcome = outcomeInterrupted
	case errors.Is(err, lakecomb.ErrConflict):
		r.Outcome, r.Error = outcomeConflict, respelled(err).Error()
	case err != nil:
		r.Outcome, r.Error = outcomeFailed, respelled(err).Error()
	}
}

// Lost reports whether another writer came first.
func (r Run) Lost() bool { return r.Outcome == outcomeConflict }

// Change says for people what the run did to the table's files.
func (r Run) Change() string {
	switch {
	case r.Outcome != outcomeCommitted && r.BytesWritten == 0:
		return ""
	case Job{Command: r.Command}.deletes():
		return fmt.Sprintf("%s of %s deleted", text.Count(r.FilesBefore, "file"), text.FormatSize(r.BytesDeleted))
	}
	noun := "file"
	if r.Command == jobManifests {
		noun = "manifest"
	}
	return fmt.Sprintf("%s → %s, %s written",
		text.FormatNumber(r.FilesBefore), text.Count(r.FilesAfter, noun), text.FormatSize(r.BytesWritten))
}

const keptRuns = 200

func (s *Service) record(run Run) {
	s.log.Info(run.Command, "table", run.Table, "outcome", run.Outcome, "seconds", run.Seconds,
		"bytes_read", run.BytesRead, "bytes_written", run.BytesWritten, "bytes_deleted", run.BytesDeleted)
	for _, notice := range run.Notices {
		s.log.Warn(notice, "table", run.Table)
	}
	s.metrics.count(run)
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.runs) == keptRuns && !s.onePass {
		s.runs = slices.Delete(s.runs, 0, 1)
	}
	s.runs = append(s.runs, run)
}

// recentRuns returns them newest first.
func (s *Service) recentRuns() []Run {
	s.mu.Lock()
	defer s.mu.Unlock()
	runs := append([]Run{}, s.runs...)
	slices.Reverse(runs)
	return runs
}

// gainAfter adds a run to what a table had gained.
func gainAfter(gain report.Gain, run Run) *report.Gain {
	if run.commits > 0 {
		gain.Add(report.Gain{Commits: run.commits, Files: run.FilesBefore - run.FilesAfter, LogBytes: run.logsMerged})
	}
	return &gain
}
