package layout

import (
	"cmp"
	"context"
	"math"
	"math/bits"
	"slices"

	"lakecomb/internal/column"
	"lakecomb/internal/work"
)

// tree lays rows out as a k-d tree over their ranks. It splits them into files, each file into row
// groups, and each row group into pages, so that at every level the boxes do not overlap.
//
//	+-----+---+---+    A cell is split across its longest side, at the place that lets its leaves
//	|     |   |   |    come out closest to cubes: a cell three leaves wide is cut one to two, not in
//	+-----+---+---+    half. Rows with the same rank on that side are told apart by the second longest,
//	|     |   |   |    so a cut through a heavily repeated value still narrows some column.
//	+-----+---+---+
type tree struct {
	pool  *work.Pool
	ranks [][]uint16
}

// cell is some rows that are to become one leaf for each of shares.
type cell struct {
	rows   []uint32
	packed []uint64 // scratch space, as long as rows
	shares []float64
	// owner is the file or row group that the cell is part of.
	owner int
}

func (t *tree) root() cell {
	n := len(t.ranks[0])
	return cell{rows: column.Sequence(n), packed: column.Alloc[uint64](n)}
}

func (t *tree) Cut(ctx context.Context, shape Shape) ([]File, error) {
	root := t.root()
	root.shares = shape.Files
	cells, err := t.leaves(ctx, []cell{root}, shape.Weights)
	if err != nil {
		return nil, err
	}
	files := make([]File, len(cells))
	for i := range cells {
		cells[i].shares, cells[i].owner = evenParts(len(cells[i].rows), shape.GroupRows), i
	}
	if cells, err = t.leaves(ctx, cells, nil); err != nil {
		return nil, err
	}
	for i, group := range cells {
		files[group.owner] = append(files[group.owner], group.rows)
		cells[i].shares = slices.Repeat([]float64{float64(shape.PageRows)}, (len(group.rows)+shape.PageRows-1)/shape.PageRows)
	}
	_, err = t.leaves(ctx, cells, nil)
	return files, err
}

func (t *tree) Neighbours(ctx context.Context, n int, position float64) ([]uint32, error) {
	c := t.root()
	err := t.pool.Each(ctx, 1, func(int) error {
		for len(c.rows) > n {
			c.shares = []float64{float64(max(n, len(c.rows)/2)), 0}
			low, high, _ := t.split(c, nil)
			if c, position = low, 2*position; position >= 1 && len(high.rows) >= n {
				c, position = high, position-1
			}
		}
		return nil
	})
	return c.rows, err
}

