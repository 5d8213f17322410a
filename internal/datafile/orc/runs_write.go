package orc

import (
	"encoding/binary"
	"math/bits"
	"slices"

	"lakecomb/internal/column"
)

// appendByteRuns appends bytes as runs of 3 to 130 equal ones, and of up to 128 others.
func appendByteRuns(dst, values []byte) []byte {
	appendLiterals := func(literals []byte) {
		for some := range slices.Chunk(literals, 128) {
			dst = append(append(dst, byte(-len(some))), some...)
		}
	}
	literal := 0
	for i := 0; i < len(values); {
		end := i + 1
		for end < len(values) && end-i < 130 && values[end] == values[i] {
			end++
		}
		if end-i >= 3 {
			appendLiterals(values[literal:i])
			dst = append(dst, byte(end-i-3), values[i])
			literal = end
		}
		i = end
	}
	appendLiterals(values[literal:])
	return dst
}

func zigzag(n int64) uint64 { return uint64(n<<1 ^ n>>63) }

// alignedWidth returns a width for that many bits, at which no number straddles a byte in its own way.
// Such numbers compress better than tightly packed ones, since the compressors work on bytes.
func alignedWidth(bits int) int {
	switch {
	case bits <= 2:
		return max(1, bits)
	case bits <= 4:
		return 4
	}
	return (bits + 7) &^ 7
}

// runWriter encodes integers in runs of version 2. It never patches: the zero bytes that outliers cost compress away.
type runWriter struct {
	out    []byte
	signed bool
	room   [maxRun]uint64
}

func (w *runWriter) stored(n int64) uint64 {
	if w.signed {
		return zigzag(n)
	}
	return uint64(n)
}

func (w *runWriter) append(values []int64) {
	for block := range slices.Chunk(values, maxRun) {
		low, high := column.MinMax(block)
		width := alignedWidth(bits.Len64(w.stored(low) | w.stored(high)))
		if low != high && w.appendDeltas(block, min(width, 16)) {
			continue
		}
		// A repeat gets its own run only where that saves more than the headers cost.
		least := max(4, 64/width)
		literal := 0
		for i := 0; i+least <= len(block); {
			if block[i] != block[i+least-1] {
				i++
				continue
			}
			end := i + 1
			for end < len(block) && block[end] == block[i] {
				end++
			}
			if end-i >= least {
				w.appendLiterals(block[literal:i])
				w.appendRepeat(block[i], end-i)
				literal = end
			}
			i = end
		}
		w.appendLiterals(block[literal:])
	}
}

func (w *runWriter) appendHeader(form, code, count int) {
	w.out = append(w.out, byte(form<<6|code<<1|(count-1)>>8), byte(count-1))
}

func (w *runWriter) appendRepeat(value int64, count int) {
	if count > 10 {
		w.appendHeader(delta, 0, count)
		w.out = append(binary.AppendUvarint(w.out, w.stored(value)), 0)
		return
	}
	size := max(1, (bits.Len64(w.stored(value))+7)/8)
	w.out = append(w.out, byte(shortRepeat<<6|(size-1)<<3|(count-3)))
	w.appendPacked([]uint64{w.stored(value)}, 8*size)
}

func (w *runWriter) appendLiterals(values []int64) {
	if len(values) == 0 {
		return
	}
	low, high := column.MinMax(values)
	width := alignedWidth(bits.Len64(w.stored(low) | w.stored(high)))
	if w.appendDeltas(values, width) {
		return
	}
	stored := w.room[:len(values)]
	for i, value := range values {
		stored[i] = w.stored(value)
	}
	w.appendHeader(direct, widthCode(width), len(values))
	w.appendPacked(stored, width)
}

// appendDeltas encodes values that only rise or only fall, if their steps are narrower than a width.
func (w *runWriter) appendDeltas(values []int64, under int) bool {
	if len(values) < 4 {
		return false
	}
	first := values[1] - values[0]
	falling := values[1] < values[0]
	if falling != (first < 0) { // the step overflows
		return false
	}
	var all uint64
	even := true
	steps := w.room[:len(values)-2]
	for i := range steps {
		low, high := values[i+1], values[i+2]
		even = even && high-low == first
		if falling {
			low, high = high, low
		}
		if high < low {
			return false
		}
		steps[i] = uint64(high - low)
		all |= steps[i]
	}
	width := max(2, alignedWidth(bits.Len64(all))) // the code of one bit means that all steps are equal
	code := widthCode(width)
	if even {
		code = 0
	} else if width >= under {
		return false
	}
	w.appendHeader(delta, code, len(values))
	w.out = binary.AppendUvarint(binary.AppendUvarint(w.out, w.stored(values[0])), zigzag(first))
	if !even {
		w.appendPacked(steps, width)
	}
	return true
}

// appendPacked takes an aligned width.
func (w *runWriter) appendPacked(values []uint64, width int) {
	start := len(w.out)
	size := (len(values)*width + 7) / 8
	w.out = slices.Grow(w.out, size+8)[:start+size]
	packed := w.out[start : start+size+8]
	if width < 8 {
		clear(packed)
		for i, value := range values {
			bit := i * width
			packed[bit/8] |= byte(value) << (8 - width - bit%8)
		}
		return
	}
	// Each value is stored as eight bytes, of which the next overwrites the spare ones.
	for i, value := range values {
		binary.BigEndian.PutUint64(packed[i*width/8:], value<<((64-width)&63))
	}
}
