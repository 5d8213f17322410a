// Package rewrite turns a group of data files into new ones that hold the same rows in a chosen
// layout, and proves that they do. It must not know any table format.
package rewrite

import (
	"context"

	"lakecomb/internal/column"
	"lakecomb/internal/layout"
	"lakecomb/internal/parquet"
	"lakecomb/internal/storage"
	"lakecomb/internal/table"
	"lakecomb/internal/work"
)

// Phase is a step of a group's rewrite.
type Phase uint8

// The phases, in their order.
const (
	Reading Phase = iota
	Writing
	Verifying
)

// Job is what the groups of one run have in common.
type Job struct {
	Source
	// Layout is one of package layout's, and By holds the positions of its key columns.
	Layout string
	By     []int
	Output
	TargetFileSize int64
	// Progress, if set, learns from any thread that a share of a phase of a group is done.
	Progress func(groupSize int64, phase Phase, share float64)
}

// Output is how new files are written.
type Output struct {
	Encoder      *parquet.Encoder
	RowGroupSize int64
	NoVerify     bool
}

// Source is a table's files, as rows of its current schema.
type Source struct {
	Store    storage.Store
	Table    table.Table
	Snapshot *table.Snapshot
	Pool     *work.Pool
}

// Run rewrites one group, all of one slot. After an error, the caller removes what was written.
func (j *Job) Run(ctx context.Context, group []table.DataFile) (table.Replacement, error) {
	result := table.Replacement{Slot: *group[0].Slot, Removed: group}
	size := table.TotalSize(group)
	report := func(phase Phase) func(float64) {
		return func(share float64) {
			if j.Progress != nil {
				j.Progress(size, phase, share)
			}
		}
	}
	input, err := j.load(ctx, group, !j.NoVerify, report(Reading))
	if err != nil || input.Rows == 0 {
		return result, err
	}
	keys := make([]*column.Vector, len(j.By))
	for i, c := range j.By {
		keys[i] = input.Column(c)
	}
	order, err := layout.New(ctx, j.Pool, j.Layout, input.Rows, keys)
	if err != nil {
		return result, err
	}
	fingerprint := input.fingerprint
	if result.Added, err = j.writeSized(ctx, result.Slot, input, order, report(Writing)); err != nil || j.NoVerify {
		return result, err
	}
	return result, j.verify(ctx, result.Added, fingerprint, report(Verifying))
}