// leaves splits cells, a level of the tree at a time, until each has one share.
func (t *tree) leaves(ctx context.Context, cells []cell, weights []float32) ([]cell, error) {
	for slices.ContainsFunc(cells, func(c cell) bool { return len(c.shares) > 1 }) {
		next := make([]cell, 2*len(cells))
		err := t.pool.Each(ctx, len(cells), func(i int) error {
			if next[2*i] = cells[i]; len(cells[i].shares) > 1 {
				next[2*i], next[2*i+1], _ = t.split(cells[i], weights)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		cells = slices.DeleteFunc(next, func(c cell) bool { return len(c.rows) == 0 })
	}
	return cells, nil
}

// plane parts the rows of a cell: those whose word is under pivot lie below it.
type plane struct {
	first, second int
	pivot         uint64
}

func planeWord(first, second uint16, row uint32) uint64 {
	return uint64(first)<<48 | uint64(second)<<32 | uint64(row)
}

// split keeps the rows of each half in their order, which suits compression and later gathers.
func (t *tree) split(c cell, weights []float32) (low, high cell, cut plane) {
	cut, leaves := t.choose(c)
	first, second := t.ranks[cut.first], t.ranks[cut.second]
	least, greatest := uint64(math.MaxUint64), uint64(0)
	for i, row := range c.rows {
		word := planeWord(first[row], second[row], row)
		c.packed[i], least, greatest = word, min(least, word), max(greatest, word)
	}
	var share float64
	for _, s := range c.shares[:leaves] {
		share += s
	}
	pivot, count := selectWeight(c.packed, least, greatest, weights, share)
	below, above := 0, count
	for _, word := range c.packed {
		_, isBelow := bits.Sub64(word, pivot, 0)
		c.rows[above+(below-above)&-int(isBelow)] = uint32(word)
		below, above = below+int(isBelow), above+1-int(isBelow)
	}
	return cell{c.rows[:count], c.packed[:count], c.shares[:leaves], c.owner},
		cell{c.rows[count:], c.packed[count:], c.shares[leaves:], c.owner}, plane{cut.first, cut.second, pivot}
}

// choose returns a cell's two longest sides, and how many leaves go below the cut.
func (t *tree) choose(c cell) (cut plane, leaves int) {
	type side struct {
		column int
		length float64
	}
	probes := min(len(c.rows), 256)
	sides := make([]side, len(t.ranks))
	for d, ranks := range t.ranks {
		low, high := uint16(math.MaxUint16), uint16(0)
		for i := range probes {
			// The offset within each stretch varies, or it could fall in step with the data.
			from, to := i*len(c.rows)/probes, (i+1)*len(c.rows)/probes
			rank := ranks[c.rows[from+i*i%(to-from)]]
			low, high = min(low, rank), max(high, rank)
		}
		sides[d] = side{d, float64(high-low) + 1}
	}
	slices.SortStableFunc(sides, func(a, b side) int { return cmp.Compare(b.length, a.length) })

	// edge is the logarithm of the side of a cubic leaf. A side shorter than that is never cut.
	n := len(c.shares)
	volume, edge := -math.Log(float64(n)), math.Inf(-1)
	for d, s := range sides {
		if math.Log(s.length) <= edge {
			break
		}
		volume += math.Log(s.length)
		edge = volume / float64(d+1)
	}
	slabs := min(n, max(2, int(math.Round(sides[0].length/math.Exp(edge)))))
	return plane{first: sides[0].column, second: sides[1].column}, (n*(slabs/2) + slabs/2) / slabs
}

// selectWeight returns the pivot that has about the wanted weight of distinct words below it, and
// how many words those are. It narrows the candidates by histograms, and leaves words as they are.
func selectWeight(words []uint64, least, greatest uint64, weights []float32, wanted float64) (pivot uint64, count int) {
	const histogramBits = 11
	weigh := func(word uint64) float64 {
		if weights == nil {
			return 1
		}
		return float64(weights[uint32(word)])
	}
	for len(words) > 256 {
		shift := uint(max(0, bits.Len64(greatest-least)-histogramBits)) & 63
		var counts [1 << histogramBits]uint32
		var sums [1 << histogramBits]float64
		for _, word := range words {
			counts[(word-least)>>shift%(1<<histogramBits)]++
		}
		if weights == nil {
			for bucket, n := range counts {
				sums[bucket] = float64(n)
			}
		} else {
			for _, word := range words {
				sums[(word-least)>>shift%(1<<histogramBits)] += weigh(word)
			}
		}
		bucket := uint64(0)
		for ; bucket < (greatest-least)>>shift && (sums[bucket] <= wanted || counts[bucket] == 0); bucket++ {
			wanted, count = wanted-sums[bucket], count+int(counts[bucket])
		}
		candidates := make([]uint64, 0, counts[bucket])
		for _, word := range words {
			if (word-least)>>shift == bucket {
				candidates = append(candidates, word)
			}
		}
		words, least, greatest = candidates, slices.Min(candidates), slices.Max(candidates)
	}
	for _, word := range slices.Sorted(slices.Values(words)) {
		if weigh(word)/2 > wanted {
			return word, count
		}
		wanted, count = wanted-weigh(word), count+1
	}
	return greatest + 1, count
}
