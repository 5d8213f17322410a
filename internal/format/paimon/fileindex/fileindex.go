// Package fileindex builds and reads the indexes that Paimon keeps of single data files: bloom filters, bitmaps, range
// bitmaps and bit slices. It does no I/O, and must not know where an index is stored.
//
// All the indexes of a file share one container. Its numbers, and those of the indexes, are big-endian.
package fileindex

import (
	"encoding/binary"
	"errors"
	"fmt"
	"unicode/utf16"

	"github.com/RoaringBitmap/roaring/v2"

	"lakecomb/internal/table"
)

// The kinds of index, as options and containers name them.
const (
	BloomFilter = "bloom-filter"
	Bitmap      = "bitmap"
	RangeBitmap = "range-bitmap"
	BitSlices   = "bsi"
)

// Spec is one index that a table asks for.
type Spec struct {
	Kind string
	// Name is the column's, or for the values of one key of a map, "column[key]".
	Name string
	// Type is that of the values.
	Type table.Type
	// Rows is how many a builder should expect.
	Rows int64
	// Items and Rate size a bloom filter.
	Items int64
	Rate  float64
	// Version is a bitmap's. BlockSize bounds the blocks of its keys, or those of a range bitmap.
	Version   int
	BlockSize int
}

// Check refuses an index that Paimon could not build either.
func (s Spec) Check() error {
	t := s.Type
	possible := t.Scalar()
	switch s.Kind {
	case BloomFilter:
		possible = possible && t.Kind != table.Boolean && t.Kind != table.Decimal
	case Bitmap:
		possible = possible && t.Kind != table.Binary && t.Kind != table.Decimal
	case RangeBitmap:
		possible = possible && (t.Kind == table.String || !t.InBytes())
	case BitSlices:
		possible = t.Integer() || t.Kind >= table.Decimal && t.Kind <= table.Timestamp
	default:
		return table.Redirectf("file indexes of the kind %q are not supported; remove file-index.%[1]s.columns", s.Kind)
	}
	if !possible {
		return table.Redirectf("%q has the type %s, which a %s index cannot hold; take it out of file-index.%[3]s.columns",
			s.Name, t, s.Kind)
	}
	return nil
}

// Builder takes the values of a file's rows in their order.
type Builder interface {
	// Add must not keep the value's bytes.
	Add(table.Value)
	// Finish returns nothing if the index cannot hold the values. A file without an index is only read more often.
	Finish() ([]byte, error)
}

// Repeater is a [Builder] that is faster when it is told that a value is not new.
type Repeater interface {
	// Repeat adds the value that was added so many rows before.
	Repeat(back int)
}

// IntAdder is a [Builder] that is faster with many values at once, which are whole numbers and not null.
type IntAdder interface{ AddInts([]int64) }

// NewBuilder takes a spec that has been checked.
func NewBuilder(spec Spec) Builder {
	keys := keysOf(spec.Type)
	switch spec.Kind {
	case BloomFilter:
		return newBloomBuilder(spec, keys)
	case Bitmap:
		return &bitmapBuilder{spec: spec, coder: newCoder(keys, spec.Rows)}
	case RangeBitmap:
		return &rangeBuilder{spec: spec, coder: newCoder(keys, spec.Rows)}
	}
	return &slicesBuilder{keys: keys}
}

// Index is one index of one file.
type Index struct {
	Name, Kind string
	Data       []byte
}

// Select returns the rows that may pass a test of the index's values, which have a type. It returns nil if any may.
func (x Index) Select(t table.Type, test table.Test) (rows *roaring.Bitmap, err error) {
	keys := keysOf(t)
	in := &input{data: x.Data}
	wanted, fits := keys.of(test.Value)
	known := Spec{Kind: x.Kind, Type: t}.Check() == nil
	switch {
	case len(x.Data) == 0 || !fits || !known:
		return nil, nil
	case x.Kind == BloomFilter:
		rows = selectByBloom(in, keys, test, wanted)
	case x.Kind == Bitmap:
		rows = selectByBitmap(in, keys, test, wanted)
	case x.Kind == RangeBitmap:
		rows = selectByRange(in, keys, test, wanted)
	default:
		rows = selectBySlices(in, test, wanted.number)
	}
	if in.err != nil {
		return nil, fmt.Errorf("the %s index of %q: %w", x.Kind, x.Name, in.err)
	}
	return rows, nil
}

const (
	magic            = 1493475289347502
	containerVersion = 1
)

// maxBytes is the most that is read back whole.
const maxBytes = 1 << 30

var errTooLarge = errors.New("the indexes of one file take more than 1 GiB; lower target-file-size")

// Join returns the container of some indexes. Those of one name must follow one another.
func Join(indexes []Index) ([]byte, error) {
	var columns [][]Index
	for i, index := range indexes {
		if i == 0 || index.Name != indexes[i-1].Name {
			columns = append(columns, nil)
		}
		columns[len(columns)-1] = append(columns[len(columns)-1], index)
	}
	// The head tells where each index lies, so its length is found by writing it once.
	out := appendHead(nil, columns, len(appendHead(nil, columns, 0)))
	for _, index := range indexes {
		out = append(out, index.Data...)
	}
	if len(out) > maxBytes {
		return nil, errTooLarge
	}
	return out, nil
}

func appendHead(out []byte, columns [][]Index, length int) []byte {
	out = appendInts(binary.BigEndian.AppendUint64(out, magic), containerVersion, length, len(columns))
	start := length
	for _, indexes := range columns {
		out = appendInts(appendName(out, indexes[0].Name), len(indexes))
		for _, index := range indexes {
			out = appendInts(appendName(out, index.Kind), start, len(index.Data))
			start += len(index.Data)
		}
	}
	return appendInts(out, 0) // the length of a part that is kept for later versions
}

// appendName appends Java's modified UTF-8, which encodes each UTF-16 unit on its own, and zero in two bytes.
func appendName(out []byte, name string) []byte {
	var text []byte
	for _, unit := range utf16.Encode([]rune(name)) {
		switch {
		case unit > 0 && unit < 0x80:
			text = append(text, byte(unit))
		case unit < 0x800:
			text = append(text, 0xc0|byte(unit>>6), 0x80|byte(unit&63))
		default:
			text = append(text, 0xe0|byte(unit>>12), 0x80|byte(unit>>6&63), 0x80|byte(unit&63))
		}
	}
	return append(binary.BigEndian.AppendUint16(out, uint16(len(text))), text...)
}

// Find returns the indexes of a name in a container.
func Find(container []byte, name string) (found []Index, _ error) {
	in := &input{data: container}
	if in.long() != magic || in.int() != containerVersion {
		return nil, errors.New("it is not a file index of a known version")
	}
	wanted := string(appendName(nil, name)[2:])
	in.int() // the length of the head
	for columns := in.int(); columns > 0 && in.err == nil; columns-- {
		column := in.name()
		for indexes := in.int(); indexes > 0 && in.err == nil; indexes-- {
			kind, start, length := in.name(), in.int(), in.int()
			if column == wanted && start >= 0 {
				found = append(found, Index{name, kind, in.at(container, start).take(length)})
			}
		}
	}
	return found, in.err
}
