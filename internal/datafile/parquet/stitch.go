package parquet

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
	"github.com/zeebo/xxh3"

	"lakecomb/internal/column"
	"lakecomb/internal/table"
)

// elements returns the file's schema with the field IDs that the library drops.
func (f *File) elements() ([]element, error) {
	var part struct {
		Schema thrift.Slice[element] `thrift:"2,required"`
	}
	_, err := decodeThrift(f.encoded, &part)
	return part.Schema, err
}

// Shape returns what files must have in common for their row groups to be copied into one. The error
// says why this file's cannot be. The columns in fresh are to be encoded anew.
func (r *Reader) Shape(fresh []int) (string, error) {
	if r.RowGroups() > 0 && len(r.footer.RowGroups[0].Columns) > len(r.sources) {
		return "", errors.New("it has columns that the table no longer has")
	}
	for i := range r.sources {
		s := &r.sources[i]
		switch {
		case s.from == nil || s.absent:
			return "", fmt.Errorf("it lacks the column %q", s.leaf.Name())
		case s.from.leaf != i:
			return "", errors.New("its columns are in another order than the table's")
		case !storesAsIs(s) || slices.Contains(fresh, s.leaf.Column) && s.from.def != s.leaf.MaxDef:
			return "", fmt.Errorf("it stores the column %q as another type than the table has", s.leaf.Name())
		}
	}
	elements, err := r.elements()
	if err != nil {
		return "", err
	}
	shape, err := appendThrift(nil, &footer{Schema: elements[1:]}) // writers name the root as they like
	sum := xxh3.Hash128(shape).Bytes()
	return string(sum[:]), err
}

func storesAsIs(s *source) bool {
	in := storedAs(s.from.element)
	wanted := s.leaf.Type
	switch {
	case in.Kind != wanted.Kind:
		return in.decoder == nil && standsFor(in.Type, wanted, annotation(s.from.element) == nil)
	case in.Kind == table.Decimal:
		_, isDecimal := annotation(s.from.element).(*format.DecimalType)
		return isDecimal && in.Precision == wanted.Precision && in.Scale == wanted.Scale
	case in.decoder != nil && s.from.element.Type.V != format.Int96:
		return false
	}
	convert, _ := table.Convert(in.Type, wanted)
	return convert == nil
}

// NewStitcher starts a file that takes the row groups of files of one shape, of which like is one.
func (e *Encoder) NewStitcher(out io.Writer, like *Reader) (*Writer, error) {
	w, err := e.NewWriter(out)
	if err == nil {
		w.footer.Schema, err = like.elements()
	}
	return w, err
}

// Checksum is that of the pages of a chunk.
type Checksum uint64

// CopyRowGroup copies a row group's pages as they are, but for the leaves that have a chunk in fresh.
// It returns a checksum for each leaf.
func (w *Writer) CopyRowGroup(r *Reader, group int, fresh map[int]*Chunk) (sums []Checksum, err error) {
	defer r.survive(&err)
	w.startRowGroup(r.RowsIn(group))
	sums = make([]Checksum, len(r.sources))
	for leaf := range sums {
		if chunk := fresh[leaf]; chunk != nil {
			sums[leaf], err = Checksum(xxh3.Hash(chunk.data)), w.writeChunk(leaf, chunk)
		} else if err = w.recordCopy(r, group, leaf); err == nil {
			sums[leaf], err = r.pages(group, leaf, &w.buffer, w.write)
		}
		if err != nil {
			return nil, err
		}
	}
	return sums, nil
}

