package datafile

import (
	"context"
	"io"

	"lakecomb/internal/column"
	"lakecomb/internal/table"
	"lakecomb/internal/work"
)

// Encoder encodes rows of one schema. It is safe for concurrent use.
type Encoder interface {
	// Encode makes what readers take as one unit, such as a row group.
	Encode(ctx context.Context, pool *work.Pool, rows column.Selection) (Block, error)
	NewWriter(out io.Writer) (Writer, error)
	// PageRows returns how many rows of a block readers can skip as one.
	PageRows() int
}

// Block is some encoded rows. It may go into any file of its encoder.
type Block interface {
	Size() int64
}

// Writer fills one file.
type Writer interface {
	Write(Block) error
	// Size and Rows count what was written so far, and Pending estimates the footer of that.
	Size() int64
	Rows() int64
	Pending() int64
	// AddEntries puts keys and values into the footer, if the file has one.
	AddEntries(map[string]string)
	// Finish describes the file but for its path.
	Finish() (table.NewFile, error)
}

// NewEncoder fails if it cannot write the schema with the encoding.
func NewEncoder(schema table.Schema, encoding table.Encoding) (Encoder, error) {
	switch encoding.Format {
	case Avro:
		return newAvroEncoder(schema, encoding)
	case ORC:
		return newORCEncoder(schema, encoding)
	case Parquet, "":
		return newParquetEncoder(schema, encoding)
	}
	return nil, CheckKind(encoding.Format)
}

// CheckEncoding refuses a kind of file or a compression that cannot be written.
func CheckEncoding(encoding table.Encoding) error {
	_, err := NewEncoder(table.Schema{{Name: "any"}}, encoding)
	return err
}

// chunks is a block of a kind that stores its leaves apart.
type chunks[Chunk Block] []Chunk

func (c chunks[Chunk]) Size() (size int64) {
	for _, chunk := range c {
		size += chunk.Size()
	}
	return size
}

// encodeLeaves encodes the leaves of some rows side by side.
func encodeLeaves[Chunk Block](ctx context.Context, pool *work.Pool, rows column.Selection,
	encode func(int, *column.Vector, []uint32) (Chunk, error),
) (Block, error) {
	encoded := make(chunks[Chunk], len(rows.Vectors))
	rowBytes := func(leaf int) int64 { return rows.Vectors[leaf].RowBytes() }
	return encoded, pool.LargestFirst(ctx, len(encoded), rowBytes, func(leaf int) (err error) {
		encoded[leaf], err = encode(leaf, rows.Vectors[leaf], rows.Rows[leaf])
		return err
	})
}
