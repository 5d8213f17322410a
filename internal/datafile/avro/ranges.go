package avro

import (
	"errors"
	"io"

	"lakecomb/internal/column"
	"lakecomb/internal/datafile/rowrange"
)

// start is the index of a row range: the offset of its first block.
type start int64

// RowRanges goes through the rest of the file, and cuts it into ranges of whole blocks. Each takes about limit bytes at
// most, with rowBytes more for each row, or is one block. Nothing but the blocks themselves tells their sizes.
func (r *Reader) RowRanges(limit, rowBytes int64) (ranges []rowrange.Range, _ error) {
	leaves := int64(len(column.Leaves(r.wanted)))
	var position int64
	for {
		offset := r.blocks.offset()
		data, rows, err := r.blocks.next()
		if errors.Is(err, io.EOF) {
			return ranges, nil
		}
		if err != nil {
			return nil, r.named(err)
		}
		if rows == 0 {
			continue
		}
		footprint := int64(len(data)) + 9*leaves*rows
		if len(ranges) == 0 || !ranges[len(ranges)-1].Fits(limit-footprint-rowBytes*rows, rowBytes) {
			ranges = append(ranges, rowrange.Range{From: position, Footprint: column.VectorBytes * leaves, Index: start(offset)})
		}
		position += rows
		ranges[len(ranges)-1].To = position
		ranges[len(ranges)-1].Footprint += footprint
	}
}

// Read decodes a row range.
func (r *Reader) Read(rows rowrange.Range) (*column.Batch, error) {
	r.blocks.seek(int64(rows.Index.(start)))
	r.block, r.left = cursor{}, 0
	writers := column.NewCellWriters(r.wanted)
	for range rows.Len() {
		err := cutShort(r.fill())
		if err == nil {
			err = r.readRow(writers)
		}
		if err != nil {
			return nil, r.named(err)
		}
	}
	return r.finish(writers, rows.Len()), nil
}
