package fileindex

import (
	"github.com/RoaringBitmap/roaring/v2"

	"lakecomb/internal/table"
)

// A range bitmap numbers the distinct values in their order, and keeps the rows' numbers as bit slices. Each of its three
// parts begins with the length of a header, and that with a version:
//
//	head         rows, distinct values, the least and the greatest if there are any, the dictionary's length
//	dictionary   chunks, the lengths of their offsets and of their heads; those offsets; those heads; their other values
//	slices       their number, the length of the set of rows with values, each slice's offset and length; that set; the slices
//
// A chunk's head has a version, its first value, that one's number, and the offset and count of its other values. Then
// come, for numbers, the length of those and of each, and for strings the lengths of their offsets and of themselves.
type rangeBuilder struct {
	spec Spec
	*coder
}

// withHeader puts a header before a body.
func withHeader(header []byte, body ...[]byte) []byte {
	out := append(appendInts(nil, 1+len(header)), 1)
	out = append(out, header...)
	for _, part := range body {
		out = append(out, part...)
	}
	return out
}

func (in *input) header() *input {
	header := in.part(in.int())
	header.expect(1)
	return header
}

func (b *rangeBuilder) Finish() ([]byte, error) {
	b.sort()
	header := appendInts(nil, len(b.codes), len(b.distinct))
	if len(b.distinct) > 0 {
		header = b.append(b.append(header, b.distinct[0]), b.distinct[len(b.distinct)-1])
	}
	dictionary := b.dictionary()
	return withHeader(appendInts(header, len(dictionary)), dictionary, b.slices()), nil
}

func (b *rangeBuilder) dictionary() []byte {
	var offsets, heads, others []byte
	for first := 0; first < len(b.distinct); {
		var places, values []byte
		next := first + 1
		for ; next < len(b.distinct) && len(values)+b.size(b.distinct[next]) <= b.spec.BlockSize; next++ {
			places = appendInts(places, len(values))
			values = b.append(values, b.distinct[next])
		}
		offsets = appendInts(offsets, len(heads))
		heads = appendInts(b.append(append(heads, 1), b.distinct[first]), first, len(others), next-first-1)
		if b.width == 0 {
			heads = appendInts(heads, len(places), len(values))
			others = append(others, places...)
		} else {
			heads = appendInts(heads, len(values), b.width)
		}
		others = append(others, values...)
		first = next
	}
	return withHeader(appendInts(nil, len(offsets)/4, len(offsets), len(heads)), offsets, heads, others)
}

func (b *rangeBuilder) slices() []byte {
	s := slicer{slices: make([][]uint64, 1)}
	for row, code := range b.codes {
		if code >= 0 {
			s.add(row, uint64(code))
		}
	}
	var places, slices []byte
	for _, slice := range s.slices {
		offset := len(slices)
		slices = appendDense(slices, slice)
		places = appendInts(places, offset, len(slices)-offset)
	}
	present := appendDense(nil, s.present)
	header := appendInts([]byte{byte(len(s.slices))}, len(present), len(places))
	return withHeader(append(header, places...), present, slices)
}

// findNumber returns that of the first value in a dictionary that is not below the one wanted, and whether it is that one.
func findNumber(in *input, k keys, wanted key) (number int, found bool) {
	header := in.header()
	chunks := header.int()
	offsets := in.part(header.int())
	heads := in.take(header.int())
	var last *input
	for ; chunks > 0 && in.err == nil; chunks-- {
		head := in.at(heads, offsets.int())
		head.expect(1)
		order := k.read(head).compare(wanted)
		if order > 0 {
			break
		}
		last, found = head, order == 0
	}
	if last == nil {
		return 0, false
	}
	number = last.int()
	values := in.at(in.data, last.int())
	count := last.int()
	if k.width == 0 {
		values.take(last.int()) // their offsets
	}
	for ; !found && count > 0 && in.err == nil; count-- {
		order := k.read(values).compare(wanted)
		if order > 0 {
			break
		}
		number, found = number+1, order == 0
	}
	if !found {
		number++
	}
	return number, found
}

func selectByRange(in *input, k keys, test table.Test, wanted key) *roaring.Bitmap {
	header := in.header()
	rows := header.int()
	if distinct := header.int(); distinct > 0 {
		if least, greatest := k.read(header), k.read(header); least.compare(greatest) > 0 {
			in.fail()
		}
	}
	number, found := findNumber(in.part(header.int()), k, wanted)

	header = in.header()
	slices := make([]*roaring.Bitmap, min(max(header.byte(), 0), 64))
	present := in.part(header.int()).bitmap()
	places := header.part(header.int())
	for i := range slices {
		slices[i] = in.at(in.data, places.int()).part(places.int()).bitmap()
	}
	p := compareSlices(present, slices, uint64(number))
	if !found {
		p.above.Or(p.equal)
		p.equal.Clear()
	}
	p.nulls = roaring.AndNot(allRows(rows), present)
	return p.passing(test)
}
