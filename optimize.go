package lakecomb

import (
	"context"
	"sync"

	"golang.org/x/sync/semaphore"

	"lakecomb/internal/plan"
	"lakecomb/internal/rewrite"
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

	// Memory bounds the rows held at once. A group that needs more is split. The default is half of
	// what the machine or its container has.
	Memory int64
	// TempDir takes the manifest entries that do not fit in memory. The default is the system's.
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
	undoOnFailure(ctx, journal, err)
	return result, t.named(err)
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
	result := r.describePlan()
	if options.DryRun || len(r.plan.Groups) == 0 {
		return result, nil
	}
	change, err := r.rewrite(ctx)
	if err != nil {
		return nil, err
	}
	if result.Version, err = source.Table.Commit(ctx, change); err != nil {
		return nil, err
	}
	r.describeChange(result, change)
	return result, nil
}

// run is one call of Optimize, with its options resolved against the table.
type run struct {
	options OptimizeOptions
	job     rewrite.Job
	policy  plan.Policy
	// files are those of the chosen partitions.
	files []table.DataFile
	// budget is the memory for rows, and needs what each planned file takes of it.
	budget int64
	needs  map[string]int64

	plan    plan.Plan
	notices []string
}

func (r *run) makePlan(ctx context.Context) error {
	r.plan = plan.Make(r.files, r.policy)
	var files []table.DataFile
	for _, group := range r.plan.Groups {
		files = append(files, group...)
	}
	var err error
	if r.needs, err = r.job.Probe(ctx, files); err != nil {
		return err
	}
	if split := r.plan.Fit(r.policy, r.budget, r.needs); split > 0 {
		r.notice("%s did not fit in memory and will be clustered in parts, which skip less well; raise --memory to avoid that",
			table.Count(split, "group"))
	}
	return nil
}

// rewrite runs as many groups at once as the threads and the memory allow.
func (r *run) rewrite(ctx context.Context) (table.Change, error) {
	groups := r.plan.Groups
	if r.options.Progress != nil {
		r.job.Progress = r.tracker()
	}
	change, memory := make(table.Change, len(groups)), semaphore.NewWeighted(r.budget)
	return change, r.job.Pool.Overlap(ctx, len(groups), func(ctx context.Context, i int) (err error) {
		need := groups[i].Need(r.needs)
		if err := memory.Acquire(ctx, need); err != nil {
			return err
		}
		defer memory.Release(need)
		change[i], err = r.job.Run(ctx, groups[i])
		return err
	})
}

// tracker counts a byte as done in parts, by the rough share of the time that each phase takes.
func (r *run) tracker() func(groupSize int64, phase rewrite.Phase, share float64) {
	names := [...]string{rewrite.Reading: "reading", rewrite.Writing: "writing", rewrite.Verifying: "verifying"}
	weights := [...]float64{rewrite.Reading: 0.3, rewrite.Writing: 0.5, rewrite.Verifying: 0.2}
	if r.options.NoVerify {
		weights = [...]float64{rewrite.Reading: 0.35, rewrite.Writing: 0.65, rewrite.Verifying: 0}
	}
	var mu sync.Mutex
	var done float64
	var total int64
	for _, group := range r.plan.Groups {
		total += group.Size()
	}
	return func(groupSize int64, phase rewrite.Phase, share float64) {
		mu.Lock()
		defer mu.Unlock()
		done += float64(groupSize) * weights[phase] * share
		r.options.Progress(Progress{Phase: names[phase], Done: min(total, int64(done+0.5)), Total: total})
	}
}
