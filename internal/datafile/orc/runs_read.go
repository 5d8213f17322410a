package orc

import (
	"encoding/binary"
	"errors"
	"slices"

	"lakecomb/internal/column"
)

// runKind is a way to encode a stream of numbers in runs.
type runKind uint8

const (
	bitRuns runKind = iota
	byteRuns
	integerRunsV1
	integerRunsV2
)

// The forms of a run of version 2, which the top two bits of its first byte tell.
const (
	shortRepeat = iota
	direct
	patchedBase
	delta
)

const (
	// maxRun is the most values in a run of version 2.
	maxRun = 512
	// maxRunBytes is more than any run takes.
	maxRunBytes = 8*maxRun + 512
)

// widths has the bits that each code of version 2 stands for.
var widths = [32]int{
	1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 26, 28, 30, 32, 40, 48, 56, 64,
}

// widthCode returns the code of the least width that has that many bits.
func widthCode(bits int) int {
	code, _ := slices.BinarySearch(widths[:], bits)
	return code
}

var errRun = errors.New("a run of numbers is not valid")

// runReader decodes a stream of numbers. Bits are 0 or 1, and bytes have a sign.
type runReader struct {
	*stream
	kind   runKind
	signed bool
	// run is what is left of the last run, and lies in room.
	run, room []int64
}

// append appends the next n numbers.
func (r *runReader) append(dst []int64, n int) (_ []int64, err error) {
	end := len(dst) + n
	kept := min(n, len(r.run))
	dst = append(dst, r.run[:kept]...)
	r.run = r.run[kept:]
	for len(dst) < end {
		if dst, err = r.appendRun(dst); err != nil {
			return nil, err
		}
	}
	if len(dst) > end {
		r.room = append(r.room[:0], dst[end:]...)
		r.run = r.room
	}
	return dst[:end], nil
}

// skipSum passes n numbers, and returns their sum.
func (r *runReader) skipSum(n int64) (sum int64, err error) {
	for n > 0 {
		if len(r.run) == 0 {
			if r.room, err = r.appendRun(r.room[:0]); err != nil {
				return 0, err
			}
			r.run = r.room
		}
		passed := r.run[:min(n, int64(len(r.run)))]
		for _, number := range passed {
			sum += number
		}
		r.run = r.run[len(passed):]
		n -= int64(len(passed))
	}
	return sum, nil
}

func (r *runReader) appendRun(dst []int64) ([]int64, error) {
	if err := r.fill(maxRunBytes); err != nil {
		return nil, err
	}
	c := cursor{data: r.plain}
	start := len(dst)
	switch r.kind {
	case bitRuns:
		var room [130]int64
		for _, packed := range c.byteRun(room[:0]) {
			for shift := 7; shift >= 0; shift-- {
				dst = append(dst, packed>>shift&1)
			}
		}
	case byteRuns:
		dst = c.byteRun(dst)
	case integerRunsV1:
		dst = c.runV1(dst, r.signed)
	default:
		dst = c.runV2(dst, r.signed)
	}
	r.plain = c.data
	if c.err != nil {
		return dst[:start], c.err
	}
	return dst, nil
}

// cursor decodes one run. After an error it gives zeros.
type cursor struct {
	data []byte
	err  error
}

func (c *cursor) take(n int) []byte {
	if len(c.data) < n {
		c.err = errShort
		return make([]byte, n)
	}
	taken := c.data[:n]
	c.data = c.data[n:]
	return taken
}

func (c *cursor) byte() int { return int(c.take(1)[0]) }

func (c *cursor) bigEndian(size int) (n uint64) {
	for _, b := range c.take(size) {
		n = n<<8 | uint64(b)
	}
	return n
}

func (c *cursor) varint(signed bool) int64 {
	n, size := binary.Uvarint(c.data)
	if size <= 0 {
		c.err = errRun
		return 0
	}
	c.data = c.data[size:]
	if signed {
		return unzigzag(n)
	}
	return int64(n)
}

func unzigzag(n uint64) int64 { return int64(n>>1) ^ -int64(n&1) }

