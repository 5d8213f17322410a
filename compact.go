package lakecomb

import (
	"context"
	"time"

	"lakecomb/internal/compact"
	"lakecomb/internal/optimize"
)

// CompactOptions say what [Table.Compact] merges. The zero value does what the table's own compaction would.
// A group is the work in one bucket or one file slice. The fields without a comment are as in [OptimizeOptions].
type CompactOptions struct {
	// Full makes each bucket one sorted run, with one row for each key and no deletes.
	// In a merge-on-read table, it takes every file slice with logs, whatever the trigger and the strategy.
	Full           bool
	TargetFileSize int64

	Partitions []string
	Where      string
	Idle       time.Duration

	// OldestFirst takes first the buckets that have waited longest, which matters when a limit cuts the plan.
	OldestFirst bool
	// MaxGroupSize leaves the buckets whose merge would read more. A merge cannot be done in part.
	MaxGroupSize int64
	MaxGroups    int
	// MaxBytes bounds the input of a run, but lets its first bucket through whatever its size.
	MaxBytes int64
	StepSize int64

	// ScheduleOnly stores the plan in a merge-on-read table and runs none. RunPending runs the stored plans and makes none.
	ScheduleOnly, RunPending bool
	// Memory bounds the records held at once. A merge streams, so no bucket is too large for it.
	Memory   int64
	TempDir  string
	NoVerify bool
	DryRun   bool

	Dispatcher Dispatcher
	Progress   func(Progress)
}

// CompactResult is what [Table.Compact] did. The fields without a comment are as in [OptimizeResult].
type CompactResult struct {
	Result
	TargetFileSize int64 `json:"target_file_size"`
	Verified       bool  `json:"verified"`
	// The rows of Before and After are stored records, of which a key may have several.
	Before Totals `json:"before"`
	After  Totals `json:"after"`
	// SortedRunsBefore and SortedRunsAfter are the most that one bucket has. They are zero without a primary key.
	SortedRunsBefore int `json:"sorted_runs_before"`
	SortedRunsAfter  int `json:"sorted_runs_after"`
	// WritersCompact is set if the table has a primary key and lacks write-only=true, or if it is merge-on-read
	// and the options lack hoodie.table.services.enabled=false.
	WritersCompact bool `json:"writers_compact"`
	// MergesLogs is set for a merge-on-read table.
	MergesLogs bool `json:"merges_logs,omitempty"`
	// MovedFiles counts those that went to another level without being written again.
	MovedFiles int `json:"moved_files"`
	// ChangelogRecords counts the changes that were written for streaming readers.
	ChangelogRecords int64 `json:"changelog_records"`
	// MarkedRows counts the old rows that were added to deletion vectors.
	MarkedRows    int64        `json:"marked_rows"`
	Versions      []string     `json:"versions,omitempty"`
	Scheduled     string       `json:"scheduled,omitempty"`
	Job           string       `json:"job,omitempty"`
	OldestWaiting *WaitingFile `json:"oldest_waiting,omitempty"`
}

// Compact merges the sorted runs of a primary-key table by the table's merge engine, writes the changelog and
// the deletion vectors that the table asks for, verifies the new files and commits. In a merge-on-read table it runs
// the compactions that are scheduled, and then schedules and runs one if that is due. On any other table it is [Table.Optimize].
//
// It commits in steps, and a bucket that another compaction changes is left out of its step. So an error comes
// with a result if some of the work was committed.
func (t *Table) Compact(ctx context.Context, options CompactOptions) (*CompactResult, error) {
	r, err := compact.Run(ctx, t.handle, options.internal())
	if r == nil {
		return nil, t.named(err)
	}
	return &CompactResult{
		Result:         resultOf(r.Result),
		TargetFileSize: r.TargetFileSize,
		Verified:       r.Verified,
		Before: Totals(
			r.Before,
		),
		After:            Totals(r.After),
		SortedRunsBefore: r.SortedRunsBefore,
		SortedRunsAfter:  r.SortedRunsAfter,
		WritersCompact:   r.WritersCompact,
		MovedFiles:       r.MovedFiles,
		ChangelogRecords: r.ChangelogRecords,
		MarkedRows:       r.MarkedRows,
		Versions:         r.Versions,
		Job:              r.Job,
		Scheduled:        r.Scheduled, MergesLogs: r.MergesLogs,
		OldestWaiting: (*WaitingFile)(r.OldestWaiting),
	}, t.named(err)
}

func (o CompactOptions) internal() compact.Options {
	options := compact.Options{
		Full: o.Full, TargetFileSize: o.TargetFileSize, Partitions: o.Partitions, Where: o.Where, Idle: o.Idle,
		OldestFirst: o.OldestFirst, MaxGroupSize: o.MaxGroupSize, MaxGroups: o.MaxGroups, MaxBytes: o.MaxBytes,
		StepSize: o.StepSize, ScheduleOnly: o.ScheduleOnly, RunPending: o.RunPending,
		NoVerify: o.NoVerify, DryRun: o.DryRun, Memory: o.Memory, TempDir: o.TempDir,
	}
	if o.Dispatcher != nil {
		options.Dispatcher = dispatcher{o.Dispatcher}
	}
	if o.Progress != nil {
		options.Progress = func(p optimize.Progress) { o.Progress(Progress(p)) }
	}
	return options
}
