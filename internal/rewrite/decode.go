package rewrite

import (
	"context"
	"slices"
	"sync"

	"lakecomb/internal/column"
	"lakecomb/internal/table"
	"lakecomb/internal/work"
)

// decodedRows is some live rows in memory, in the order of their files.
type decodedRows struct {
	*column.Batch
	// fingerprint is taken as the rows are decoded, so that it also vouches for all that follows.
	fingerprint column.Fingerprint
	// storedSize and footprint estimate the rows' bytes in the input files and in memory.
	storedSize float64
	footprint  int64

	// places is nil until the rows are arranged. It then has the place of each by its first number.
	places []uint32

	longestOnce, sizesOnce sync.Once
	longest                int64
	sizes                  []float32
}

// decode reads some leaves, or with nil all. It reports the stored bytes that it has passed.
func (s *Source) decode(
	ctx context.Context,
	fileRanges []fileRange,
	leaves []int,
	hash bool,
	report func(bytes float64),
) (*decodedRows, error) {
	input := new(decodedRows)
	var mu sync.Mutex
	batches := make([][]*column.Batch, len(fileRanges))
	err := s.scan(ctx, fileRanges, scanOptions{leaves: leaves}, func(p decodedRange) {
		var f column.Fingerprint
		if hash {
			f = column.FingerprintOf(p.Batch)
		}
		report(p.storedSize)
		mu.Lock()
		defer mu.Unlock()
		if batches[p.file] == nil {
			batches[p.file] = make([]*column.Batch, p.ranges)
		}
		batches[p.file][p.rangeIndex] = p.Batch
		input.fingerprint.Add(f)
		input.footprint += p.Footprint
		input.storedSize += p.storedSize * float64(p.Rows) / float64(max(1, p.To-p.From))
	})
	if err != nil {
		return nil, err
	}
	input.Batch, err = join(ctx, s.Pool, leavesOf(s.Snapshot.Schema, leaves), slices.Concat(batches...))
	return input, err
}

// leafPositions returns those of some scalar columns.
func (s *Source) leafPositions(columns []int) (positions []int) {
	all := column.Leaves(s.Snapshot.Schema)
	for _, c := range columns {
		positions = append(positions, slices.IndexFunc(all, func(l column.Leaf) bool { return l.Column == c }))
	}
	return positions
}

// leavesOf returns a schema's leaves at some positions, or with nil all.
func leavesOf(schema table.Schema, positions []int) (leaves []column.Leaf) {
	all := column.Leaves(schema)
	if positions == nil {
		return all
	}
	for _, position := range positions {
		leaves = append(leaves, all[position])
	}
	return leaves
}

// join makes one batch of many. It empties them a leaf at a time, so the rows are never held twice.
func join(ctx context.Context, pool *work.Pool, leaves []column.Leaf, batches []*column.Batch) (*column.Batch, error) {
	joined := &column.Batch{Vectors: make([]*column.Vector, len(leaves))}
	for _, batch := range batches {
		joined.Rows += batch.Rows
	}
	return joined, pool.Each(ctx, len(leaves), func(leaf int) (err error) {
		parts := make([]*column.Vector, len(batches))
		for i, batch := range batches {
			parts[i] = batch.Vectors[leaf]
			batch.Vectors[leaf] = nil
		}
		joined.Vectors[leaf], err = column.Concat(leaves[leaf], parts)
		return err
	})
}

// writtenOut reports whether a vector's strings may be written once for each slot.
func writtenOut(v *column.Vector) bool {
	return v.Type.InBytes() && (v.Dict == nil || v.Heap.Size() > column.MaxDictionaryBytes)
}

// longestRow bounds the bytes of the strings that are written out for a row, with one for each list.
func (l *decodedRows) longestRow() int64 {
	l.longestOnce.Do(func() {
		for _, v := range l.Vectors {
			if writtenOut(v) {
				_, longest := v.Lengths()
				l.longest += longest * int64((v.Words.Len()+l.Rows-1)/l.Rows)
			}
		}
	})
	return l.longest
}

// plainSizes returns roughly each row's size before compression. The caller must not change them.
func (l *decodedRows) plainSizes() []float32 {
	l.sizesOnce.Do(func() {
		l.sizes = make([]float32, l.Rows)
		for _, v := range l.Vectors {
			v.AddPlainSizes(l.sizes, writtenOut(v))
		}
	})
	return l.sizes
}