// extend returns dst with n more numbers, and those.
func extend(dst []int64, n int) (all, added []int64) {
	all = slices.Grow(dst, n)[:len(dst)+n]
	return all, all[len(dst):]
}

func (c *cursor) byteRun(dst []int64) []int64 {
	control := int(int8(c.byte()))
	if control >= 0 {
		dst, run := extend(dst, control+3)
		column.Fill(run, int64(int8(c.byte())))
		return dst
	}
	for _, b := range c.take(-control) {
		dst = append(dst, int64(int8(b)))
	}
	return dst
}

func (c *cursor) runV1(dst []int64, signed bool) []int64 {
	control := int(int8(c.byte()))
	if control < 0 {
		for range -control {
			dst = append(dst, c.varint(signed))
		}
		return dst
	}
	step := int64(int8(c.byte()))
	first := c.varint(signed)
	for i := range int64(control + 3) {
		dst = append(dst, first+i*step)
	}
	return dst
}

func (c *cursor) runV2(dst []int64, signed bool) []int64 {
	header := c.byte()
	if header>>6 == shortRepeat {
		dst, run := extend(dst, header&7+3)
		n := c.bigEndian(header>>3&7 + 1)
		if signed {
			n = uint64(unzigzag(n))
		}
		column.Fill(run, int64(n))
		return dst
	}
	code := header >> 1 & 31
	dst, run := extend(dst, 256*(header&1)+c.byte()+1)
	switch header >> 6 {
	case direct:
		c.unpack(run, widths[code])
		for i := 0; signed && i < len(run); i++ {
			run[i] = unzigzag(uint64(run[i]))
		}
	case patchedBase:
		c.patchedRun(run, widths[code])
	default:
		c.deltaRun(run, code, signed)
	}
	return dst
}

// deltaRun has a first value, a first step, and the sizes of the other steps, which go the same way.
func (c *cursor) deltaRun(run []int64, code int, signed bool) {
	run[0] = c.varint(signed)
	step := c.varint(true)
	if code == 0 || len(run) < 2 { // all steps are equal
		for i := 1; i < len(run); i++ {
			run[i] = run[i-1] + step
		}
		return
	}
	run[1] = run[0] + step
	c.unpack(run[2:], widths[code])
	direction := step>>63 | 1
	for i := 2; i < len(run); i++ {
		run[i] = run[i-1] + direction*run[i]
	}
}

// patchedRun has offsets from a base, and a list of the high bits of those that are wider than the rest.
func (c *cursor) patchedRun(run []int64, width int) {
	third, fourth := c.byte(), c.byte()
	baseBytes, patchWidth := third>>5+1, widths[third&31]
	gapWidth := fourth>>5 + 1
	if gapWidth+patchWidth > 64 {
		c.err = errRun
		return
	}
	magnitude := c.bigEndian(baseBytes)
	sign := uint64(1) << (8*baseBytes - 1)
	base := int64(magnitude &^ sign)
	if magnitude&sign != 0 {
		base = -base
	}
	c.unpack(run, width)
	var room [31]int64
	patches := room[:fourth&31]
	c.unpack(patches, widths[widthCode(gapWidth+patchWidth)])
	at := uint64(0)
	for _, patch := range patches {
		at += uint64(patch) >> patchWidth
		if at >= uint64(len(run)) {
			c.err = errRun
			return
		}
		run[at] |= patch & (1<<patchWidth - 1) << width
	}
	for i := range run {
		run[i] += base
	}
}

// unpack fills dst with numbers of that many bits each, the highest first.
func (c *cursor) unpack(dst []int64, width int) {
	size := (len(dst)*width + 7) / 8
	padded := c.data
	packed := c.take(size)
	if len(padded) < size+8 { // each number is read as eight bytes
		padded = append(make([]byte, 0, size+8), packed...)[:size+8]
	}
	if width == 8 {
		for i, b := range packed {
			dst[i] = int64(b)
		}
		return
	}
	// Widths over 32 are whole bytes, so eight bytes always hold a number.
	drop := uint(64-width) & 63
	bit := uint(0)
	for i := range dst {
		dst[i] = int64(binary.BigEndian.Uint64(padded[bit/8:]) << (bit % 8) >> drop)
		bit += uint(width)
	}
}
