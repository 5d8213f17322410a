package check

import (
	"slices"
	"strings"
	"unicode/utf16"

	"lakecomb/internal/column"
	"lakecomb/internal/table"
)

// orderedSet has items by name, in the order in which the names came.
type orderedSet struct {
	byName map[string]*setItem
	order  []*setItem
}

type setItem struct {
	column.Cell
	dropped bool
}

func (s *orderedSet) find(name string) *setItem { return s.byName[name] }

func (s *orderedSet) set(name string, cell column.Cell) {
	if s.byName == nil {
		s.byName = map[string]*setItem{}
	}
	if s.byName[name] == nil {
		s.byName[name] = new(setItem)
		s.order = append(s.order, s.byName[name])
	}
	s.byName[name].Cell = cell
}

func (s *orderedSet) drop(name string) {
	if item := s.byName[name]; item != nil {
		item.dropped = true
		delete(s.byName, name)
	}
}

func (s *orderedSet) list() (list column.Cell) {
	for _, item := range s.order {
		if !item.dropped {
			list.Items = append(list.Items, item.Cell)
		}
	}
	return list
}

// nameOf returns what tells an item of the function's list or map from the others, or false if it does not count.
func (f *function) nameOf(item column.Cell) (string, bool) {
	inner := f.t.Fields[0].Type
	switch {
	case f.t.Kind == table.Map:
		return item.Items[0].Identity(inner), true
	case f.Name == table.Collect:
		return item.Identity(inner), true
	case item.Null || len(f.NestedKey) == 0:
		return item.Identity(inner), !item.Null
	}
	var name strings.Builder
	for _, field := range f.NestedKey {
		if item.Items[field].Null && f.NullKeys != table.MergeNullKeys {
			return "", false
		}
		name.WriteString(item.Items[field].Identity(inner.Fields[field].Type))
	}
	return name.String(), true
}

func (f *function) setOf(items []column.Cell) *orderedSet {
	set := new(orderedSet)
	for _, item := range items {
		if name, counts := f.nameOf(item); counts {
			set.set(name, item)
		}
	}
	return set
}

func (f *function) collect(sum, value column.Cell) column.Cell {
	all := column.Cell{Items: slices.Concat(sum.Items, value.Items)}
	if f.Distinct {
		all = f.setOf(all.Items).list()
	}
	all.Null = sum.Null && value.Null
	return all
}

func (f *function) mergeMaps(sum, value column.Cell) column.Cell {
	if f.Name == table.MergeMap {
		return f.setOf(slices.Concat(sum.Items, value.Items)).list()
	}
	entries := f.setOf(sum.Items)
	for _, entry := range value.Items {
		name, _ := f.nameOf(entry)
		if entry.Items[1].Null {
			entries.drop(name)
			continue
		}
		at, timed := f.timeOf(entry)
		if old := entries.find(name); timed && old != nil {
			oldAt, oldTimed := f.timeOf(old.Cell)
			timed = !oldTimed || slices.Compare(oldAt, at) < 0
		}
		if timed {
			entries.set(name, entry)
		}
	}
	return entries.list()
}

// timeOf returns the time of a map's entry in UTF-16, by which Java compares it.
func (f *function) timeOf(entry column.Cell) ([]uint16, bool) {
	if entry.Items[1].Null {
		return nil, false
	}
	at := entry.Items[1].Items[f.NestedOrder[0]]
	return utf16.Encode([]rune(string(at.Bytes))), !at.Null
}

func (f *function) updateRows(sum, value column.Cell) column.Cell {
	if value.Null {
		return sum
	}
	if len(f.NestedKey) == 0 {
		return f.appendRows(sum, value)
	}
	var rows orderedSet
	for i, row := range slices.Concat(sum.Items, value.Items) {
		name, counts := f.nameOf(row)
		switch old := rows.find(name); {
		case !counts:
		case old != nil:
			old.Cell = f.updateRow(old.Cell, row)
		case i < len(sum.Items) || len(rows.order) < f.Limit:
			rows.set(name, row)
		}
	}
	return rows.list()
}

func (f *function) appendRows(sum, value column.Cell) (rows column.Cell) {
	room := f.Limit - len(sum.Items)
	if room <= 0 && !sum.Null {
		return sum
	}
	for i, row := range slices.Concat(sum.Items, value.Items) {
		isNew := i >= len(sum.Items)
		if row.Null || isNew && room <= 0 {
			continue
		}
		if isNew {
			room--
		}
		rows.Items = append(rows.Items, row)
	}
	return rows
}

func (f *function) updateRow(old, row column.Cell) column.Cell {
	fields := f.t.Fields[0].Type.Fields
	order := 0
	for _, field := range f.NestedOrder {
		if order == 0 {
			order = compare(fields[field].Type, old.Items[field], row.Items[field])
		}
	}
	if order > 0 {
		return old
	}
	updated := column.Cell{Items: slices.Clone(row.Items)}
	for field := range fields {
		if f.Name == table.NestedPartialUpdate && row.Items[field].Null {
			updated.Items[field] = old.Items[field]
		}
	}
	return updated
}

// takeOut retracts one list or map from another.
func (f *function) takeOut(sum, value column.Cell) (left column.Cell) {
	items := sum.Items
	if f.t.Kind == table.Map || len(f.NestedKey) > 0 {
		items = f.setOf(items).list().Items
	}
	unwanted := map[string]int{}
	for _, item := range value.Items {
		if name, counts := f.nameOf(item); counts {
			unwanted[name]++
		}
	}
	for _, item := range items {
		name, counts := f.nameOf(item)
		if counts && unwanted[name] == 0 {
			left.Items = append(left.Items, item)
		} else if f.Name == table.Collect { // each retracted item takes out one
			unwanted[name]--
		}
	}
	return left
}
