package orc

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"

	"lakecomb/internal/column"
	"lakecomb/internal/table"
)

const (
	// maxString is the longest value that is read.
	maxString = 1 << 30
	// heapBlock is about how many bytes of strings share one allocation.
	heapBlock = 1 << 20
)

// dictionary is the distinct strings of a column in a stripe. Nothing changes it once it is read.
type dictionary struct {
	group   int
	entries []int64
	heap    column.Heap
}

func (d *decoder) readStrings(s *source, v *column.Vector) error {
	if d.footer.coded(d.at) {
		return d.readCodes(s, v)
	}
	data, err := d.openStream(dataStream)
	if err != nil {
		return err
	}
	lengths, err := d.openRuns(lengthStream, d.footer.integerRuns(d.at), false)
	if err != nil {
		return err
	}
	passed, err := lengths.skipSum(d.skip)
	if err == nil {
		err = data.skip(passed)
	}
	if err == nil {
		d.words, err = lengths.append(d.words, d.count)
	}
	if err != nil {
		return err
	}
	return fillHeap(&v.Heap, d.words, data, d.at.t)
}

// fillHeap reads strings of the given lengths, and replaces each length by its string's reference.
func fillHeap(heap *column.Heap, lengths []int64, data *stream, t table.Type) (err error) {
	if low, high := column.MinMax(lengths); low < 0 || high > maxString {
		return errCount
	}
	for len(lengths) > 0 {
		n, size := 0, int64(0)
		for ; n < len(lengths) && size < heapBlock; n++ {
			size += 4 + lengths[n]
		}
		block := make([]byte, 0, min(size, 4*heapBlock))
		for _, length := range lengths[:n] {
			start := len(block)
			block = binary.LittleEndian.AppendUint32(block, uint32(length))
			if length <= int64(len(data.plain)) {
				block = append(block, data.plain[:length]...)
				data.plain = data.plain[length:]
			} else if block, err = data.appendTo(block, length); err != nil {
				return err
			}
			if t.Length > 0 {
				block = block[:start+4+len(asRead(t, block[start+4:]))]
				binary.LittleEndian.PutUint32(block[start:], uint32(len(block)-start-4))
			}
		}
		if err := heap.Adopt(lengths[:n], block); err != nil {
			return err
		}
		lengths = lengths[n:]
	}
	return nil
}

// asRead returns what Java's reader makes of a char or a varchar: it cuts it to its length, and takes the padding off.
func asRead(t table.Type, stored []byte) []byte {
	stored = t.Prefix(stored, t.Length)
	if t.Padded {
		return bytes.TrimRight(stored, " ")
	}
	return stored
}

var errCode = errors.New("a code lies outside its dictionary")

func (d *decoder) readCodes(s *source, v *column.Vector) error {
	dict, err := d.dictionaryOf(s)
	if err != nil {
		return err
	}
	if d.words, err = d.readNumbers(d.words, dataStream, d.footer.integerRuns(d.at), false); err != nil {
		return err
	}
	if low, high := column.MinMax(d.words); low < 0 || high >= int64(len(dict.entries)) {
		return errCode
	}
	if !d.rows.Partial() {
		v.Heap, v.Dict = dict.heap, dict.entries
		return nil
	}
	// A part of a stripe takes only its own strings, so that it does not keep the whole dictionary in memory.
	if len(dict.entries) > 4*len(d.words) {
		for i, code := range d.words {
			d.words[i] = v.Heap.Add(dict.heap.Bytes(dict.entries[code]))
		}
		return nil
	}
	d.others = column.Resize(d.others, len(dict.entries))
	clear(d.others)
	for i, code := range d.words {
		if d.others[code] == 0 {
			v.Dict = append(v.Dict, v.Heap.Add(dict.heap.Bytes(dict.entries[code])))
			d.others[code] = int64(len(v.Dict))
		}
		d.words[i] = d.others[code] - 1
	}
	return nil
}

func (d *decoder) dictionaryOf(s *source) (*dictionary, error) {
	if !d.rows.Partial() {
		return d.readDictionary()
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.last == nil || s.last.group != d.rows.Group {
		s.last = nil // its memory is free while the next is read
		dict, err := d.readDictionary()
		if err != nil {
			return nil, err
		}
		s.last = dict
	}
	return s.last, nil
}

func (d *decoder) readDictionary() (*dictionary, error) {
	size := min(d.footer.encodings[d.at.id].count(encodingDictionarySize), maxValues)
	lengths := runReader{stream: d.openWhole(lengthStream), kind: d.footer.integerRuns(d.at)}
	entries, err := lengths.append(nil, int(size))
	if err != nil {
		return nil, err
	}
	dict := &dictionary{group: d.rows.Group, entries: slices.Clip(entries)}
	return dict, fillHeap(&dict.heap, dict.entries, d.openWhole(dictionaryStream), d.at.t)
}
