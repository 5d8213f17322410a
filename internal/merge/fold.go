package merge

import (
	"context"
	"fmt"
	"slices"

	"lakecomb/internal/column"
	"lakecomb/internal/table"
)

// resultColumn is one column of a window's results.
type resultColumn struct {
	// vectors have the window's rows, and after them the values that no row has.
	vectors []*column.Vector
	// rows has a position in them for each result.
	rows []uint32
}

// foldColumns returns every column of the results but their kind.
func (m *Merger) foldColumns(ctx context.Context, batch *column.Batch, plan *outcomes) ([]resultColumn, error) {
	results := make([]resultColumn, m.Rules.KindColumn())
	for i := range results {
		results[i] = resultColumn{batch.Leaves(i), plan.rows}
	}
	if len(plan.folded) == 0 {
		return results, nil
	}
	retractions := slices.ContainsFunc(plan.recordKinds, func(kind int64) bool { return table.RecordKind(kind).Retracts() })
	return results, m.Pool.Each(ctx, len(m.Rules.Columns()), func(i int) error {
		if !retractions && plan.lanes.laneOf(i) == 0 && takesLast(m.Rules.Functions[i].Name, results[i].vectors[0]) {
			return nil
		}
		field := m.Rules.Schema[i]
		f := columnFold{field: field, function: m.Rules.Functions[i], plan: plan, steps: plan.lanes.steps[plan.lanes.laneOf(i)]}
		f.vectors = results[i].vectors
		f.rows = slices.Clone(plan.rows)
		f.made = column.NewCellWriter(field, i)
		if err := f.run(); err != nil {
			return fmt.Errorf("column %q cannot be merged: %w", field.Name, err)
		}
		results[i] = f.resultColumn
		return nil
	})
}

// columnFold folds one column.
type columnFold struct {
	resultColumn
	field    table.Field
	function table.Function
	plan     *outcomes
	steps    []step
	// made has the values that no row has.
	made *column.CellWriter
}

// run picks rows where the function only chooses among values, and else makes new ones.
func (f *columnFold) run() (err error) {
	if choose, chooses := chooser(f.function.Name, f.vectors[0]); chooses {
		err = follow(f, choose, f.rowOrNone, none, f.keepRow)
	} else if calculate, calculates := calculator(f.function.Name, f.field.Type); calculates {
		v := f.vectors[0]
		load := func(row uint32) operand { return operand{v.Words.At(int(row)), v.IsNull(int(row))} }
		keep := func(o operand) (uint32, error) {
			return f.keepCell(column.Cell{Value: table.Value{Int: o.word, Null: o.null}})
		}
		err = follow(f, calculate, load, operand{null: true}, keep)
	} else {
		cells := column.NewCellReader(f.vectors)
		load := func(row uint32) column.Cell { return cells.At(int(row)) }
		err = follow(f, combiner(f.function, f.field.Type), load, column.NullCell(), f.keepCell)
	}
	if err != nil || f.made.Rows() == 0 {
		return err
	}
	f.vectors = slices.Clone(f.vectors)
	for i, made := range f.made.Finish() {
		if f.vectors[i], err = column.Concat(made.Leaf, []*column.Vector{f.vectors[i], made}); err != nil {
			return err
		}
	}
	return nil
}

func (f *columnFold) rowOrNone(row uint32) uint32 {
	if f.vectors[0].ColumnIsNull(int(row)) {
		return none
	}
	return row
}

func (f *columnFold) keepRow(row uint32) (uint32, error) {
	switch {
	case row != none:
		return row, nil
	case f.made.Rows() > 0: // one null serves all
		return uint32(f.vectors[0].Rows()), nil
	}
	return f.keepCell(column.NullCell())
}

func (f *columnFold) keepCell(cell column.Cell) (uint32, error) {
	row := f.vectors[0].Rows() + f.made.Rows()
	return uint32(row), f.made.Append(cell)
}

// function folds values that are held as a T.
type function[T any] struct {
	add func(sum, value T) (T, error)
	// retract is nil if the function cannot take a value out.
	retract func(sum, value T) (T, error)
	// reset, if set, is called between keys.
	reset func()
}

// follow takes the steps of a column's lane, and keeps each key's value.
func follow[T any](f *columnFold, fn function[T], load func(row uint32) T, null T, keep func(T) (uint32, error)) (err error) {
	actions := actionsOf(f, fn, null)
	sum := null
	folded := f.plan.folded
	for _, s := range f.steps {
		if s.action == finish {
			f.rows[folded[0]], err = keep(sum)
			folded, sum = folded[1:], null
			if fn.reset != nil {
				fn.reset()
			}
		} else {
			sum, err = actions[s.action](sum, load(s.row))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// actionsOf returns what each action does to a column.
func actionsOf[T any](f *columnFold, fn function[T], null T) (actions [finish]func(sum, value T) (T, error)) {
	keepSum := func(sum, _ T) (T, error) { return sum, nil }
	actions[take] = fn.add
	actions[takeOlder] = func(sum, value T) (T, error) { return fn.add(value, sum) }
	actions[restart] = func(_, value T) (T, error) { return value, nil }
	actions[retract] = fn.retract
	switch {
	case f.function.IgnoreRetract:
		actions[retract] = keepSum
	case f.function.Name == table.Collect: // Paimon puts an older value last, unless retractions are ignored
		actions[takeOlder] = fn.add
	case fn.retract == nil:
		actions[retract] = func(T, T) (T, error) {
			return null, table.Redirectf("%s cannot take back a value, and the table's own compaction fails on that too; "+
				"set fields.%s.ignore-retract=true", f.function.Name, f.field.Name)
		}
	}
	actions[retractOlder] = actions[retract]
	if f.function.Name == table.NoFunction || f.function.Name == table.GroupOrder {
		actions[takeOlder], actions[retractOlder] = keepSum, keepSum
	}
	return actions
}
