package ingest

import (
	"context"
	"fmt"

	"lakecomb/internal/column"
	"lakecomb/internal/compactor"
	"lakecomb/internal/format"
	"lakecomb/internal/locate"
	"lakecomb/internal/table"
)

// KeyedWriter fills a new table with a primary key, as a streaming writer does that leaves compaction to others.
// It takes itself for the only one, and serves the demo and the tests.
type KeyedWriter struct {
	Handle format.Handle
	// next is where the next records go.
	next table.Compaction
}

// Record is a change of one row.
type Record struct {
	Kind table.RecordKind
	Row  []table.Value
}

// CreateKeyed makes a table without partitions, of scalar columns.
func CreateKeyed(ctx context.Context, location, formatName string, definition table.Definition) (*KeyedWriter, error) {
	chosen, err := locate.FormatNamed(formatName)
	if err != nil {
		return nil, err
	}
	store, err := locate.NewFinder().At(ctx, location)
	if err != nil {
		return nil, err
	}
	if err := checkEmpty(ctx, store, location); err != nil {
		return nil, fmt.Errorf("%s: %w", location, err)
	}
	created, err := chosen.Create(store, definition)
	if err != nil {
		return nil, err
	}
	w := &KeyedWriter{Handle: format.Handle{Format: chosen, Store: store}, next: table.Compaction{Buckets: definition.Buckets}}
	if w.next.Slot, err = created.SlotFor(nil); err != nil {
		return nil, err
	}
	tx, err := created.Begin(ctx)
	if err != nil {
		return nil, err
	}
	_, err = tx.Commit(ctx, nil)
	return w, err
}

// Commit adds one sorted run to each bucket that some record falls into, and returns the new version.
func (w *KeyedWriter) Commit(ctx context.Context, records []Record) (string, error) {
	version, err := w.Handle.Read(ctx, "")
	if err != nil {
		return "", err
	}
	tx, err := version.Begin(ctx, table.Work{Job: table.Job{Command: "import"}})
	if err != nil {
		return "", err
	}
	c := compactor.Compactor{
		Source:         compactor.SourceOf(w.Handle, version),
		TargetFileSize: version.Table.Settings().TargetFileSize,
	}
	written, err := c.Append(ctx, tx.(table.RecordDrafter), w.next, batchOf(&c.Records.MergeRules, records))
	if err != nil {
		return "", err
	}
	w.next.FirstSequence += int64(len(records))
	return tx.Commit(ctx, table.Change{written})
}

func batchOf(rules *table.MergeRules, records []Record) *column.Batch {
	batch := &column.Batch{Rows: len(records)}
	for c, leaf := range column.Leaves(rules.Schema) {
		values := make([]table.Value, len(records))
		for i, record := range records {
			if c < len(record.Row) {
				values[i] = record.Row[c]
			} else if c == rules.KindColumn() {
				values[i].Int = int64(record.Kind)
			}
		}
		batch.Vectors = append(batch.Vectors, column.FromValues(leaf, values))
	}
	return batch
}
