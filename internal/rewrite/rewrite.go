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
	// Probes has the files of the groups, by path.
	Probes map[string]Probe
	// TempDir takes the rows of a group that is beyond the budget. It is empty for the system's.
	TempDir string
	// Progress, if set, learns from any thread that a share of a phase of a group is done.
	Progress func(groupSize int64, phase Phase, share float64)

	budget budget
}

// Output is how new files are written.
type Output struct {
	Drafter  table.Drafter
	NoVerify bool

	encoder  *parquet.Encoder
	settings table.Settings
	// groupFootprint bounds the memory of a row group.
	groupFootprint int64
}

// NewOutput fails if files cannot be written as the settings ask.
func NewOutput(schema table.Schema, settings table.Settings) (Output, error) {
	encoder, err := parquet.NewEncoder(schema, settings.Encoding)
	return Output{encoder: encoder, settings: settings, groupFootprint: maxGroupFootprint}, err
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
	out := &filler{Job: j, slot: *files[0].Slot, report: j.reporter(files, Writing)}
	defer out.abort()
	rewrite := j.inMemory
	if j.need(files) > j.budget.rows {
		rewrite = j.inParts
	}
	fingerprint, err := rewrite(ctx, files, out)
	if err == nil {
		err = out.finishFile()
	}
	if err != nil || j.NoVerify || fingerprint.Rows == 0 {
		return out.done, err
	}
	return out.done, j.verify(ctx, out.done, j.Snapshot.Stamped, fingerprint, j.reporter(files, Verifying))
}

// inMemory writes the files' rows, and returns their fingerprint unless that is not needed.
func (j *Job) inMemory(ctx context.Context, files []table.DataFile, out *filler) (column.Fingerprint, error) {
	report, total := j.reporter(files, Reading), float64(table.TotalSize(files))
	input, err := j.load(ctx, whole(files), nil, !j.NoVerify, func(bytes float64) { report(bytes / total) })
	if err != nil || input.Rows == 0 {
		return column.Fingerprint{}, err
	}
	order, err := layout.New(ctx, j.Pool, j.Layout, input.Rows, j.keysOf(input.Batch))
	if err != nil {
		return column.Fingerprint{}, err
	}
	out.rows = int64(input.Rows)
	return input.fingerprint, out.add(ctx, stretch{input, order, last})
}

func (j *Job) keysOf(batch *column.Batch) []*column.Vector {
	keys := make([]*column.Vector, len(j.By))
	for i, c := range j.By {
		keys[i] = batch.Column(c)
	}
	return keys
}
