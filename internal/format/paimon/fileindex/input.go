package fileindex

import (
	"encoding/binary"
	"errors"

	"lakecomb/internal/bitmap"

	"github.com/RoaringBitmap/roaring/v2"
)

var errDamaged = errors.New("it is damaged, or of an unknown version")

// input reads the parts of an index. After an error it gives zeros.
type input struct {
	data []byte
	// err is kept by the input that the others come from.
	err    error
	parent *input
}

func (in *input) fail() {
	if in.data = nil; in.parent != nil {
		in.parent.fail()
	}
	in.err = errDamaged
}

// at returns an input of some data from an offset on, whose errors are this one's too.
func (in *input) at(data []byte, offset int) *input {
	inner := &input{parent: in}
	if offset < 0 || offset > len(data) {
		inner.fail()
	} else {
		inner.data = data[offset:]
	}
	return inner
}

func (in *input) take(n int) []byte {
	if n < 0 || n > len(in.data) {
		in.fail()
		return nil
	}
	taken := in.data[:n:n]
	in.data = in.data[n:]
	return taken
}

// part returns an input of the next n bytes.
func (in *input) part(n int) *input { return in.at(in.take(n), 0) }

func (in *input) signed(size int) (n int64) {
	for _, b := range in.take(size) {
		n = n<<8 | int64(b)
	}
	return n << (64 - 8*size) >> (64 - 8*size)
}

func (in *input) byte() int    { return int(in.signed(1)) }
func (in *input) int() int     { return int(in.signed(4)) }
func (in *input) long() int64  { return in.signed(8) }
func (in *input) name() string { return string(in.take(int(uint16(in.signed(2))))) }

// count reads the number of some items that take at least a byte each.
func (in *input) count() int {
	n := in.int()
	if n < 0 || n > len(in.data) {
		in.fail()
		return 0
	}
	return n
}

func (in *input) expect(version int) {
	if in.byte() != version {
		in.fail()
	}
}

func (in *input) bitmap() *roaring.Bitmap {
	set, n, err := bitmap.Cut32(in.data)
	if err != nil {
		in.fail()
		return roaring.New()
	}
	in.data = in.data[n:]
	return set
}

func appendInts(out []byte, numbers ...int) []byte {
	for _, n := range numbers {
		out = binary.BigEndian.AppendUint32(out, uint32(n))
	}
	return out
}

func appendFlag(out []byte, set bool) []byte {
	if set {
		return append(out, 1)
	}
	return append(out, 0)
}

// appendBitmap appends the portable form of a set.
func appendBitmap(out []byte, set *roaring.Bitmap) []byte {
	stored, _ := bitmap.Encode32(set) // it writes only to memory
	return append(out, stored...)
}

// allRows returns the set of a file's rows.
func allRows(n int) *roaring.Bitmap {
	all := roaring.New()
	all.AddRange(0, uint64(max(0, n)))
	return all
}
