package datafile

import (
	"context"
	"iter"

	"lakecomb/internal/column"
	"lakecomb/internal/table"
)

// LogSource is a table, or a view of one, that can read the logs of its data files.
type LogSource interface {
	// OpenLogs reads what the logs say of themselves. It refuses those whose records it could not give exactly.
	OpenLogs(ctx context.Context, file table.DataFile) (LogReader, error)
}

// LogReader reads the records of one data file's logs. It holds no resources.
type LogReader interface {
	Shape() LogShape
	// Pieces goes through the records in the order in which they apply, about so many bytes of memory at a time.
	Pieces(ctx context.Context, limit int64) iter.Seq2[LogPiece, error]
}

// LogPiece decodes some records that have been read. Any number may be at work at once.
type LogPiece func() (*Records, error)

// LogShape is what is known of some logs before their records are read.
type LogShape struct {
	table.UpdateRules
	// Records and Footprint estimate their number, and the memory that all their vectors take.
	Records, Footprint int64
	// SomeColumns is set if any record has that effect.
	SomeColumns bool
	// Positional is set if each record says at which position the data file has its row. That tells apart the
	// rows of a key that the file repeats. Otherwise a record meets the first of them.
	Positional bool
}

// Records are some consecutive records of a log, or rows of the data file beneath it.
type Records struct {
	Rows int
	// Vectors has one for each leaf of the table's schema, or nil where the records lack the column.
	// They have at least the key and, unless all are unordered, the ordering values.
	Vectors []*column.Vector
	// Effects is nil for a data file's rows, and Positions unless the logs are positional.
	Effects   []table.Effect
	Positions []uint32
	// Footprint estimates their memory.
	Footprint int64
}
