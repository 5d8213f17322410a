package avro

import (
	"errors"
	"fmt"
	"io"

	"github.com/twmb/avro"

	"lakecomb/internal/column"
	"lakecomb/internal/table"
)

// Reader reads a file from start to end, as rows of a schema that need not be the one it was written with.
type Reader struct {
	name      string
	blocks    *container
	row       decoder
	wanted    table.Schema
	constants map[int]table.Value

	// block has that many rows left.
	block cursor
	left  int64
}

// NewReader reads a file's header. The schema written names the file's columns, and is matched with the schema
// wanted by field ID. The wanted columns in constants are not taken from the file.
func NewReader(name string, file io.ReaderAt, size int64, written, wanted table.Schema, constants map[int]table.Value,
) (*Reader, error) {
	r := &Reader{name: name, wanted: wanted, constants: constants}
	var err error
	if r.blocks, err = openContainer(file, size); err != nil {
		return nil, r.named(err)
	}
	schema, err := avro.Parse(r.blocks.entries[schemaEntry])
	if err != nil {
		return nil, r.named(errors.Join(errMalformed, err))
	}
	root := schema.Root()
	r.row, err = compiler{}.compile(root.ExpandReferences(), structOf(written), structOf(wanted), 0)
	return r, r.named(err)
}

func structOf(fields table.Schema) *table.Type {
	return &table.Type{Kind: table.Struct, Fields: fields}
}

func (r *Reader) named(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, errMalformed):
		return fmt.Errorf("%s: damaged Avro file: %w", r.name, err)
	}
	return fmt.Errorf("%s: %w", r.name, err)
}

// Next returns the next rows, which take about limit bytes with rowBytes more for each, and what they take
// without those. It returns no batch after the last.
func (r *Reader) Next(limit, rowBytes int64) (batch *column.Batch, footprint int64, err error) {
	writers := column.NewCellWriters(r.wanted)
	var rows int64
	for rows == 0 || footprint+rows*rowBytes < limit {
		if err := r.fill(); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, 0, r.named(err)
		}
		start := len(r.block.data)
		if err := r.readRow(writers); err != nil {
			return nil, 0, r.named(err)
		}
		rows++
		footprint += int64(start-len(r.block.data)) + 9*int64(len(writers))
	}
	if rows == 0 {
		return nil, 0, nil
	}
	return r.finish(writers, int(rows)), footprint, nil
}

func (r *Reader) finish(writers []*column.CellWriter, rows int) *column.Batch {
	batch := column.FinishBatch(writers)
	batch.Rows = rows
	for i, v := range batch.Vectors {
		if value, constant := r.constants[v.Column]; constant {
			batch.Vectors[i] = column.Constant(v.Leaf, value, batch.Rows)
		}
	}
	return batch
}

// fill moves on to a block that has a row left.
func (r *Reader) fill() (err error) {
	for r.left == 0 && err == nil {
		if len(r.block.data) > 0 {
			return errMalformed
		}
		r.block.data, r.left, err = r.blocks.next()
	}
	return err
}

func (r *Reader) readRow(writers []*column.CellWriter) error {
	row := r.row(&r.block)
	r.left--
	if r.block.err != nil {
		return r.block.err
	}
	if row.Null {
		return errMalformed
	}
	for i, w := range writers {
		if _, constant := r.constants[i]; constant {
			continue
		}
		if err := w.Append(row.Items[i]); err != nil {
			return err
		}
	}
	return nil
}
