// Package merge turns sorted runs of records into one record for each key. It knows merge rules, but no
// format, and does no I/O of its own.
//
// A [Cutter] reads the runs side by side and cuts them into windows: ranges of keys that share nothing, so
// that each can be merged on a thread of its own. Within a window, [Merger.Merge] orders the records by key,
// decides what becomes of each key's versions, and folds the columns one at a time. Values are not copied:
// the result says which row of the window each of its cells comes from.
//
// With the engine that keeps the last version, and a lookup in the older level:
//
//	level 0    a=3   b=del        d=1       key   result   changelog       marked in level 5
//	level 0    a=2         c=7              a     a=3      -U a=1, +U a=3  a
//	level 5    a=1   b=1                    b     none     -D b=1          b
//	(older)                                 c     c=7      +I c=7
//	                                        d     d=1      +I d=1
//
// With a sum, the same records give a=6. Without the lookup they give a=5, and the delete of b is kept, since
// level 5 is not part of the merge.
package merge

import (
	"context"

	"lakecomb/internal/column"
	"lakecomb/internal/table"
	"lakecomb/internal/work"
)

// Merger merges the windows of one pass. It is safe for concurrent use.
type Merger struct {
	Rules *table.MergeRules
	Pass  table.Merge
	Pool  *work.Pool
}

// Result is what a window comes to.
type Result struct {
	// Records are in the order of their keys, and so is Changelog.
	Records, Changelog column.Selection
	// Marks are the older rows that no longer count.
	Marks []Mark
}

// Mark is a row of a source.
type Mark struct {
	Source   int
	Position uint32
}

// Merge makes one record of each key's versions.
func (m *Merger) Merge(ctx context.Context, window *Window) (*Result, error) {
	var keys *keyGroups
	err := m.Pool.Each(ctx, 1, func(int) error {
		keys = m.groupByKey(window)
		return nil
	})
	if err != nil {
		return nil, err
	}
	if len(keys.ends) == 0 {
		return &Result{Marks: keys.marks}, nil
	}
	batch, err := m.join(ctx, keys.parts)
	if err != nil {
		return nil, err
	}
	var plan *outcomes
	err = m.Pool.Each(ctx, 1, func(int) (err error) {
		plan, err = m.decide(batch, keys)
		return err
	})
	if err != nil {
		return nil, err
	}
	results, err := m.foldColumns(ctx, batch, plan)
	if err != nil {
		return nil, err
	}
	result := &Result{Marks: keys.marks}
	return result, m.Pool.Each(ctx, 1, func(int) error {
		result.Records = m.records(results, plan)
		result.Changelog = m.changelog(results, plan, keys)
		return nil
	})
}

// join makes one batch of some parts.
func (m *Merger) join(ctx context.Context, parts []Part) (*column.Batch, error) {
	leaves := column.Leaves(m.Rules.Schema)
	joined := &column.Batch{Vectors: make([]*column.Vector, len(leaves))}
	for _, part := range parts {
		joined.Rows += part.To - part.From
	}
	return joined, m.Pool.Each(ctx, len(leaves), func(leaf int) (err error) {
		vectors := make([]*column.Vector, len(parts))
		for i, part := range parts {
			vectors[i] = part.Vectors[leaf].Slice(part.From, part.To)
		}
		joined.Vectors[leaf], err = column.Concat(leaves[leaf], vectors)
		return err
	})
}
