package rewrite

import (
	"context"
	"slices"
	"sync"

	"lakecomb/internal/column"
	"lakecomb/internal/layout"
	"lakecomb/internal/simd"
	"lakecomb/internal/work"
)

// leastArranged is the number of rows from which their columns no longer stay in the cache while row groups pick from them.
const leastArranged = 1 << 19

// arrange moves the rows into the order of some files, a column at a time, so that each row group is one stretch. It
// returns the files by the rows' new numbers. The rows of a later cut stay where they are, as those have hardly moved.
func (l *decodedRows) arrange(ctx context.Context, pool *work.Pool, files []layout.File) ([]layout.File, error) {
	if l.places != nil {
		return renumbered(files, l.placesOf), nil
	}
	groups := slices.Concat(files...)
	if l.Rows < leastArranged || !slices.ContainsFunc(groups, func(rows []uint32) bool { return !simd.Consecutive(rows) }) {
		return files, nil
	}

	rest := column.Sequence(l.Rows)
	arranged := renumbered(files, func(rows []uint32) (stretch []uint32) {
		stretch, rest = rest[:len(rows)], rest[len(rows):]
		return stretch
	})
	stretches := slices.Concat(arranged...)
	l.places = column.Alloc[uint32](l.Rows)
	err := pool.Each(ctx, len(groups), func(g int) error {
		for i, row := range groups[g] {
			l.places[row] = stretches[g][i]
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	l.sizes, l.sizesOnce = nil, sync.Once{}
	slots := func(leaf int) int64 { return int64(l.Vectors[leaf].Words.Len()) }
	return arranged, pool.LargestFirst(ctx, len(l.Vectors), slots, func(leaf int) error {
		l.Vectors[leaf] = l.Vectors[leaf].Permuted(l.places)
		return nil
	})
}

func renumbered(files []layout.File, change func(rows []uint32) []uint32) []layout.File {
	changed := make([]layout.File, len(files))
	for i, file := range files {
		for _, rows := range file {
			changed[i] = append(changed[i], change(rows))
		}
	}
	return changed
}

func (l *decodedRows) placesOf(rows []uint32) []uint32 {
	places := make([]uint32, len(rows))
	for i, row := range rows {
		places[i] = l.places[row]
	}
	return places
}

// layoutSizes is plainSizes by the numbers that the layout knows the rows by.
func (l *decodedRows) layoutSizes() []float32 {
	if l.places == nil {
		return l.plainSizes()
	}
	sizes, arranged := make([]float32, l.Rows), l.plainSizes()
	for row, place := range l.places {
		sizes[row] = arranged[place]
	}
	return sizes
}
