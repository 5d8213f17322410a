package logmerge

import (
	"slices"

	"lakecomb/internal/column"
	"lakecomb/internal/datafile"
	"lakecomb/internal/table"
)

// identity is what a record and its row have in common. The position is zero unless the logs are positional.
type identity struct {
	key      column.Hash
	position uint32
}

// eachIdentity visits the rows of a vector of keys in their order.
func eachIdentity(keys *column.Vector, positions []uint32, visit func(row uint32, id identity) error) error {
	for first, hashes := range column.NewHasher([]*column.Vector{keys}).Blocks(0, keys.Rows()) {
		for i, hash := range hashes {
			id := identity{key: hash}
			if positions != nil {
				id.position = positions[first+i]
			}
			if err := visit(uint32(first+i), id); err != nil {
				return err
			}
		}
	}
	return nil
}

// winners has the one record of each key that the others have lost to.
type winners struct {
	*heldRecords
	shape datafile.LogShape
	byKey map[identity]uint32
	// waiting is by record, and set for a winner that has yet to meet a row.
	waiting []bool
	// beneath has, for a winner with only some columns, the records that may have the others, the preferred first.
	beneath map[uint32][]uint32
}

func fold(held *heldRecords, shape datafile.LogShape) (*winners, error) {
	w := &winners{
		heldRecords: held,
		shape:       shape,
		byKey:       make(map[identity]uint32, len(held.effects)),
		waiting:     make([]bool, len(held.effects)),
		beneath:     map[uint32][]uint32{},
	}
	return w, eachIdentity(held.vectors[shape.Key], held.positions, w.add)
}

func (w *winners) add(record uint32, id identity) error {
	earlier, known := w.byKey[id]
	if !known {
		w.byKey[id] = record
		w.waiting[record] = true
		return nil
	}
	replaces, err := w.replaces(record, earlier)
	if err != nil {
		return err
	}
	winner, loser := earlier, record
	if replaces {
		winner, loser = record, earlier
	}
	w.byKey[id] = winner
	w.waiting[winner] = true
	w.waiting[loser] = false
	if w.effects[winner].Has(table.SomeColumns) && !w.effects[loser].Has(table.Deletes) {
		w.beneath[winner] = slices.Concat(w.beneath[winner], []uint32{loser}, w.beneath[loser])
	}
	delete(w.beneath, loser)
	return nil
}

// replaces reports whether a record wins against an earlier one.
func (w *winners) replaces(record, earlier uint32) (bool, error) {
	now, then := w.effects[record], w.effects[earlier]
	switch {
	case now.Has(table.Redundant) && then.Has(table.Deletes|table.Unordered):
		return false, nil
	case now.Has(table.Unordered) || then.Has(table.Unordered) || then.Has(table.Yields):
		return true, nil
	}
	return w.notOlder(record, func(leaf int) table.Value { return w.value(leaf, earlier) })
}

// notOlder compares a record's ordering values with others.
func (w *winners) notOlder(record uint32, other func(leaf int) table.Value) (bool, error) {
	order := 0
	for _, leaf := range w.shape.OrderBy {
		own, theirs := w.value(leaf, record), other(leaf)
		if own.Null || theirs.Null {
			return false, table.Unsupportedf(
				"the key %s has a version whose ordering column %q is null, and engines differ on which version wins",
				w.keyOf(record), w.vectors[leaf].Path[0].Name)
		}
		if order == 0 {
			order = w.vectors[leaf].Type.CompareAsJava(own, theirs)
		}
	}
	return order >= 0, nil
}

func (w *winners) keyOf(record uint32) string {
	return w.vectors[w.shape.Key].Type.Format(w.value(w.shape.Key, record))
}

// meet lets some rows of the data file meet their keys' winners.
func (w *winners) meet(base *datafile.Records) (selection, error) {
	chosen := selection{rows: make([]uint32, 0, base.Rows)}
	err := eachIdentity(base.Vectors[w.shape.Key], base.Positions, func(row uint32, id identity) error {
		record, updated := w.byKey[id]
		if !updated || !w.waiting[record] {
			chosen.rows = append(chosen.rows, row)
			return nil
		}
		w.waiting[record] = false
		wins, err := w.beatsRow(record, base, int(row))
		switch {
		case !wins:
			chosen.rows = append(chosen.rows, row)
		case !w.effects[record].Has(table.Deletes):
			chosen.replace(row, record)
		}
		return err
	})
	return chosen, err
}

func (w *winners) beatsRow(record uint32, base *datafile.Records, row int) (bool, error) {
	if w.effects[record].Has(table.BeatsBase) {
		return true, nil
	}
	if w.shape.NullBaseLoses &&
		slices.ContainsFunc(w.shape.OrderBy, func(leaf int) bool { return base.Vectors[leaf].IsNull(row) }) {
		return true, nil
	}
	return w.notOlder(record, func(leaf int) table.Value { return base.Vectors[leaf].Value(row) })
}

// source returns where a leaf's vector has the value for a winner, unless only the data file has it.
func (w *winners) source(leaf int, record uint32) (uint32, bool) {
	if row, has := w.rowOf(leaf, record); has {
		return row, true
	}
	for _, loser := range w.beneath[record] {
		if row, has := w.rowOf(leaf, loser); has {
			return row, true
		}
	}
	return 0, false
}
