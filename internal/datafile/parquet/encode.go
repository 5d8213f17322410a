package parquet

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"math/bits"
	"sync"

	"github.com/parquet-go/parquet-go/encoding/rle"
	"github.com/parquet-go/parquet-go/format"

	"lakecomb/internal/column"
	"lakecomb/internal/simd"
	"lakecomb/internal/table"
)

// PageRows is the most rows in a page. Pages of all columns end at its multiples within a row
// group, so a layout can make each such stretch a tight box for the page index. It is near Java's
// 20,000, and a whole number of the batches that engines read, so that no batch spans two pages.
const PageRows = 20_480

// plainDictionary is the name that the dictionary encoding has in version 1 files, as Paimon writes them.
const plainDictionary = format.PlainDictionary //nolint:staticcheck // the newer name is for version 2

// pageBytes ends a page of long values early. Each slot counts as slotBytes, and its string if it has one.
const (
	pageBytes = 1 << 20
	slotBytes = 4
)

// Encoder encodes column chunks of one schema. It is safe for concurrent use.
type Encoder struct {
	schema     table.Schema
	flat       schemaWriter
	codec      format.CompressionCodec
	dictionary bool
	workers    sync.Pool
}

// NewEncoder fails if it cannot write the encoding.
func NewEncoder(schema table.Schema, encoding table.Encoding) (*Encoder, error) {
	codec, err := codecNamed(encoding.Compression)
	if err != nil {
		return nil, err
	}
	e := &Encoder{schema: schema, flat: flatten(schema, encoding), codec: codec, dictionary: !encoding.NoDictionary}
	e.workers.New = func() any { return &chunkEncoder{compressor: compressor{codec: codec, level: encoding.ZstdLevel}} }
	return e, nil
}

// Chunk is one leaf of one row group, encoded and compressed.
type Chunk struct {
	leaf  column.Leaf
	data  []byte
	rows  int64
	slots int64
	// plainSize is the size of the pages and their headers before compression.
	plainSize int64
	// dictionarySize is the length of the dictionary page at the start of data, if there is one.
	dictionarySize int
	pages          []pageInfo
	stats          table.Stats
	// bloom is nil if the chunk has no filter.
	bloom []byte
}

// Size returns the bytes that the chunk takes in a file.
func (c *Chunk) Size() int64 { return int64(len(c.data) + len(c.bloom)) }

type pageInfo struct {
	offset, size int
	firstRow     int64
	stats        table.Stats
}

// Encode encodes the given rows of a leaf, in that order. The vector comes from [column.Concat].
func (e *Encoder) Encode(leaf int, v *column.Vector, rows []uint32) (*Chunk, error) {
	w := e.workers.Get().(*chunkEncoder)
	defer e.workers.Put(w)
	defer func() { w.v, w.chunk = nil, nil }()
	w.v = v
	w.leaf = &e.flat.leaves[leaf]
	w.out = w.out[:0]
	w.trial = numberTrial{}
	w.chunk = &Chunk{leaf: v.Leaf, rows: int64(len(rows)), stats: table.StatsOf(table.Null(), 0)}
	w.gather(rows)
	if err := w.encode(e.dictionary && v.Type.Kind != table.Boolean); err != nil {
		return nil, fmt.Errorf("column %q: %w", v.Name(), err)
	}
	w.chunk.data = column.Keep(&w.out)
	asked := bloomFor(e.flat.encoding, w.leaf)
	if asked.Rate == 0 {
		return w.chunk, nil
	}
	distinct := w.words
	if w.chunk.dictionarySize > 0 {
		distinct = w.dict.Entries
	}
	var err error
	w.chunk.bloom, err = w.encodeBloom(asked, distinct)
	return w.chunk, err
}

// chunkEncoder holds one thread's buffers.
type chunkEncoder struct {
	compressor
	dict column.Dictionary

	v     *column.Vector
	leaf  *writtenLeaf
	chunk *Chunk

	def, rep []uint8 // of the gathered slots; def is nil if all have a value
	words    []int64 // of the slots that have a value

	gathered        column.Gathered
	refs            []int64
	page, runs, out []byte
}

func (w *chunkEncoder) gather(rows []uint32) {
	w.def, w.rep, w.words = w.gathered.Gather(w.v, rows)
	w.chunk.slots = int64(max(len(rows), len(w.rep)))
}

