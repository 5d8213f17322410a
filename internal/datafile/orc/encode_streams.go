package orc

import "lakecomb/internal/column"

func (w *leafEncoder) indexStream(kind streamKind, index encoded) error {
	stored, _, err := w.compressor.appendStream(nil, index)
	w.column.indexes = append(w.column.indexes, encodedStream{kind, stored})
	return err
}

// stream adds one to the column. appendStride appends the plain bytes of a stride, and tail ends the stride's position.
func (w *leafEncoder) stream(kind streamKind, appendStride func(dst []byte, i int) []byte, tail func(i int) []int64) error {
	offsets := make([]int64, len(w.positions))
	w.plain = w.plain[:0]
	for i := range offsets {
		offsets[i] = int64(len(w.plain))
		w.plain = appendStride(w.plain, i)
	}
	blockStarts, err := w.emit(kind)
	if err != nil {
		return err
	}
	for i, offset := range offsets {
		if w.codec == codecNone {
			w.positions[i] = append(w.positions[i], offset)
		} else {
			w.positions[i] = append(w.positions[i], blockStarts[offset/blockSize], offset%blockSize)
		}
		if tail != nil {
			w.positions[i] = append(w.positions[i], tail(i)...)
		}
	}
	return nil
}

// emit compresses the plain bytes as a stream of the column.
func (w *leafEncoder) emit(kind streamKind) (blockStarts []int64, err error) {
	w.room, blockStarts, err = w.compressor.appendStream(w.room[:0], w.plain)
	w.column.data = append(w.column.data, encodedStream{kind, column.Keep(&w.room)})
	w.chunk.plainSize += int64(len(w.plain))
	return blockStarts, err
}

// atRunStart is the end of a position in a stream of runs, each stride of which begins a new run.
func atRunStart(int) []int64 { return []int64{0} }

// integerStream takes a number for each of the column's values.
func (w *leafEncoder) integerStream(kind streamKind, numbers []int64, signed bool) error {
	return w.stream(kind, func(dst []byte, i int) []byte {
		return w.appendRuns(dst, numbers[w.starts[i]:w.starts[i+1]], signed)
	}, atRunStart)
}

func (w *leafEncoder) appendRuns(dst []byte, numbers []int64, signed bool) []byte {
	w.runs.out, w.runs.signed = dst, signed
	w.runs.append(numbers)
	return w.runs.out
}

// bitStream takes zeros and ones, and where each stride starts among them. A stride begins a new run with the byte of its first bit.
func (w *leafEncoder) bitStream(kind streamKind, numbers []int64, starts []int) error {
	w.bits = column.Resize(w.bits, (len(numbers)+7)/8)
	clear(w.bits)
	for i, number := range numbers {
		w.bits[i/8] |= byte(number) << (7 - i%8)
	}
	return w.stream(kind, func(dst []byte, i int) []byte {
		end := starts[i+1] / 8
		if i == len(w.positions)-1 {
			end = len(w.bits)
		}
		return appendByteRuns(dst, w.bits[starts[i]/8:end])
	}, func(i int) []int64 { return []int64{0, int64(starts[i] % 8)} })
}
