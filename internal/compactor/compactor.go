// Package compactor carries out the compactions of a keyed table: it reads sorted runs, has them merged, writes
// the results, and proves them right. It must not know any table format, nor which runs are worth merging.
package compactor

import (
	"context"
	"slices"

	"lakecomb/internal/format"
	"lakecomb/internal/storage"
	"lakecomb/internal/table"
	"lakecomb/internal/work"
)

// Source is the files of a keyed table.
type Source struct {
	Store     storage.Store
	Deletions table.Deletions
	Pool      *work.Pool
	// Snapshot need not list the files.
	Snapshot *table.Snapshot
	Records  *table.Records
	Memory   int64
}

// SourceOf takes a version of a keyed table.
func SourceOf(handle format.Handle, version format.Version) Source {
	return Source{
		Store: handle.Store, Deletions: version.Table, Pool: handle.NewPool(), Snapshot: version.Snapshot(),
		Records: version.Table.Settings().Records, Memory: handle.Memory(),
	}
}

// Compactor does the compactions of one job.
type Compactor struct {
	Source
	TargetFileSize int64
	NoVerify       bool
	// Progress, if set, learns from any thread that so many bytes of the inputs have been merged, or verified.
	Progress func(verifying bool, bytes float64)

	// tamper lets tests plant faults in the merge.
	tamper tamperer
}

// Prepare opens every file that the compactions read, and fails if one could not be merged exactly, or if
// the results could not be written.
func (c *Compactor) Prepare(ctx context.Context, compactions []table.Compaction) error {
	type input struct {
		file     table.DataFile
		keysOnly bool
	}
	var inputs []input
	for _, compaction := range compactions {
		for _, pass := range compaction.Merges {
			for i, file := range slices.Concat(pass.Inputs, pass.Older) {
				inputs = append(inputs, input{file, i >= len(pass.Inputs) && !c.Records.NeedsOlderValues(pass.Changelog)})
			}
			for _, changelog := range []bool{false, pass.Changelog != table.NoChangelog} {
				if _, err := c.newOutput(nil, table.RecordFile{Level: compaction.Level, Changelog: changelog}, pass); err != nil {
					return err
				}
			}
		}
	}
	return c.Pool.Requests(ctx, len(inputs), func(ctx context.Context, i int) error {
		reader, err := c.open(ctx, inputs[i].file, inputs[i].keysOnly, 0)
		if err == nil {
			reader.Close()
		}
		return err
	})
}

// Run writes and verifies the new files. After a failure, the caller removes those that were finished.
func (c *Compactor) Run(ctx context.Context, drafter table.RecordDrafter, compactions []table.Compaction) (table.Change, error) {
	change := make(table.Change, len(compactions))
	return change, storage.FinishInBackground(c.Store, func(store storage.Store) error {
		job := *c
		job.Store = store
		return job.compactAll(ctx, drafter, compactions, change)
	})
}

// compactAll fills in the change with a replacement for each compaction.
func (c *Compactor) compactAll(
	ctx context.Context,
	drafter table.RecordDrafter,
	compactions []table.Compaction,
	change table.Change,
) error {
	room := newRoom(c.Memory, c.Pool.Threads())
	return c.Pool.Overlap(ctx, len(compactions), func(ctx context.Context, i int) error {
		compaction := compactions[i]
		change[i] = table.Replacement{
			Slot: compaction.Slot, Removed: compaction.Files(), Compacted: &table.Compacted{Compaction: compaction},
		}
		t := &task{Compactor: c, room: room, drafter: drafter, result: &change[i]}
		return t.run(ctx)
	})
}

// task is one compaction.
type task struct {
	*Compactor
	room    *room
	drafter table.RecordDrafter
	result  *table.Replacement
}

func (t *task) run(ctx context.Context) error {
	compaction := t.result.Compacted.Compaction
	for _, pass := range compaction.Merges {
		do := t.mergeRuns
		if compaction.Buckets > 0 {
			do = t.distribute
		}
		if err := do(ctx, pass); err != nil {
			return err
		}
	}
	return nil
}

func (c *Compactor) report(verifying bool, bytes float64) {
	if c.Progress != nil {
		c.Progress(verifying, bytes)
	}
}
