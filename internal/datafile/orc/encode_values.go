package orc

import (
	"bytes"
	"encoding/binary"
	"math/bits"
	"slices"
	"unicode/utf8"

	"lakecomb/internal/column"
	"lakecomb/internal/table"
)

func (w *leafEncoder) wordsOf(stride int) []int64 {
	return w.words[w.starts[stride]:w.starts[stride+1]]
}

// encodeValues writes the streams of the leaf's own column.
func (w *leafEncoder) encodeValues() error {
	for i := range w.summaries {
		s := &w.summaries[i]
		s.Add(w.v.Type, w.v.StatsOfWords(w.wordsOf(i)).Clipped(w.v.Type))
	}
	switch w.leaf.kind {
	case stringKind, varcharKind, charKind, binaryKind:
		return w.encodeStrings()
	case booleanKind, byteKind, floatKind, doubleKind:
		w.column.encoding.count(encodingKind, directV1)
	default:
		w.column.encoding.count(encodingKind, directV2)
	}
	switch w.leaf.kind {
	case booleanKind:
		for i := range w.summaries {
			w.summaries[i].sum = sum(w.wordsOf(i))
		}
		return w.bitStream(dataStream, w.words, w.starts)
	case byteKind:
		return w.stream(dataStream, w.appendBytes, atRunStart)
	case floatKind, doubleKind:
		return w.stream(dataStream, w.appendFloats, nil)
	case decimalKind:
		return w.encodeDecimals()
	case timestampKind, instantKind:
		return w.encodeTimestamps()
	}
	return w.integerStream(dataStream, w.words, true)
}

func (w *leafEncoder) appendBytes(dst []byte, stride int) []byte {
	w.bits = w.bits[:0]
	for _, word := range w.wordsOf(stride) {
		w.bits = append(w.bits, byte(word))
	}
	return appendByteRuns(dst, w.bits)
}

func (w *leafEncoder) appendFloats(dst []byte, stride int) []byte {
	for _, word := range w.wordsOf(stride) {
		if w.leaf.kind == floatKind {
			dst = binary.LittleEndian.AppendUint32(dst, uint32(word))
		} else {
			dst = binary.LittleEndian.AppendUint64(dst, uint64(word))
		}
	}
	return dst
}

func (w *leafEncoder) encodeDecimals() error {
	long := w.v.Type.InBytes()
	err := w.stream(dataStream, func(dst []byte, stride int) []byte {
		for _, word := range w.wordsOf(stride) {
			if long {
				dst = appendLongDecimal(dst, w.v.Bytes(word))
			} else {
				dst = binary.AppendUvarint(dst, zigzag(word))
			}
		}
		return dst
	}, nil)
	if err != nil {
		return err
	}
	w.numbers = column.Resize(w.numbers, len(w.words))
	column.Fill(w.numbers, int64(w.v.Type.Scale))
	return w.integerStream(secondaryStream, w.numbers, true)
}

// appendLongDecimal appends a zigzag varint of 128 bits.
func appendLongDecimal(dst, form []byte) []byte {
	number := table.LongDecimal(form)
	high, low := binary.BigEndian.Uint64(number[:]), binary.BigEndian.Uint64(number[8:])
	sign := uint64(int64(high) >> 63)
	high, low = (high<<1|low>>63)^sign, low<<1^sign
	for high != 0 {
		dst = append(dst, byte(low)|0x80)
		high, low = high>>7, low>>7|bits.RotateLeft64(high&0x7f, -7)
	}
	return binary.AppendUvarint(dst, low)
}

func (w *leafEncoder) encodeTimestamps() (err error) {
	w.numbers = column.Resize(w.numbers, 2*len(w.words))
	seconds, nanos := w.numbers[:len(w.words)], w.numbers[len(w.words):]
	for i, word := range w.words {
		if seconds[i], nanos[i], err = w.leaf.clock.encode(momentOf(w.v.Type, w.v.ValueOf(word))); err != nil {
			return err
		}
	}
	if err := w.integerStream(dataStream, seconds, true); err != nil {
		return err
	}
	return w.integerStream(secondaryStream, nanos, false)
}

func (w *leafEncoder) encodeStrings() error {
	if err := w.checkLengths(); err != nil {
		return err
	}
	w.numbers = column.Resize(w.numbers, len(w.words))
	for i, word := range w.words {
		w.numbers[i] = int64(w.v.Len(word))
		if w.leaf.kind == charKind {
			w.numbers[i] += int64(w.padding(word))
		}
	}
	for i := range w.summaries {
		w.summaries[i].sum = sum(w.numbers[w.starts[i]:w.starts[i+1]])
	}
	if w.leaf.kind != binaryKind && !w.encoding.NoDictionary && w.dict.Build(w.v, w.words) {
		return w.encodeDictionary()
	}
	w.column.encoding.count(encodingKind, directV2)
	err := w.stream(dataStream, func(dst []byte, stride int) []byte { return w.appendStrings(dst, w.wordsOf(stride)) }, nil)
	if err != nil {
		return err
	}
	return w.integerStream(lengthStream, w.numbers, false)
}

// checkLengths refuses the values of a char or a varchar that readers would not get back whole.
func (w *leafEncoder) checkLengths() error {
	t := w.v.Type
	for i := 0; t.Kind == table.String && t.Length > 0 && i < len(w.words); i++ {
		if value := w.v.Bytes(w.words[i]); len(asRead(t, value)) < len(value) {
			return table.Unsupportedf("ORC's readers would cut the end off the value %.40q, as its type is %s", value, t)
		}
	}
	return nil
}

func (w *leafEncoder) padding(word int64) int {
	return max(0, w.v.Type.Length-utf8.RuneCount(w.v.Bytes(word)))
}

func (w *leafEncoder) appendStrings(dst []byte, words []int64) []byte {
	if w.leaf.kind != charKind {
		return w.v.AppendStrings(dst, words)
	}
	for _, word := range words {
		dst = append(dst, w.v.Bytes(word)...)
		for range w.padding(word) {
			dst = append(dst, ' ')
		}
	}
	return dst
}

// encodeDictionary writes the distinct strings in their order, and each value's place among them.
func (w *leafEncoder) encodeDictionary() error {
	entries := w.dict.Entries
	order := column.Sequence(len(entries))
	slices.SortFunc(order, func(a, b uint32) int { return bytes.Compare(w.v.Bytes(entries[a]), w.v.Bytes(entries[b])) })
	codes := make([]int64, len(entries))
	lengths := make([]int64, len(entries))
	w.plain = w.plain[:0]
	for code, index := range order {
		codes[index] = int64(code)
		start := len(w.plain)
		w.plain = w.appendStrings(w.plain, entries[index:index+1])
		lengths[code] = int64(len(w.plain) - start)
	}
	if _, err := w.emit(dictionaryStream); err != nil {
		return err
	}
	w.plain = w.appendRuns(w.plain[:0], lengths, false)
	if _, err := w.emit(lengthStream); err != nil {
		return err
	}
	w.column.encoding.count(encodingKind, dictionaryV2)
	w.column.encoding.count(encodingDictionarySize, int64(len(entries)))
	for i, index := range w.dict.Indexes {
		w.numbers[i] = codes[index]
	}
	return w.integerStream(dataStream, w.numbers, false)
}

func sum(numbers []int64) (total int64) {
	for _, number := range numbers {
		total += number
	}
	return total
}
