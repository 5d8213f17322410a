// Package datafile reads and writes data files from start to end, whatever their kind. Each kind has a package
// beneath this one, and a file here that adapts it. It must not know any table format.
package datafile

import (
	"context"
	"fmt"
	"io"
	"path"
	"strings"

	"lakecomb/internal/column"
	"lakecomb/internal/storage"
	"lakecomb/internal/table"
	"lakecomb/internal/work"
)

// Input is a file to read, as rows of a schema that need not be the one it was written with.
type Input struct {
	Path string
	// Size and Rows are what the table says of it. A file that differs is an error.
	Size, Rows int64
	// Written names the file's columns, and is matched with Wanted by field ID.
	Written, Wanted table.Schema
	// Constants has the wanted columns that are not read from the file.
	Constants map[int]table.Value
	// BatchBytes is about the most memory that a batch takes, with RowBytes more for each row.
	BatchBytes, RowBytes int64
}

// Batch is some consecutive rows of a file.
type Batch struct {
	*column.Batch
	// Footprint estimates its memory.
	Footprint int64
	// Stated returns the bounds by which readers may skip these rows and those stored with them.
	Stated func(column int) table.Stats
}

// Reader reads one file. It serves one thread, and uses the pool's.
type Reader interface {
	// Next returns at least one row, or nil after the last.
	Next(ctx context.Context) (*Batch, error)
	Close()
}

// Open fails if the file is not as the table says, or if some value could not be carried over exactly.
func Open(ctx context.Context, store storage.Store, pool *work.Pool, input Input) (Reader, error) {
	switch kind := strings.TrimPrefix(path.Ext(input.Path), "."); kind {
	case "parquet":
		return openParquet(ctx, store, pool, input)
	case "avro":
		return openAvro(ctx, store, pool, input)
	default:
		return nil, table.Unsupportedf("%s: %s data files are not supported", input.Path, strings.ToUpper(kind))
	}
}

func (in Input) check(size, rows int64) error {
	if size != in.Size || rows != in.Rows {
		return fmt.Errorf("%s: the file has %d bytes and %d rows, but should have %d bytes and %d rows",
			in.Path, size, rows, in.Size, in.Rows)
	}
	return nil
}

// Encoder encodes rows of one schema. It is safe for concurrent use.
type Encoder interface {
	// Encode makes what readers take as one unit, such as a row group.
	Encode(ctx context.Context, pool *work.Pool, rows column.Selection) (Block, error)
	NewWriter(out io.Writer) (Writer, error)
}

// Block is some encoded rows. It may go into any file of its encoder.
type Block interface {
	Size() int64
}

// Writer fills one file.
type Writer interface {
	Write(Block) error
	// Size returns the number of bytes written so far.
	Size() int64
	// Finish describes the file but for its path.
	Finish() (table.NewFile, error)
}

// NewEncoder fails if it cannot write the schema with the encoding.
func NewEncoder(schema table.Schema, encoding table.Encoding) (Encoder, error) {
	if encoding.Format == "avro" {
		return newAvroEncoder(schema, encoding)
	}
	return newParquetEncoder(schema, encoding)
}
