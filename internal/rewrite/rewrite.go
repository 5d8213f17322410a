// Package rewrite turns a group of data files into new ones that hold the same rows in a chosen
// layout, and proves that they do. It must not know any table format.
package rewrite

import (
	"context"
	"slices"

	"golang.org/x/sync/semaphore"

	"lakecomb/internal/datafile"
	"lakecomb/internal/format"
	"lakecomb/internal/plan"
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

// Spec says what becomes of each group of a job.
type Spec struct {
	// Layout is one of package layout's, and By holds the positions of its key columns.
	Layout string
	By     []int
	// Stitch copies the row groups of the files that allow it. The layout is then for the other files.
	Stitch         bool
	TargetFileSize int64
	NoVerify       bool
	// Compact makes one new file of each group, which is one file with its logs. It takes no layout and no size.
	Compact bool
}

// Rewriter rewrites the groups of one job.
type Rewriter struct {
	Source
	Spec
	Output
	// Progress, if set, learns from any thread that a share of a phase of a group is done.
	Progress func(groupSize int64, phase Phase, share float64)

	// keepOrder is set if a group's rows must stay in their order even when it is stitched.
	keepOrder bool
	// tempDir takes the rows of a group that is beyond the budget. It is empty for the system's.
	tempDir string
	budget  budget
	// probes has the files of the groups, by path.
	probes map[string]probe
	// shapes has the files that are to be stitched, by path. Those of one shape can share a new file.
	shapes map[string]string
}

// New fails if files cannot be written as the settings ask. The scratch must state its memory.
func New(source Source, settings table.Settings, spec Spec, scratch format.Scratch) (*Rewriter, error) {
	source.Snapshot = withTracking(source.Snapshot)
	output, err := NewOutput(source.Snapshot.Schema, settings)
	if err != nil {
		return nil, err
	}
	rw := &Rewriter{Source: source, Spec: spec, Output: output, keepOrder: settings.KeepOrder != nil, tempDir: scratch.TempDir}
	rw.budget.total = scratch.Memory
	rw.shareOut(0)
	return rw, nil
}

// Prepare reads the footers of the groups' files, so that one which is missing, truncated or beyond Lakecomb
// fails the job before anything is written. It gives each file its count of rows, and returns those that
// were to be stitched and cannot be.
func (rw *Rewriter) Prepare(ctx context.Context, groups []plan.Group) (unstitched []Unstitched, err error) {
	rw.probes, err = rw.probeAll(ctx, slices.Concat(groups...))
	if err != nil {
		return nil, err
	}
	for _, group := range groups {
		rw.FillInRows(group)
		if rw.Stitch {
			unstitched = append(unstitched, rw.chooseStitched(group)...)
		}
	}
	return unstitched, nil
}

// FillInRows gives those files that were prepared the counts of rows that their footers state.
func (rw *Rewriter) FillInRows(files []table.DataFile) {
	for i := range files {
		if found, prepared := rw.probes[files[i].Path]; prepared && files[i].Logs == nil {
			files[i].Rows = found.Rows
		}
	}
}

// CheckResources fails if this machine lacks the memory or the temporary space for the prepared groups.
func (rw *Rewriter) CheckResources(groups []plan.Group) error {
	if err := rw.makeRoomForPages(); err != nil {
		return err
	}
	for _, group := range groups {
		if err := rw.checkTempSpace(group); err != nil {
			return err
		}
	}
	return nil
}

// Run rewrites as many of some prepared groups at once as the threads and the memory allow. After an error,
// the caller removes what was written.
func (rw *Rewriter) Run(ctx context.Context, drafter table.Drafter, groups []plan.Group) (table.Change, error) {
	rw.Drafter = drafter
	if err := rw.resolveDeletes(ctx, slices.Concat(groups...), !rw.NoVerify); err != nil {
		return nil, err
	}
	change := make(table.Change, len(groups))
	return change, storage.FinishInBackground(rw.Store, func(store storage.Store) error {
		job := *rw
		job.Store = store
		return job.rewriteGroups(ctx, groups, change)
	})
}

// rewriteGroups fills in the change with a replacement for each group.
func (rw *Rewriter) rewriteGroups(ctx context.Context, groups []plan.Group, change table.Change) error {
	memory := semaphore.NewWeighted(rw.budget.rows)
	return rw.Pool.Overlap(ctx, len(groups), func(ctx context.Context, i int) (err error) {
		share := rw.shareFor(groups[i])
		if err := memory.Acquire(ctx, share); err != nil {
			return err
		}
		defer memory.Release(share)
		change[i], err = rw.rewriteGroup(ctx, groups[i])
		return err
	})
}

// Output is how new files are written.
type Output struct {
	Drafter table.Drafter

	encoder  datafile.Encoder
	settings table.Settings
	// groupFootprint bounds the memory of a row group.
	groupFootprint int64
}

// NewOutput fails if files cannot be written as the settings ask.
func NewOutput(schema table.Schema, settings table.Settings) (Output, error) {
	encoder, err := datafile.NewEncoder(schema, settings.Encoding)
	return Output{encoder: encoder, settings: settings, groupFootprint: maxGroupFootprint}, err
}

// Source is a table's files, as rows of its current schema.
type Source struct {
	Store     storage.Store
	Deletions table.Deletions
	Snapshot  *table.Snapshot
	Pool      *work.Pool
	// Logs is nil if the format has none.
	Logs datafile.LogSource
	// Matcher is nil if the snapshot's schemas say which columns a file has.
	Matcher table.ColumnMatcher
	// resolver is nil if each file's deleted rows are read on their own.
	resolver table.DeleteResolver
}

// NewSource returns the files of a snapshot, which need not list them.
func NewSource(handle format.Handle, opened table.Table, snapshot *table.Snapshot) Source {
	s := Source{Store: handle.Store, Deletions: opened, Snapshot: snapshot, Pool: handle.NewPool()}
	s.Logs, _ = opened.(datafile.LogSource)
	s.Matcher, _ = opened.(table.ColumnMatcher)
	s.resolver, _ = opened.(table.DeleteResolver)
	return s
}

// SourceOf returns the files of a version.
func SourceOf(handle format.Handle, version format.Version) Source {
	s := NewSource(handle, version.Table, version.Snapshot())
	s.Logs, _ = version.View.(datafile.LogSource)
	return s
}

// resolveDeletes comes before the rows of some files are read. Until the next call, those of no others may be.
func (s *Source) resolveDeletes(ctx context.Context, files []table.DataFile, verify bool) (err error) {
	if s.resolver != nil {
		s.Deletions, err = s.resolver.ResolveDeletes(ctx, files, verify)
	}
	return err
}
