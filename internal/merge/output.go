package merge

import (
	"slices"

	"lakecomb/internal/column"
	"lakecomb/internal/table"
)

// pick is a row of the output: a result, or one of the window's records as it came.
type pick struct {
	index    uint32
	isResult bool
	kind     table.RecordKind
}

// records returns the results that go into the new files.
func (m *Merger) records(results []resultColumn, plan *outcomes) column.Selection {
	if m.Pass.KeepInputs {
		return column.Selection{}
	}
	picks := make([]pick, 0, len(plan.kinds))
	for i, kind := range plan.kinds {
		if !m.Pass.DropDeletes || !kind.Retracts() {
			picks = append(picks, pick{uint32(i), true, kind})
		}
	}
	return m.selection(results, picks)
}

// changelog returns what streaming readers are owed.
func (m *Merger) changelog(results []resultColumn, plan *outcomes, keys *keyGroups) column.Selection {
	var picks []pick
	if m.Pass.Changelog == table.AllInputs {
		for _, row := range keys.rows {
			picks = append(picks, pick{row, false, plan.kindOf(row)})
		}
		return m.selection(results, picks)
	}
	differs := m.differ(results)
	for i, changed := range plan.changed {
		result, before := uint32(i), plan.before[i]
		existed := before != none && !plan.kindOf(before).Retracts()
		exists := !plan.kinds[i].Retracts()
		switch {
		case !changed:
		case m.Rules.Engine == table.KeepFirst:
			picks = append(picks, pick{result, true, plan.kinds[i]})
		case exists && !existed:
			picks = append(picks, pick{result, true, table.Insert})
		case existed && !exists:
			picks = append(picks, pick{before, false, table.Delete})
		case existed && differs(before, result):
			picks = append(picks, pick{before, false, table.UpdateBefore}, pick{result, true, table.UpdateAfter})
		}
	}
	return m.selection(results, picks)
}

// differ returns whether an update from a row to a result belongs in the changelog.
func (m *Merger) differ(results []resultColumn) func(before, result uint32) bool {
	readers := make([]*column.CellReader, len(results))
	for _, c := range m.Rules.ChangeColumns {
		readers[c] = column.NewCellReader(results[c].vectors)
	}
	return func(before, result uint32) bool {
		return len(m.Rules.ChangeColumns) == 0 || slices.ContainsFunc(m.Rules.ChangeColumns, func(c int) bool {
			t, after := m.Rules.Schema[c].Type, results[c].rows[result]
			return after != before && readers[c].At(int(before)).Identity(t) != readers[c].At(int(after)).Identity(t)
		})
	}
}

func (m *Merger) selection(results []resultColumn, picks []pick) (s column.Selection) {
	if len(picks) == 0 {
		return s
	}
	// Columns that were not folded share their rows.
	shared := map[*uint32][]uint32{}
	for _, result := range results {
		rows := shared[&result.rows[0]]
		if rows == nil {
			rows = make([]uint32, len(picks))
			for i, p := range picks {
				rows[i] = p.index
				if p.isResult {
					rows[i] = result.rows[p.index]
				}
			}
			shared[&result.rows[0]] = rows
		}
		for _, v := range result.vectors {
			s.Vectors = append(s.Vectors, v)
			s.Rows = append(s.Rows, rows)
		}
	}
	kinds := make([]uint32, len(picks))
	for i, p := range picks {
		kinds[i] = uint32(p.kind)
	}
	s.Vectors = append(s.Vectors, m.kindVector())
	s.Rows = append(s.Rows, kinds)
	return s
}

// kindVector has each kind in the row of its number.
func (m *Merger) kindVector() *column.Vector {
	position := m.Rules.KindColumn()
	leaf := column.Leaves(m.Rules.Schema[position:])[0]
	leaf.Column = position
	return column.FromValues(leaf, []table.Value{{Int: 0}, {Int: 1}, {Int: 2}, {Int: 3}})
}
