package compactor

import (
	"context"
	"sync"

	"lakecomb/internal/column"
	"lakecomb/internal/merge"
	"lakecomb/internal/table"
)

// Fingerprint hashes the rows that a query returns, as those of a table without a key are hashed.
func (s *Source) Fingerprint(ctx context.Context) (sum column.Fingerprint, err error) {
	if s.Snapshot.Unmergeable != nil {
		return sum, s.Snapshot.Unmergeable
	}
	var visible []table.DataFile
	for _, file := range s.Snapshot.Files {
		if !file.Keyed.Hidden {
			visible = append(visible, file)
		}
	}
	var columns []int
	for c := range s.Records.Columns() {
		columns = append(columns, c)
	}
	var mu sync.Mutex
	slots := table.BySlot(visible)
	room := newRoom(s.Memory, s.Pool.Threads())
	err = s.Pool.Overlap(ctx, len(slots), func(ctx context.Context, i int) error {
		pass := table.Merge{Inputs: table.OldestFirst(slots[i]), DropDeletes: true}
		merger := merge.Merger{Rules: &s.Records.MergeRules, Pass: pass, Pool: s.Pool}
		return s.cut(pass, room, nil).each(ctx, func(ctx context.Context, window *merge.Window) (func() error, error) {
			result, err := merger.Merge(ctx, window)
			if err != nil {
				return nil, err
			}
			return func() error { return nil }, s.Pool.Each(ctx, 1, func(int) error {
				rows := column.FingerprintOf(result.Records.Columns(columns).Batch())
				mu.Lock()
				defer mu.Unlock()
				sum.Add(rows)
				return nil
			})
		})
	})
	return sum, err
}