// span is a stretch of the gathered rows, slots and values.
type span struct{ rows, slots, values int }

func (w *chunkEncoder) encode(tryDictionary bool) error {
	coded := tryDictionary && w.dict.Build(w.v, w.words)
	if coded {
		header := format.PageHeader{Type: format.DictionaryPage}
		header.DictionaryPageHeader.Set(
			format.DictionaryPageHeader{NumValues: int32(len(w.dict.Entries)), Encoding: plainDictionary},
		)
		w.page = w.appendPlain(w.page[:0], w.dict.Entries)
		body, err := w.compress(w.page)
		if err != nil {
			return err
		}
		if err := w.emit(&header, body); err != nil {
			return err
		}
		w.chunk.dictionarySize = len(w.out)
	}
	for from := (span{}); from.rows < int(w.chunk.rows); {
		to := w.pageEnd(from, !coded && w.v.Type.InBytes())
		if err := w.dataPage(from, to, coded); err != nil {
			return err
		}
		from = to
	}
	return nil
}

// pageEnd returns where the page that starts at from ends, which is always between two rows.
func (w *chunkEncoder) pageEnd(from span, longValues bool) span {
	lastRow := min(int(w.chunk.rows), (from.rows/PageRows+1)*PageRows)
	if w.rep == nil && !longValues {
		return w.advance(from, lastRow-from.rows)
	}
	to, size := from, 0
	// A slot begins at most one row, so that many slots are surely in the page. They need not be looked at one by one.
	for !longValues {
		slots := min(lastRow-to.rows, (pageBytes-size)/slotBytes)
		if slots < 64 {
			break
		}
		to, size = w.advance(to, slots), size+slots*slotBytes
	}
	for ; to.slots < int(w.chunk.slots); to.slots++ {
		if w.rep == nil || w.rep[to.slots] == 0 {
			if to.rows == lastRow || size >= pageBytes {
				break
			}
			to.rows++
		}
		size += slotBytes
		if w.def == nil || w.def[to.slots] == w.v.MaxDef {
			if longValues {
				size += w.v.Len(w.words[to.values])
			}
			to.values++
		}
	}
	return to
}

// advance lengthens a stretch by some slots.
func (w *chunkEncoder) advance(from span, slots int) span {
	to := span{from.rows + slots, from.slots + slots, from.values + slots}
	if w.rep != nil {
		to.rows = from.rows + bytes.Count(w.rep[from.slots:to.slots], []byte{0})
	}
	if w.def != nil {
		to.values = from.values + bytes.Count(w.def[from.slots:to.slots], []byte{w.v.MaxDef})
	}
	return to
}

func (w *chunkEncoder) dataPage(from, to span, coded bool) error {
	w.page = w.page[:0]
	if err := w.appendLevels(w.rep, from.slots, to.slots, w.v.MaxRep); err != nil {
		return err
	}
	if err := w.appendLevels(w.def, from.slots, to.slots, w.v.MaxDef); err != nil {
		return err
	}
	words := w.words[from.values:to.values]
	encoding, start := format.Plain, len(w.page)
	if coded {
		if err := w.appendIndexes(w.dict.Indexes[from.values:to.values]); err != nil {
			return err
		}
		encoding = plainDictionary
	} else {
		w.page = w.appendPlain(w.page, words)
	}

	var stats table.Stats
	if !coded && w.leaf.physical == format.ByteArray && w.v.Type.Kind != table.Decimal {
		stats = w.v.StatsOfPlain(words, w.page[start:])
	} else {
		stats = w.v.StatsOfWords(words)
	}
	stats = stats.Clipped(w.v.Type)
	stats.Nulls = int64(to.slots - from.slots - len(words))
	w.chunk.stats.Add(w.v.Type, stats)

	header := format.PageHeader{Type: format.DataPage}
	header.DataPageHeader.Set(format.DataPageHeader{
		NumValues: int32(to.slots - from.slots), Encoding: encoding, Statistics: format.Statistics{NullCount: stats.Nulls},
		DefinitionLevelEncoding: format.RLE, RepetitionLevelEncoding: format.RLE,
	})
	body, err := w.compressValues(start, coded)
	if err != nil {
		return err
	}
	offset := len(w.out)
	err = w.emit(&header, body)
	w.chunk.pages = append(w.chunk.pages, pageInfo{offset, len(w.out) - offset, int64(from.rows), stats})
	return err
}

