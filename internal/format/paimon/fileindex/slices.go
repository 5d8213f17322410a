package fileindex

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/RoaringBitmap/roaring/v2"

	"lakecomb/internal/table"
)

// partition divides a file's rows by how their values compare with one.
type partition struct{ nulls, below, equal, above *roaring.Bitmap }

func (p partition) passing(test table.Test) *roaring.Bitmap {
	rows := roaring.New()
	for set, passes := range map[*roaring.Bitmap]bool{p.nulls: test.Null, p.below: test.Below, p.equal: test.Equal, p.above: test.Above} {
		if passes {
			rows.Or(set)
		}
	}
	return rows
}

// slicer keeps a number for some rows as bit slices: for each bit, the rows in whose number it is set.
type slicer struct {
	// present and each slice have a bit for each row.
	present []uint64
	slices  [][]uint64
	max     uint64
}

func setBit(set []uint64, row int) []uint64 {
	for len(set) <= row/64 {
		set = append(set, 0)
	}
	set[row/64] |= 1 << (row % 64)
	return set
}

func (s *slicer) add(row int, number uint64) {
	s.present = setBit(s.present, row)
	s.max = max(s.max, number)
	for len(s.slices) < bits.Len64(number) {
		s.slices = append(s.slices, nil)
	}
	for ; number != 0; number &= number - 1 {
		bit := bits.TrailingZeros64(number)
		s.slices[bit] = setBit(s.slices[bit], row)
	}
}

func appendDense(out []byte, set []uint64) []byte {
	return appendBitmap(out, roaring.FromDense(set, true))
}

// compareSlices divides the present rows by how their numbers compare with one, from the highest bit down.
func compareSlices(present *roaring.Bitmap, slices []*roaring.Bitmap, number uint64) partition {
	p := partition{below: roaring.New(), equal: present.Clone(), above: roaring.New()}
	if bits.Len64(number) > len(slices) {
		p.below, p.equal = p.equal, p.below
		return p
	}
	for bit := len(slices) - 1; bit >= 0; bit-- {
		if number>>bit&1 == 1 {
			p.below.Or(roaring.AndNot(p.equal, slices[bit]))
			p.equal.And(slices[bit])
		} else {
			p.above.Or(roaring.And(p.equal, slices[bit]))
			p.equal.AndNot(slices[bit])
		}
	}
	return p
}

// A bit-slice index is its version and the number of rows. Then come the values from zero up, and the sizes of those below
// zero. Each half says whether it has any, and if so has a version, the least and the greatest number, the set of its rows,
// and the slices of the numbers less the least.
type slicesBuilder struct {
	keys               keys
	rows               int
	positive, negative slicer
	unfit              bool
}

func (b *slicesBuilder) Add(v table.Value) {
	x, fits := b.keys.of(v)
	switch {
	case v.Null:
	case !fits || x.number == math.MinInt64:
		b.unfit = true
	case x.number < 0:
		b.negative.add(b.rows, uint64(-x.number))
	default:
		b.positive.add(b.rows, uint64(x.number))
	}
	b.rows++
}

func (b *slicesBuilder) Finish() ([]byte, error) {
	if b.unfit {
		return nil, nil
	}
	out := appendInts([]byte{1}, b.rows)
	for _, half := range []*slicer{&b.positive, &b.negative} {
		if out = appendFlag(out, half.present != nil); half.present == nil {
			continue
		}
		out = binary.BigEndian.AppendUint64(append(out, 1), 0)
		out = binary.BigEndian.AppendUint64(out, half.max)
		out = appendInts(appendDense(out, half.present), len(half.slices))
		for _, slice := range half.slices {
			out = appendDense(out, slice)
		}
	}
	return out, nil
}

// readHalf compares the sizes of one half's values with a number, which may be below zero.
func readHalf(in *input, number int64) partition {
	if in.byte() == 0 {
		return compareSlices(roaring.New(), nil, 0)
	}
	in.expect(1)
	least, _ := in.long(), in.long()
	present := in.bitmap()
	slices := make([]*roaring.Bitmap, min(in.count(), 64))
	for i := range slices {
		slices[i] = in.bitmap()
	}
	if number < least {
		return partition{below: roaring.New(), equal: roaring.New(), above: present}
	}
	return compareSlices(present, slices, uint64(number-least))
}

func selectBySlices(in *input, test table.Test, wanted int64) *roaring.Bitmap {
	if wanted == math.MinInt64 {
		return nil
	}
	in.expect(1)
	rows := in.int()
	positive, negative := readHalf(in, wanted), readHalf(in, -wanted)
	p := partition{
		below: roaring.Or(positive.below, negative.above),
		equal: roaring.Or(positive.equal, negative.equal),
		above: roaring.Or(positive.above, negative.below),
	}
	p.nulls = roaring.AndNot(allRows(rows), roaring.FastOr(p.below, p.equal, p.above))
	return p.passing(test)
}
