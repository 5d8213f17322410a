package lakecomb

import (
	"context"

	"lakecomb/internal/storage"
	"lakecomb/internal/table"
)

// Layout is an order of rows.
type Layout string

// The layouts. Those on several columns work on each value's rank, so every column counts alike.
const (
	// Auto is the table's own setting, else Pack with no columns, Sort with one and KD with more.
	Auto Layout = "auto"
	// Pack merges files and leaves the rows in their order.
	Pack Layout = "pack"
	// Stitch merges files by copying their row groups without decoding. Those that it cannot are packed.
	Stitch Layout = "stitch"
	// Sort orders by the first column, then by the second, and so on.
	Sort    Layout = "sort"
	ZOrder  Layout = "zorder"
	Hilbert Layout = "hilbert"
	// KD splits the rows recursively, into boxes that do not overlap.
	KD Layout = "kd"
)

// OptimizeOptions say what [Table.Optimize] rewrites, and how. The zero value merges small files
// as the table's own options ask. Sizes are in bytes.
type OptimizeOptions struct {
	// By names the columns to cluster by.
	By     []string
	Layout Layout

	TargetFileSize int64
	// SmallFileSize is the size from which a file is left as it is.
	SmallFileSize int64
	// Full takes every file of the chosen partitions, whatever its size.
	Full bool

	// Partitions chooses partitions as "column=value". Values of one column are alternatives.
	Partitions []string
	// Where chooses partitions by an SQL condition on the partition columns.
	Where string

	// OldestFirst takes the oldest files first, which matters when a limit cuts the plan.
	OldestFirst bool
	// MaxGroupSize bounds the input files that are clustered together.
	MaxGroupSize int64
	// MaxGroups and MaxBytes bound the whole run.
	MaxGroups int
	MaxBytes  int64

	// ScheduleOnly stores the plan in a Hudi table for Hudi's executors to run, and rewrites nothing.
	ScheduleOnly bool
	// RunPending runs the oldest plan that is stored in a Hudi table, in place of making one.
	RunPending bool

	// Memory bounds the rows held at once. A group that needs more is split. The default is half of
	// what the machine or its container has.
	Memory int64
	// TempDir takes the manifest entries and record keys that do not fit in memory. The default is the system's.
	TempDir string
	// NoVerify commits without reading the new files back.
	NoVerify bool
	// DryRun returns the plan and writes nothing.
	DryRun bool

	// Progress, if set, is called as work gets done, never from two threads at once.
	Progress func(Progress)
}

// Progress says how far a run has come, in bytes of its input.
type Progress struct {
	// Phase is a word for people, such as "reading".
	Phase       string
	Done, Total int64
}

// Optimize merges small files, lays their rows out by the chosen columns, applies deletion vectors,
// verifies the new files and commits. If it fails or ctx is cancelled, it removes what it wrote.
func (t *Table) Optimize(ctx context.Context, options OptimizeOptions) (*OptimizeResult, error) {
	journal := &storage.Journal{Store: t.store}
	result, err := t.optimize(ctx, journal, options)
	if undoOnFailure(ctx, journal, err); err != nil {
		return nil, t.named(err)
	}
	return result, nil
}

func (t *Table) optimize(ctx context.Context, store storage.Store, options OptimizeOptions) (*OptimizeResult, error) {
	source, err := t.source(ctx, store, table.Scratch{Memory: options.Memory, TempDir: options.TempDir}, "")
	if err != nil {
		return nil, err
	}
	r, err := resolve(source, options)
	if err != nil {
		return nil, err
	}
	if err := r.makePlan(ctx); err != nil {
		return nil, err
	}
	if err := r.recover(ctx); err != nil {
		return nil, err
	}
	result := r.describePlan()
	if options.DryRun || len(r.plan.Groups) == 0 {
		return result, nil
	}
	if options.ScheduleOnly {
		result.Scheduled, err = r.scheduler.Schedule(ctx, r.work())
		return result, err
	}
	version, change, err := transact(ctx, source.Table, r.work(), func(transaction table.Transaction) (table.Change, error) {
		r.job.Transaction = transaction
		return r.rewrite(ctx)
	})
	if err != nil {
		return nil, err
	}
	r.describeChange(result, version, change)
	return result, nil
}