// compressValues compresses a data page, whose values begin at start.
func (w *chunkEncoder) compressValues(start int, coded bool) ([]byte, error) {
	if !coded && w.leaf.physical == format.Int64 {
		return w.compressNumbers(w.page, start)
	}
	return w.compress(w.page)
}

// appendLevels appends a stretch of levels to the page. Nil levels are all maxLevel.
func (w *chunkEncoder) appendLevels(levels []uint8, from, to int, maxLevel uint8) (err error) {
	switch {
	case maxLevel == 0:
		return nil
	case levels == nil:
		w.runs = append(binary.AppendUvarint(w.runs[:0], uint64(to-from)<<1), maxLevel)
	default:
		w.runs, err = (&rle.Encoding{BitWidth: bits.Len8(maxLevel)}).EncodeLevels(w.runs, levels[from:to])
	}
	w.page = append(binary.LittleEndian.AppendUint32(w.page, uint32(len(w.runs))), w.runs...)
	return err
}

func (w *chunkEncoder) appendIndexes(indexes []int32) (err error) {
	// Indexes are numbered as they appear, so a chunk's first pages need fewer bits than its last.
	width := max(1, bits.Len32(simd.Greatest(indexes)))
	w.runs, err = (&rle.Encoding{BitWidth: width}).EncodeInt32(w.runs, indexes)
	w.page = append(append(w.page, byte(width)), w.runs...)
	return err
}

func (w *chunkEncoder) appendPlain(page []byte, words []int64) []byte {
	switch w.leaf.physical {
	case format.Boolean:
		dst := grow(&page, (len(words)+7)/8)
		clear(dst)
		for i, word := range words {
			dst[i/8] |= byte(word) << (i % 8)
		}
	case format.Int32, format.Float:
		dst := grow(&page, 4*len(words))
		for i, word := range words {
			binary.LittleEndian.PutUint32(dst[4*i:4*i+4], uint32(word))
		}
	case format.Int64, format.Double:
		dst := grow(&page, 8*len(words))
		nanos := w.leaf.t.InBytes()
		for i, word := range words {
			if nanos {
				word = table.Nanos(w.v.Bytes(word))
			}
			binary.LittleEndian.PutUint64(dst[8*i:8*i+8], uint64(word))
		}
	case format.ByteArray:
		if w.v.Type.Kind == table.Decimal {
			for _, word := range words {
				start := len(page)
				page = w.leaf.appendValue(append(page, 0, 0, 0, 0), w.v.ValueOf(word))
				binary.LittleEndian.PutUint32(page[start:], uint32(len(page)-start-4))
			}
			break
		}
		if w.v.Dict != nil {
			w.refs = column.Resize(w.refs, len(words))
			for i, code := range words {
				w.refs[i] = w.v.Dict[code]
			}
			words = w.refs
		}
		return w.v.Heap.AppendPlain(page, words)
	default:
		if width := w.leaf.width; !w.v.Type.InBytes() && width <= 8 {
			// Each value is stored as eight bytes, of which the next overwrites the spare ones.
			dst := grow(&page, width*len(words)+8)
			for i, word := range words {
				binary.BigEndian.PutUint64(dst[width*i:], uint64(word)<<(64-8*width))
			}
			return page[:len(page)-8]
		}
		for _, word := range words {
			page = w.leaf.appendValue(page, w.v.ValueOf(word))
		}
	}
	return page
}

// emit appends the page to the chunk, as its compressed body.
func (w *chunkEncoder) emit(header *format.PageHeader, body []byte) (err error) {
	if max(len(w.page), len(body)) > math.MaxInt32 {
		return table.Unsupportedf("one row holds more than Parquet's limit of 2 GiB")
	}
	header.UncompressedPageSize = int32(len(w.page))
	header.CompressedPageSize = int32(len(body))
	header.CRC = int32(crc32.ChecksumIEEE(body))
	start := len(w.out)
	if w.out, err = appendThrift(w.out, header); err != nil {
		return err
	}
	w.chunk.plainSize += int64(len(w.out) - start + len(w.page))
	w.out = append(w.out, body...)
	return nil
}
