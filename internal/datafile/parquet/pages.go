package parquet

import (
	"bytes"
	"errors"
	"fmt"
	"sort"

	"github.com/parquet-go/parquet-go/format"

	"lakecomb/internal/column"
	"lakecomb/internal/datafile/rowrange"
	"lakecomb/internal/storage"
)

// pageList says where the pages of a column chunk lie, and which rows each has slots of.
type pageList struct {
	dictionary storage.Span
	pages      []listedPage
}

type listedPage struct {
	storage.Span
	// A row of a list may begin in one page and go on in the next.
	firstRow, endRow int64
	slots, footprint int64
}

// within returns the bytes that hold some rows, the slots in those, and how to pick the rows from them.
func (l *pageList) within(from, to int64) (spans []storage.Span, slots int64, filter *rowFilter) {
	first := sort.Search(len(l.pages), func(i int) bool { return l.pages[i].endRow > from })
	filter = &rowFilter{from: from, to: to}
	if first > 0 {
		filter.begun = l.pages[first-1].endRow
	}
	span := l.pages[first].Span
	for i := first; i < len(l.pages) && l.pages[i].firstRow < to; i++ {
		span.Length = l.pages[i].Offset + l.pages[i].Length - span.Offset
		slots += l.pages[i].slots
	}
	if l.dictionary.Length > 0 {
		spans = append(spans, l.dictionary)
	}
	return append(spans, span), slots, filter
}

// listPages walks a chunk's page headers. It decodes a page only where those do not tell its rows or its size.
func (r *Reader) listPages(group int, s *source) (*pageList, error) {
	meta := r.chunkOf(group, s)
	list := new(pageList)
	chunk := chunkCursor{file: r.File, at: chunkStart(meta), end: chunkStart(meta) + meta.TotalCompressedSize}
	d := decoders.Get().(*chunkDecoder)
	defer decoders.Put(d)
	defer d.reset()
	var slots, rows, entryBytes int64
	for slots < meta.NumValues {
		p := listedPage{Span: storage.Span{Offset: chunk.at}, firstRow: rows}
		header, err := chunk.header()
		if chunk.failure != nil {
			return nil, chunk.failure
		}
		if err != nil {
			return nil, r.damagedChunk(group, s, err)
		}
		p.Length = chunk.at + int64(header.CompressedPageSize) - p.Offset
		encoding := header.DataPageHeader.V.Encoding
		switch header.Type {
		case format.DictionaryPage:
			list.dictionary = p.Span
			entryBytes = int64(header.UncompressedPageSize / max(1, header.DictionaryPageHeader.V.NumValues))
		case format.DataPage:
			p.slots = int64(header.DataPageHeader.V.NumValues)
		case format.DataPageV2:
			p.slots = int64(header.DataPageHeaderV2.V.NumValues)
			encoding = header.DataPageHeaderV2.V.Encoding
		}
		p.endRow, p.footprint = rows+p.slots, p.slots*s.slotBytes(meta)
		stringBytes := int64(header.UncompressedPageSize)
		prefixed := encoding == format.DeltaByteArray
		if encoding == format.RLEDictionary || encoding == plainDictionary {
			stringBytes = p.slots * entryBytes
		}
		if p.slots > 0 && (s.from.rep > 0 || prefixed) {
			body := chunk.peek(int64(header.CompressedPageSize))
			if chunk.failure != nil {
				return nil, chunk.failure
			}
			d.reset()
			d.from = s.from
			d.codec = meta.Codec
			if err := d.decodePage(header, body, int(meta.NumValues-slots), !prefixed); err != nil {
				return nil, r.damagedChunk(group, s, err)
			}
			if s.from.rep > 0 {
				p.firstRow = rows - int64(min(1, d.rep[0]))
				p.endRow = rows + int64(bytes.Count(d.rep, []byte{0}))
			}
			stringBytes = max(stringBytes, d.heap.Size())
		}
		if s.hasStrings() {
			p.footprint += stringBytes
		}
		if p.slots < 0 || p.firstRow < 0 {
			return nil, r.damagedChunk(group, s, errors.New("a page begins no row"))
		}
		if p.slots > 0 {
			list.pages = append(list.pages, p)
			slots += p.slots
			rows = p.endRow
		}
		chunk.at = p.Offset + p.Length
	}
	if slots != meta.NumValues || rows != r.RowsIn(group) {
		return nil, r.damagedChunk(group, s, fmt.Errorf("the pages do not make %d rows", r.RowsIn(group)))
	}
	return list, nil
}

// chunkCursor reads forwards through a column chunk, with few requests.
type chunkCursor struct {
	file    *File
	at, end int64
	// buffer holds the bytes from bufferAt on.
	buffer   []byte
	bufferAt int64
	failure  error
}

// peek returns the next n bytes, or those that are left.
func (c *chunkCursor) peek(n int64) []byte {
	n = min(n, c.end-c.at)
	if c.at+n > c.bufferAt+int64(len(c.buffer)) {
		ahead := int64(16 << 10)
		if c.file.distant {
			ahead = 4 << 20
		}
		c.buffer = column.Resize(c.buffer, int(min(max(n, ahead), c.end-c.at)))
		c.bufferAt = c.at
		if _, err := c.file.file.ReadAt(c.buffer, c.at); err != nil {
			c.failure = err
		}
	}
	return c.buffer[c.at-c.bufferAt:][:n]
}

// header moves past a page's header, which may hold long statistics.
func (c *chunkCursor) header() (*format.PageHeader, error) {
	const longest = 256 << 20
	for n := int64(1 << 10); ; n *= 8 {
		header, length, err := pageHeader(c.peek(n), c.end-c.at)
		if err == nil || c.failure != nil || n >= min(longest, c.end-c.at) {
			c.at += int64(length)
			return header, err
		}
	}
}

// BulkOf returns the bulk of one leaf. It leaves out the pages of chunks that are under a size altogether.
func (r *Reader) BulkOf(leaf int, from int64) (bulk rowrange.Bulk, err error) {
	defer r.survive(&err)
	s := &r.sources[leaf]
	for group := 0; s.from != nil && group < r.RowGroups(); group++ {
		meta := r.chunkOf(group, s)
		bulk.Chunk = max(bulk.Chunk, meta.TotalCompressedSize)
		chunk := chunkCursor{file: r.File, at: chunkStart(meta), end: chunkStart(meta) + meta.TotalCompressedSize}
		for meta.TotalUncompressedSize >= from && chunk.at < chunk.end {
			header, err := chunk.header()
			if chunk.failure != nil {
				return bulk, chunk.failure
			}
			if err != nil {
				return bulk, r.damagedChunk(group, s, err)
			}
			size := int64(header.UncompressedPageSize)
			values := max(
				1,
				header.DictionaryPageHeader.V.NumValues,
				header.DataPageHeader.V.NumValues,
				header.DataPageHeaderV2.V.NumRows,
			)
			bulk.Page = max(bulk.Page, size)
			bulk.Value = max(bulk.Value, size/int64(values))
			chunk.at += int64(header.CompressedPageSize)
		}
	}
	return bulk, nil
}