// recordCopy describes a chunk that is about to be copied to the end of the file.
func (w *Writer) recordCopy(r *Reader, group, leaf int) error {
	s := &r.sources[leaf]
	chunk := &r.footer.RowGroups[group].Columns[leaf]
	meta := chunk.MetaData
	start := chunkStart(&meta)
	shift := w.size - start
	if meta.DictionaryPageOffset == start {
		meta.DictionaryPageOffset += shift
	} else {
		meta.DictionaryPageOffset = 0
	}
	meta.DataPageOffset = max(meta.DataPageOffset, start) + shift
	meta.IndexPageOffset = 0
	meta.BloomFilterOffset = 0
	meta.BloomFilterLength = 0

	offsets, err := r.offsetIndex(chunk, shift)
	if err != nil {
		return err
	}
	var columnIndex []byte
	stats := r.stated(group, s)
	if r.trusted(s) && (!stats.Min.Null || stats.Nulls == meta.NumValues) {
		if offsets != nil {
			columnIndex, err = r.span(chunk.ColumnIndexOffset, chunk.ColumnIndexLength)
		}
	} else {
		var v *column.Vector
		v, err = r.Read(group, leaf)
		if err == nil {
			stats = v.Stats()
			as := writtenLeaf{physical: meta.Type, width: int(s.from.element.TypeLength.V), t: s.leaf.Type}
			if meta.Type != format.FixedLenByteArray {
				as.width = 0
			}
			meta.Statistics = as.statistics(stats)
		}
	}
	stats.Min.Bytes, stats.Max.Bytes = bytes.Clone(stats.Min.Bytes), bytes.Clone(stats.Max.Bytes)
	w.record(s.leaf, meta, stats, columnIndex, offsets)
	return err
}

// trusted reports whether the bounds that the file states of a leaf can stand under Lakecomb's name.
// Other writers have had their own order of decimals and strings, and most leave NaN out of bounds.
func (r *Reader) trusted(s *source) bool {
	return r.footer.CreatedBy == createdBy ||
		strings.HasPrefix(r.footer.CreatedBy, "parquet-mr version ") && len(r.footer.ColumnOrders) > 0 && !s.leaf.Type.Float()
}

func (f *File) span(offset int64, length int32) ([]byte, error) {
	if offset == 0 || length == 0 {
		return nil, nil
	}
	if offset < 0 || length < 0 || int64(length) > f.Size()-offset {
		return nil, f.damaged("a page index lies outside the file")
	}
	data := make([]byte, length)
	_, err := f.file.ReadAt(data, offset)
	return data, err
}

// offsetIndex returns a chunk's index of pages, if it has one, with each page moved by shift.
func (f *File) offsetIndex(chunk *format.ColumnChunk, shift int64) (*format.OffsetIndex, error) {
	data, err := f.span(chunk.OffsetIndexOffset, chunk.OffsetIndexLength)
	if data == nil || err != nil {
		return nil, err
	}
	index := new(format.OffsetIndex)
	if _, err := decodeThrift(data, index); err != nil {
		return nil, f.damaged("a page index: %w", err)
	}
	start := chunkStart(&chunk.MetaData)
	for i, page := range index.PageLocations {
		if page.Offset < start || page.Offset+int64(page.CompressedPageSize) > start+chunk.MetaData.TotalCompressedSize {
			return nil, f.damaged("a page index points outside its column")
		}
		index.PageLocations[i].Offset += shift
	}
	return index, nil
}

// pages hands the stored bytes of a chunk to use, a piece at a time.
func (f *File) pages(group, leaf int, buffer *[]byte, use func([]byte) error) (Checksum, error) {
	const piece = 4 << 20
	meta := &f.footer.RowGroups[group].Columns[leaf].MetaData
	hash := xxh3.New()
	end := chunkStart(meta) + meta.TotalCompressedSize
	for at := chunkStart(meta); at < end; at += piece {
		*buffer = column.Resize(*buffer, int(min(piece, end-at)))
		if _, err := f.file.ReadAt(*buffer, at); err != nil {
			return 0, err
		}
		_, _ = hash.Write(*buffer) // a hash takes anything
		if err := use(*buffer); err != nil {
			return 0, err
		}
	}
	return Checksum(hash.Sum64()), nil
}

// Checksums reads a row group where the footer says that it is, and returns a checksum for each leaf.
// It fails if a page index does not lead into its chunk.
func (f *File) Checksums(group int, buffer *[]byte) (sums []Checksum, err error) {
	defer f.survive(&err)
	chunks := f.footer.RowGroups[group].Columns
	sums = make([]Checksum, len(chunks))
	for leaf := 0; leaf < len(sums) && err == nil; leaf++ {
		_, err = f.offsetIndex(&chunks[leaf], 0)
		if err == nil {
			sums[leaf], err = f.pages(group, leaf, buffer, func([]byte) error { return nil })
		}
	}
	return sums, err
}
