package parquet

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/parquet-go/bitpack"
	"github.com/parquet-go/parquet-go/format"

	"lakecomb/internal/column"
	"lakecomb/internal/simd"
	"lakecomb/internal/table"
)

// decodePadding is the room that the bit-unpacking and zstd routines want after their data.
const decodePadding = 64

// runs walks n values of the hybrid of repeated and bit-packed runs. It hands over one run at a
// time, so that levels and dictionary indexes go to their place without a pass of their own.
func (d *chunkDecoder) runs(
	data []byte,
	width, n int,
	repeated func(value int32, count int) error,
	packed func([]int32) error,
) error {
	const batch = 2048 // a multiple of 8, so that a batch ends on a byte
	if width > 32 {
		return fmt.Errorf("values of %d bits in a run", width)
	}
	for n > 0 {
		header, length := binary.Uvarint(data)
		if length <= 0 || header >= 1<<33 {
			return errShortPage
		}
		data = data[length:]
		if header&1 == 0 {
			var value [4]byte
			size := (width + 7) / 8
			if len(data) < size {
				return errShortPage
			}
			copy(value[:], data[:size])
			count := min(n, int(header>>1))
			if err := repeated(int32(binary.LittleEndian.Uint32(value[:])), count); err != nil {
				return err
			}
			data = data[size:]
			n -= count
			continue
		}
		for count := min(n, 8*int(header>>1)); count > 0; {
			take := min(count, batch)
			size := (take*width + 7) / 8
			if len(data) < size {
				return errShortPage
			}
			if err := packed(d.unpack(data[:size], width, take)); err != nil {
				return err
			}
			data = data[size:]
			count -= take
			n -= take
		}
	}
	return nil
}

func (d *chunkDecoder) unpack(data []byte, width, n int) []int32 {
	d.indexes = column.Resize(d.indexes, n)
	if width == 0 {
		clear(d.indexes)
		return d.indexes
	}
	if cap(data)-len(data) < bitpack.PaddingInt32 {
		data = append(make([]byte, 0, len(data)+bitpack.PaddingInt32), data...)
	}
	bitpack.Unpack(d.indexes, data[:len(data)+bitpack.PaddingInt32], uint(width))
	return d.indexes
}

func (d *chunkDecoder) decodeDictionary(page []byte, n int) error {
	if d.slots > 0 || len(d.dict) > 0 || n < 0 || n > 8*len(page) {
		return errors.New("a dictionary page is out of place")
	}
	d.coded = d.inBytes()
	return d.plain(grow(&d.dict, n), page)
}

// decodeValues appends the n values of a data page that does not use the dictionary.
func (d *chunkDecoder) decodeValues(page []byte, encoding format.Encoding, n int) error {
	if d.coded { // the writer gave up its dictionary in the middle of the chunk
		for i, code := range d.words {
			d.words[i] = d.dict[code]
		}
		d.coded = false
	}
	physical := d.from.element.Type.V
	switch {
	case encoding == format.Plain:
		if n > 8*len(page) {
			return errShortPage
		}
		return d.plain(grow(&d.words, n), page)
	case encoding == format.RLE && physical == format.Boolean:
		return d.booleanRuns(page, n)
	case encoding == format.ByteStreamSplit && d.width() > 0:
		return d.streams(page, n)
	case encoding == format.DeltaBinaryPacked && (physical == format.Int32 || physical == format.Int64):
		return d.deltaNumbers(page, n)
	case isDeltaStrings(encoding) && d.inBytes() && physical != format.Int96:
		return d.deltaStrings(page, encoding, n)
	default:
		return table.Unsupportedf("the %s encoding of %s values is not supported", encoding, physical)
	}
}

func isDeltaStrings(encoding format.Encoding) bool {
	return encoding == format.DeltaByteArray || encoding == format.DeltaLengthByteArray
}

