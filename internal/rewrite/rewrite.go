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
	// Shapes has the files that are to be stitched, by path. Those of one shape can share a new file.
	Shapes map[string]string
	// KeepOrder is set if a group's rows must stay in their order even when it is stitched.
	KeepOrder bool
	// Progress, if set, learns from any thread that a share of a phase of a group is done.
	Progress func(groupSize int64, phase Phase, share float64)
}

// Output is how new files are written.
type Output struct {
	Transaction table.Transaction
	NoVerify    bool

	encoder  *parquet.Encoder
	settings table.Settings
}

// NewOutput fails if files cannot be written as the settings ask.
func NewOutput(schema table.Schema, settings table.Settings) (Output, error) {
	encoder, err := parquet.NewEncoder(schema, settings.Encoding)
	return Output{encoder: encoder, settings: settings}, err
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
	for _, files := range j.stretches(group) {
		rewrite := j.reencode
		if j.Shapes[files[0].Path] != "" {
			rewrite = j.stitch
		}
		added, err := rewrite(ctx, files)
		if err != nil {
			return result, err
		}
		result.Added = append(result.Added, added...)
	}
	return result, nil
}

func (j *Job) reporter(files []table.DataFile, phase Phase) func(share float64) {
	size := table.TotalSize(files)
	return func(share float64) {
		if j.Progress != nil {
			j.Progress(size, phase, share)
		}
	}
}

func (j *Job) reencode(ctx context.Context, files []table.DataFile) ([]table.NewFile, error) {
	input, err := j.load(ctx, files, !j.NoVerify, j.reporter(files, Reading))
	if err != nil || input.Rows == 0 {
		return nil, err
	}
	keys := make([]*column.Vector, len(j.By))
	for i, c := range j.By {
		keys[i] = input.Column(c)
	}
	order, err := layout.New(ctx, j.Pool, j.Layout, input.Rows, keys)
	if err != nil {
		return nil, err
	}
	fingerprint := input.fingerprint
	added, err := j.writeSized(ctx, *files[0].Slot, input, order, j.reporter(files, Writing))
	if err != nil || j.NoVerify {
		return added, err
	}
	return added, j.verify(ctx, added, j.Snapshot.Stamped, fingerprint, j.reporter(files, Verifying))
}
