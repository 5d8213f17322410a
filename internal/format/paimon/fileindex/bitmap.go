package fileindex

import (
	"github.com/RoaringBitmap/roaring/v2"

	"lakecomb/internal/table"
)

// A bitmap index has the set of rows of each distinct value:
//
//	version, rows, distinct values, whether there are nulls, and if so the place of their set
//	version 1   each value with the place of its set
//	version 2   the number of blocks, each one's first value and offset, and the length of all; then the blocks,
//	            each a count and its values with the places of their sets
//	the sets
//
// A place is an offset among the sets, and in version 2 a length too. A set of one row is not stored: its offset is -1 less that row.
type bitmapBuilder struct {
	spec Spec
	*coder
}

type place struct{ offset, length int }

func (b *bitmapBuilder) Finish() ([]byte, error) {
	b.sort()
	sets, places := b.sets()
	out := appendInts([]byte{byte(b.spec.Version)}, len(b.codes), len(b.distinct))
	hasNulls := places[0] != place{}
	if out = appendFlag(out, hasNulls); hasNulls {
		out = b.appendPlace(out, places[0])
	}
	places = places[1:]
	if b.spec.Version == 1 {
		return append(b.appendEntries(out, b.distinct, places), sets...), nil
	}
	var firsts, blocks []byte
	count := 0
	for from := 0; from < len(places); count++ {
		to, size := from, 4
		for ; to < len(places) && (to == from || size+8+b.size(b.distinct[to]) <= b.spec.BlockSize); to++ {
			size += 8 + b.size(b.distinct[to])
		}
		firsts = appendInts(b.append(firsts, b.distinct[from]), len(blocks))
		blocks = b.appendEntries(appendInts(blocks, to-from), b.distinct[from:to], places[from:to])
		from = to
	}
	out = appendInts(append(appendInts(out, count), firsts...), len(blocks))
	return append(append(out, blocks...), sets...), nil
}

func (b *bitmapBuilder) appendPlace(out []byte, p place) []byte {
	if b.spec.Version == 1 {
		return appendInts(out, p.offset)
	}
	return appendInts(out, p.offset, p.length)
}

func (b *bitmapBuilder) appendEntries(out []byte, values []key, places []place) []byte {
	for i, value := range values {
		out = b.appendPlace(b.append(out, value), places[i])
	}
	return out
}

// sets returns those of the nulls and then of each value, with their places. That of no rows is zero.
func (b *bitmapBuilder) sets() (sets []byte, places []place) {
	places = make([]place, len(b.distinct)+1)
	setOf := b.sortedRows
	if len(places) <= fewValues {
		setOf = b.markedRows
	}
	i := 0
	for set := range setOf {
		switch set.GetCardinality() {
		case 0:
		case 1:
			places[i] = place{-1 - int(set.Minimum()), -1}
		default:
			offset := len(sets)
			sets = appendBitmap(sets, set)
			places[i] = place{offset, len(sets) - offset}
		}
		i++
	}
	return sets, places
}

// fewValues is the most for which a bit for each row and value takes less memory than a sorted list of the rows.
const fewValues = 32

func (b *bitmapBuilder) markedRows(yield func(*roaring.Bitmap) bool) {
	words := (len(b.codes) + 63) / 64
	marks := make([]uint64, words*(len(b.distinct)+1))
	for row, code := range b.codes {
		marks[int(code+1)*words+row/64] |= 1 << (row % 64)
	}
	for i := 0; i <= len(b.distinct) && yield(roaring.FromDense(marks[i*words:(i+1)*words], true)); i++ {
	}
}

// sortedRows sorts the rows by their codes, by counting.
func (b *bitmapBuilder) sortedRows(yield func(*roaring.Bitmap) bool) {
	starts := make([]int32, len(b.distinct)+3)
	for _, code := range b.codes {
		starts[code+3]++
	}
	for i := 1; i < len(starts); i++ {
		starts[i] += starts[i-1]
	}
	rows := make([]uint32, len(b.codes))
	for row, code := range b.codes {
		rows[starts[code+2]] = uint32(row)
		starts[code+2]++
	}
	for i := 0; i <= len(b.distinct) && yield(roaring.BitmapOf(rows[starts[i]:starts[i+1]]...)); i++ {
	}
}

// BitmapVersion returns that of a bitmap index, and zero for any other.
func (x Index) BitmapVersion() int {
	if x.Kind != Bitmap || len(x.Data) == 0 {
		return 0
	}
	return int(x.Data[0])
}

// bitmapReader finds the sets of a bitmap index.
type bitmapReader struct {
	keys
	version int
}

func (r bitmapReader) place(in *input) place {
	if r.version == 1 {
		return place{in.int(), -1}
	}
	return place{in.int(), in.int()}
}

// find goes through so many entries.
func (r bitmapReader) find(in *input, count int, wanted key) (found *place) {
	for ; count > 0 && in.err == nil; count-- {
		if value, p := r.read(in), r.place(in); value.compare(wanted) == 0 {
			found = &p
		}
	}
	return found
}

// findInBlocks looks only in the last block that does not begin after the value, as Paimon does.
func (r bitmapReader) findInBlocks(in *input, wanted key) *place {
	offset := -1
	for count := in.count(); count > 0 && in.err == nil; count-- {
		if first, at := r.read(in), in.int(); first.compare(wanted) <= 0 {
			offset = at
		}
	}
	blocks := in.take(in.int())
	if offset < 0 {
		return nil
	}
	block := in.at(blocks, offset)
	return r.find(block, block.count(), wanted)
}

func selectByBitmap(in *input, k keys, test table.Test, wanted key) *roaring.Bitmap {
	if test.Below != test.Above {
		return nil
	}
	r := bitmapReader{k, in.byte()}
	rows, distinct := in.int(), in.int()
	var nulls, equal *place
	if in.byte() != 0 {
		nulls = new(r.place(in))
	}
	switch r.version {
	case 1:
		equal = r.find(in, distinct, wanted)
	case 2:
		equal = r.findInBlocks(in, wanted)
	default:
		in.fail()
	}
	set := func(p *place) *roaring.Bitmap {
		switch {
		case p == nil:
			return roaring.New()
		case p.offset < 0:
			return roaring.BitmapOf(uint32(-1 - p.offset))
		case p.length >= 0:
			return in.at(in.data, p.offset).part(p.length).bitmap()
		}
		return in.at(in.data, p.offset).bitmap()
	}
	split := partition{nulls: set(nulls), equal: set(equal), below: roaring.New()}
	split.above = roaring.AndNot(allRows(rows), roaring.Or(split.nulls, split.equal))
	return split.passing(test)
}