// width returns the bytes of one physical value, or zero if that is not a whole, fixed number.
func (d *chunkDecoder) width() int {
	switch d.from.element.Type.V {
	case format.Int32, format.Float:
		return 4
	case format.Int64, format.Double:
		return 8
	case format.Int96:
		return 12
	case format.FixedLenByteArray:
		return max(0, int(d.from.element.TypeLength.V))
	}
	return 0
}

func (d *chunkDecoder) plain(dst []int64, page []byte) error {
	width := d.width()
	if len(page) < width*len(dst) {
		return errShortPage
	}
	physical := d.from.element.Type.V
	switch {
	case physical == format.ByteArray:
		return d.heap.Adopt(dst, page)
	case d.shortDecimals:
		for i := range dst {
			dst[i] = shortDecimal(page[i*width:], width)
		}
	case d.inBytes():
		for i := range dst {
			dst[i] = d.heap.Add(page[i*width:][:width])
		}
	case physical == format.Boolean:
		for i := range dst {
			dst[i] = int64(page[i/8] >> (i % 8) & 1)
		}
	case width == 4:
		for i := range dst {
			dst[i] = int64(int32(binary.LittleEndian.Uint32(page[4*i : 4*i+4])))
		}
	default:
		for i := range dst {
			dst[i] = int64(binary.LittleEndian.Uint64(page[8*i : 8*i+8]))
		}
	}
	return nil
}

// shortDecimal decodes the number in the first bytes of some data, of which there are from one to eight.
func shortDecimal(data []byte, width int) int64 {
	return int64(column.Head(data)) >> ((64 - 8*width) & 63)
}

var errIndex = errors.New("a dictionary index is out of range")

// lookUp appends n values of a page of dictionary indexes, after it has passed over some.
func (d *chunkDecoder) lookUp(page []byte, skip, n int) error {
	if len(page) == 0 {
		return errShortPage
	}
	dict := d.dict
	coded := d.coded
	return d.runs(page[1:], int(page[0]), skip+n,
		func(index int32, count int) error {
			count, skip = max(0, count-skip), max(0, skip-count)
			if uint(index) >= uint(len(dict)) {
				return errIndex
			}
			word := int64(index)
			if !coded {
				word = dict[index]
			}
			column.Fill(grow(&d.words, count), word)
			return nil
		},
		func(indexes []int32) error {
			indexes, skip = indexes[min(skip, len(indexes)):], max(0, skip-len(indexes))
			dst := grow(&d.words, len(indexes))
			if coded && simd.Below(indexes, len(dict)) {
				simd.Extend(dst, indexes)
				return nil
			}
			return entriesAt(dst, indexes, dict)
		})
}

// entriesAt fills dst with the entries of a dictionary at some indexes.
func entriesAt(dst []int64, indexes []int32, dict []int64) error {
	dst = dst[:len(indexes)]
	for i, index := range indexes {
		if uint(index) >= uint(len(dict)) {
			return errIndex
		}
		dst[i] = dict[index]
	}
	return nil
}

func (d *chunkDecoder) booleanRuns(page []byte, n int) error {
	page, _, err := cutPrefixed(page)
	if err != nil {
		return err
	}
	return d.runs(page, 1, n,
		func(value int32, count int) error {
			column.Fill(grow(&d.words, count), int64(value&1))
			return nil
		},
		func(values []int32) error {
			d.appendInt32s(values)
			return nil
		})
}

func (d *chunkDecoder) appendInt32s(values []int32) {
	dst := grow(&d.words, len(values))
	for i, value := range values {
		dst[i] = int64(value)
	}
}

// streams decodes values whose first bytes come first, then their second bytes, and so on.
func (d *chunkDecoder) streams(page []byte, n int) error {
	width := d.width()
	if len(page) != width*n {
		return errShortPage
	}
	d.flat = column.Resize(d.flat, len(page))
	for stream := range width {
		for i, b := range page[stream*n:][:n] {
			d.flat[i*width+stream] = b
		}
	}
	return d.plain(grow(&d.words, n), d.flat)
}
