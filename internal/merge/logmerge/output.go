package logmerge

import (
	"context"
	"slices"

	"lakecomb/internal/column"
	"lakecomb/internal/datafile"
	"lakecomb/internal/table"
)

// selection is some rows of the result.
type selection struct {
	// rows has each one's place in a batch of the data file, or absent for a new key.
	rows    []uint32
	updates []update
}

// update says that a record takes the place of the row at a position of a selection.
type update struct{ at, record uint32 }

func (s *selection) replace(row, record uint32) {
	s.updates = append(s.updates, update{uint32(len(s.rows)), record})
	s.rows = append(s.rows, row)
}

// emitNewKeys hands on the winners that have met no row.
func (m *Merger) emitNewKeys(ctx context.Context, w *winners) error {
	none := &datafile.Records{}
	perBatch := max(1, int(float64(len(w.effects))*float64(m.BatchBytes)/float64(max(1, w.footprint))))
	var chosen selection
	for record, waiting := range w.waiting {
		if waiting && m.Shape.Positional {
			return table.Unsupportedf("a log places the key %s at the row %d, where the file beneath it does not have that key",
				w.keyOf(uint32(record)), w.positions[record])
		}
		if waiting && !w.effects[record].Has(table.Deletes) {
			chosen.replace(absent, uint32(record))
		}
		if len(chosen.rows) == perBatch {
			if err := m.emit(ctx, w, none, chosen); err != nil {
				return err
			}
			chosen = selection{}
		}
	}
	return m.emit(ctx, w, none, chosen)
}

func (m *Merger) emit(ctx context.Context, w *winners, base *datafile.Records, chosen selection) error {
	if len(chosen.rows) == 0 {
		return nil
	}
	if len(chosen.updates) == 0 && len(chosen.rows) == base.Rows {
		return m.Emit(&column.Batch{Rows: base.Rows, Vectors: base.Vectors}, base.Footprint)
	}
	batch := &column.Batch{Rows: len(chosen.rows), Vectors: make([]*column.Vector, len(m.Leaves))}
	err := m.Pool.Each(ctx, len(m.Leaves), func(leaf int) (err error) {
		batch.Vectors[leaf], err = m.gather(w, base, chosen, leaf)
		return err
	})
	if err != nil {
		return err
	}
	ofBase := float64(base.Footprint) * float64(len(chosen.rows)-len(chosen.updates)) / float64(max(1, base.Rows))
	ofLogs := float64(w.footprint) * float64(len(chosen.updates)) / float64(max(1, len(w.effects)))
	return m.Emit(batch, int64(ofBase+ofLogs))
}

// gather returns one leaf of a selection.
func (m *Merger) gather(w *winners, base *datafile.Records, chosen selection, leaf int) (*column.Vector, error) {
	rows := slices.Clone(chosen.rows)
	fromLogs := make([]uint32, 0, len(chosen.updates))
	for _, u := range chosen.updates {
		row, inLogs := w.source(leaf, u.record)
		if inLogs {
			rows[u.at] = uint32(base.Rows + len(fromLogs))
			fromLogs = append(fromLogs, row)
		} else if rows[u.at] == absent {
			return nil, table.Unsupportedf("a log updates some columns of the key %s, which has no row to give the others",
				w.keyOf(u.record))
		}
	}
	var parts []*column.Vector
	if base.Rows > 0 {
		parts = append(parts, base.Vectors[leaf])
	}
	if len(fromLogs) > 0 {
		parts = append(parts, w.vectors[leaf].Take(fromLogs))
	}
	joined, err := column.Concat(m.Leaves[leaf], parts)
	if err != nil {
		return nil, err
	}
	return joined.Take(rows), nil
}
