package parquet

import (
	"bytes"
	"encoding/binary"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"lakecomb/internal/column"
	"lakecomb/internal/table"
)

// The longest bounds of a string, in characters, that a row group and a page get.
const (
	chunkBoundLength = 1024
	pageBoundLength  = 64
)

// Java readers distrust the statistics of a writer whose name they cannot parse in this form.
const createdBy = "lakecomb version 1.0.0 (build go)"

// footer is the library's FileMetaData with this package's elements.
type footer struct {
	Version      int32                            `thrift:"1,required"`
	Schema       thrift.Slice[element]            `thrift:"2,required"`
	NumRows      int64                            `thrift:"3,required"`
	RowGroups    thrift.Slice[format.RowGroup]    `thrift:"4,required"`
	CreatedBy    string                           `thrift:"6,optional"`
	ColumnOrders thrift.Slice[format.ColumnOrder] `thrift:"7,optional"`
}

// Writer puts encoded row groups into a file.
type Writer struct {
	encoder *Encoder
	out     io.Writer
	size    int64
	footer  footer
	// The indexes have an entry for each chunk of each row group. A chunk may lack a column index.
	columnIndexes []*format.ColumnIndex
	offsetIndexes []*format.OffsetIndex
	stats         []table.Stats
}

// NewWriter starts a file.
func (e *Encoder) NewWriter(out io.Writer) (*Writer, error) {
	w := &Writer{encoder: e, out: out, footer: footer{Version: 1, Schema: e.flat.elements, CreatedBy: createdBy}}
	for range e.flat.leaves {
		w.footer.ColumnOrders = append(w.footer.ColumnOrders, format.ColumnOrder{Value: &format.TypeDefinedOrder{}})
	}
	for _, field := range e.schema {
		stats := table.UnknownStats()
		if field.Type.Scalar() {
			stats.Nulls = 0
		}
		w.stats = append(w.stats, stats)
	}
	return w, w.write([]byte(magic))
}

func (w *Writer) write(data []byte) error {
	n, err := w.out.Write(data)
	w.size += int64(n)
	return err
}

// Size returns the number of bytes written so far.
func (w *Writer) Size() int64 { return w.size }

// WriteRowGroup writes a chunk for each leaf.
func (w *Writer) WriteRowGroup(chunks []*Chunk) error {
	group := format.RowGroup{NumRows: chunks[0].rows, FileOffset: w.size, Ordinal: int16(len(w.footer.RowGroups))}
	for i, chunk := range chunks {
		leaf := &w.encoder.flat.leaves[i]
		group.Columns = append(group.Columns, format.ColumnChunk{MetaData: w.describe(leaf, chunk)})
		group.TotalByteSize += chunk.plainSize
		group.TotalCompressedSize += int64(len(chunk.data))
		w.columnIndexes = append(w.columnIndexes, columnIndex(leaf, chunk))
		w.offsetIndexes = append(w.offsetIndexes, offsetIndex(chunk, w.size))
		if len(chunk.leaf.Path) == 1 {
			w.stats[chunk.leaf.Column].Add(chunk.leaf.Type, chunk.stats)
		}
		if err := w.write(chunk.data); err != nil {
			return err
		}
	}
	w.footer.RowGroups = append(w.footer.RowGroups, group)
	w.footer.NumRows += group.NumRows
	return nil
}

func (w *Writer) describe(leaf *writtenLeaf, chunk *Chunk) format.ColumnMetaData {
	meta := format.ColumnMetaData{
		Type: leaf.physical, PathInSchema: leaf.path, Codec: w.encoder.codec, NumValues: chunk.slots,
		TotalUncompressedSize: chunk.plainSize, TotalCompressedSize: int64(len(chunk.data)),
		DataPageOffset: w.size + int64(chunk.dictionarySize),
		Statistics:     format.Statistics{NullCount: chunk.stats.Nulls},
	}
	encoding := format.Plain
	if chunk.dictionarySize > 0 {
		encoding, meta.DictionaryPageOffset = plainDictionary, w.size
		meta.EncodingStats = append(meta.EncodingStats, format.PageEncodingStats{PageType: format.DictionaryPage, Encoding: encoding, Count: 1})
	}
	meta.Encoding = []format.Encoding{encoding, format.RLE}
	meta.EncodingStats = append(meta.EncodingStats, format.PageEncodingStats{PageType: format.DataPage, Encoding: encoding, Count: int32(len(chunk.pages))})
	if bounds, ok := leaf.bounds(chunk.leaf.Type, chunk.stats, chunkBoundLength); ok {
		meta.Statistics.MinValue, meta.Statistics.MaxValue = leaf.appendValue([]byte{}, bounds.Min), leaf.appendValue([]byte{}, bounds.Max)
	}
	return meta
}

