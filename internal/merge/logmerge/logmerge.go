// Package logmerge applies the records of logs to the rows of a data file. Neither is sorted, so it keeps each
// key's winner among the records in a hash table, and passes the rows by that:
//
//	rows     a1  b1  c1  d1              a record replaces its row in place, unless the row is newer
//	records  c2  e2  -a  c3  b0   --->   b1  c3  d1  e2
//
// It knows the effects of records, but no table format.
package logmerge

import (
	"context"

	"lakecomb/internal/column"
	"lakecomb/internal/datafile"
	"lakecomb/internal/work"
)

// Stream hands on some records or rows, in their order.
type Stream func(ctx context.Context, visit func(*datafile.Records) error) error

// Merger merges one data file with its logs.
type Merger struct {
	Shape  datafile.LogShape
	Leaves []column.Leaf
	Pool   *work.Pool
	// Memory is for the records that are held at once, and BatchBytes for each batch of rows.
	Memory, BatchBytes int64
	// TempDir takes what does not fit. It is empty for the system's.
	TempDir string
	// Emit takes the rows, with an estimate of their memory. They keep the data file's order if the logs fit in memory.
	Emit func(rows *column.Batch, footprint int64) error
}

// recordBytes is what a record takes beside its vectors: mostly its place in the hash table.
const recordBytes = 96

// Need returns the memory in which logs are merged without temporary files.
func Need(shape datafile.LogShape) int64 { return shape.Footprint + recordBytes*shape.Records }

// Run reads all the logs, and then the data file.
func (m *Merger) Run(ctx context.Context, logs, base Stream) error {
	return m.merge(ctx, logs, base, Need(m.Shape), 0)
}

func (m *Merger) merge(ctx context.Context, logs, base Stream, need int64, depth int) error {
	if need > m.Memory && depth < maxDepth {
		return m.mergeInParts(ctx, logs, base, need, depth)
	}
	held, err := m.load(ctx, logs)
	if err != nil {
		return err
	}
	var best *winners
	err = m.Pool.Each(ctx, 1, func(int) (err error) {
		best, err = fold(held, m.Shape)
		return err
	})
	if err != nil {
		return err
	}
	err = base(ctx, func(rows *datafile.Records) error {
		var chosen selection
		err := m.Pool.Each(ctx, 1, func(int) (err error) {
			chosen, err = best.meet(rows)
			return err
		})
		if err != nil {
			return err
		}
		return m.emit(ctx, best, rows, chosen)
	})
	if err != nil {
		return err
	}
	return m.emitNewKeys(ctx, best)
}