// bounds returns statistics as they may be written, and whether they have bounds.
func (l *writtenLeaf) bounds(t table.Type, exact table.Stats, length int) (table.Stats, bool) {
	stats := exact.Portable(t).Truncated(t, length)
	return stats, !stats.Min.Null && l.physical != format.Int96 // the format gives INT96 no order
}

// columnIndex returns nil if some page has values but no bounds, which an index cannot express.
func columnIndex(leaf *writtenLeaf, chunk *Chunk) *format.ColumnIndex {
	index, t := new(format.ColumnIndex), chunk.leaf.Type
	ascending, previous := true, table.UnknownStats()
	for _, page := range chunk.pages {
		low, high := []byte{}, []byte{}
		if !page.stats.Min.Null {
			bounds, ok := leaf.bounds(t, page.stats, pageBoundLength)
			if !ok {
				return nil
			}
			low, high = leaf.appendValue(low, bounds.Min), leaf.appendValue(high, bounds.Max)
			ascending = ascending && t.Compare(previous.Min, bounds.Min) <= 0 && t.Compare(previous.Max, bounds.Max) <= 0
			previous = bounds
		}
		index.NullPages = append(index.NullPages, page.stats.Min.Null)
		index.NullCounts = append(index.NullCounts, page.stats.Nulls)
		index.MinValues, index.MaxValues = append(index.MinValues, low), append(index.MaxValues, high)
	}
	if ascending {
		index.BoundaryOrder = format.Ascending
	}
	return index
}

func offsetIndex(chunk *Chunk, start int64) *format.OffsetIndex {
	index := new(format.OffsetIndex)
	for _, page := range chunk.pages {
		index.PageLocations = append(index.PageLocations,
			format.PageLocation{Offset: start + int64(page.offset), CompressedPageSize: int32(page.size), FirstRowIndex: page.firstRow})
	}
	return index
}

// Finish writes the page indexes and the footer, and describes the file but for its path.
func (w *Writer) Finish() (table.NewFile, error) {
	var tail []byte
	var err error
	place := func(index any) (offset int64, length int32) {
		start := len(tail)
		if err == nil {
			tail, err = appendThrift(tail, index)
		}
		return w.size + int64(start), int32(len(tail) - start)
	}
	leaves := len(w.encoder.flat.leaves)
	for i, index := range w.columnIndexes {
		if chunk := &w.footer.RowGroups[i/leaves].Columns[i%leaves]; index != nil {
			chunk.ColumnIndexOffset, chunk.ColumnIndexLength = place(index)
		}
	}
	for i, index := range w.offsetIndexes {
		chunk := &w.footer.RowGroups[i/leaves].Columns[i%leaves]
		chunk.OffsetIndexOffset, chunk.OffsetIndexLength = place(index)
	}
	_, length := place(&w.footer)
	if err == nil {
		err = w.write(append(binary.LittleEndian.AppendUint32(tail, uint32(length)), magic...))
	}
	return table.NewFile{Size: w.size, Rows: w.footer.NumRows, Stats: w.stats}, err
}

// EncodeFile returns a whole file with a batch as its one row group.
func (e *Encoder) EncodeFile(batch *column.Batch) ([]byte, error) {
	var out bytes.Buffer
	w, err := e.NewWriter(&out)
	chunks := make([]*Chunk, len(batch.Vectors))
	for leaf := 0; leaf < len(chunks) && err == nil; leaf++ {
		chunks[leaf], err = e.Encode(leaf, batch.Vectors[leaf], column.Sequence(batch.Rows))
	}
	if err == nil {
		err = w.WriteRowGroup(chunks)
	}
	if err == nil {
		_, err = w.Finish()
	}
	return out.Bytes(), err
}
