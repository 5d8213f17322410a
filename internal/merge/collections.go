package merge

import (
	"errors"
	"slices"
	"unicode/utf16"

	"lakecomb/internal/column"
	"lakecomb/internal/table"
)

// Java leaves the items of these functions in the order of a hash table. Here they stay in the order in which
// their keys first came.

// keyedItems is items by key, in that order.
type keyedItems struct {
	items  []column.Cell
	places map[string]int
}

func (k *keyedItems) get(key string) (column.Cell, bool) {
	if place, found := k.places[key]; found {
		return k.items[place], true
	}
	return column.Cell{}, false
}

func (k *keyedItems) put(key string, item column.Cell) {
	if place, found := k.places[key]; found {
		k.items[place] = item
		return
	}
	if k.places == nil {
		k.places = map[string]int{}
	}
	k.places[key] = len(k.items)
	k.items = append(k.items, item)
}

func (k *keyedItems) remove(key string) { delete(k.places, key) }

func (k *keyedItems) cell() (cell column.Cell) {
	kept := make([]bool, len(k.items))
	for _, place := range k.places {
		kept[place] = true
	}
	for place, item := range k.items {
		if kept[place] {
			cell.Items = append(cell.Items, item)
		}
	}
	return cell
}

// fromValue takes a value out of another, and nothing out of nothing.
func fromValue(takeOut combination) combination {
	return func(sum, value column.Cell) (column.Cell, error) {
		if sum.Null || value.Null {
			return sum, nil
		}
		return takeOut(sum, value)
	}
}

func collect(f table.Function, element table.Type) function[column.Cell] {
	add := func(sum, value column.Cell) (column.Cell, error) {
		if sum.Null && value.Null {
			return sum, nil
		}
		all := column.Cell{Items: slices.Concat(sum.Items, value.Items)}
		if !f.Distinct {
			return all, nil
		}
		var distinct keyedItems
		for _, item := range all.Items {
			distinct.put(item.Identity(element), item)
		}
		return distinct.cell(), nil
	}
	retract := fromValue(func(sum, value column.Cell) (left column.Cell, _ error) {
		owed := map[string]int{}
		for _, item := range value.Items {
			owed[item.Identity(element)]++
		}
		for _, item := range sum.Items {
			if identity := item.Identity(element); owed[identity] > 0 {
				owed[identity]--
			} else {
				left.Items = append(left.Items, item)
			}
		}
		return left, nil
	})
	return function[column.Cell]{add: add, retract: retract}
}

func entriesOf(key table.Type, maps ...column.Cell) *keyedItems {
	entries := new(keyedItems)
	for _, m := range maps {
		for _, entry := range m.Items {
			entries.put(entry.Items[0].Identity(key), entry)
		}
	}
	return entries
}

func mergeMap(key table.Type) function[column.Cell] {
	return function[column.Cell]{
		add: unlessNull(func(sum, value column.Cell) (column.Cell, error) { return entriesOf(key, sum, value).cell(), nil }),
		retract: fromValue(func(sum, value column.Cell) (column.Cell, error) {
			entries := entriesOf(key, sum)
			for _, entry := range value.Items {
				entries.remove(entry.Items[0].Identity(key))
			}
			return entries.cell(), nil
		}),
	}
}

// mergeMapByTime keeps the value with the later time, which is a string. A null value removes its key.
func mergeMapByTime(key table.Type, timeField int) combination {
	// Java compares strings by their UTF-16 units.
	timeOf := func(row column.Cell) []uint16 { return utf16.Encode([]rune(string(row.Items[timeField].Bytes))) }
	hasTime := func(row column.Cell) bool { return !row.Null && !row.Items[timeField].Null }
	return func(sum, value column.Cell) (column.Cell, error) {
		entries := entriesOf(key, sum)
		for _, entry := range value.Items {
			identity, row := entry.Items[0].Identity(key), entry.Items[1]
			old, found := entries.get(identity)
			switch {
			case row.Null:
				entries.remove(identity)
			case !hasTime(row):
			case !found || !hasTime(old.Items[1]) || slices.Compare(timeOf(row), timeOf(old.Items[1])) > 0:
				entries.put(identity, entry)
			}
		}
		return entries.cell(), nil
	}
}

// nested merges lists of rows, as if each were a small table.
type nested struct {
	table.Function
	row table.Type
}

func (n nested) function() function[column.Cell] {
	switch {
	case n.Name == table.NestedPartialUpdate:
		return function[column.Cell]{add: n.update}
	case len(n.NestedKey) == 0:
		return function[column.Cell]{add: n.appendRows, retract: fromValue(n.removeEqual)}
	}
	return function[column.Cell]{add: n.update, retract: fromValue(n.removeByKey)}
}

func rowsOf(list column.Cell) []column.Cell {
	return slices.DeleteFunc(slices.Clone(list.Items), func(row column.Cell) bool { return row.Null })
}

func (n nested) appendRows(sum, value column.Cell) (column.Cell, error) {
	if value.Null || !sum.Null && len(sum.Items) >= n.Limit {
		return sum, nil
	}
	more := rowsOf(value)
	return column.Cell{Items: append(rowsOf(sum), more[:min(len(more), n.Limit-len(sum.Items))]...)}, nil
}

func (n nested) removeEqual(sum, value column.Cell) (column.Cell, error) {
	gone := map[string]bool{}
	for _, row := range value.Items {
		gone[row.Identity(n.row)] = true
	}
	return column.Cell{
		Items: slices.DeleteFunc(rowsOf(sum), func(row column.Cell) bool { return gone[row.Identity(n.row)] }),
	}, nil
}

var errNullNestedKey = errors.New("a nested row has a null in its key, which nested-key-null-strategy refuses")

// eachByKey visits the rows of a list that count.
func (n nested) eachByKey(list column.Cell, visit func(key string, row column.Cell)) error {
	for _, row := range rowsOf(list) {
		var key string
		hasNull := false
		for _, field := range n.NestedKey {
			key += row.Items[field].Identity(n.row.Fields[field].Type)
			hasNull = hasNull || row.Items[field].Null
		}
		if hasNull && n.NullKeys == table.RefuseNullKeys {
			return errNullNestedKey
		}
		if !hasNull || n.NullKeys == table.MergeNullKeys {
			visit(key, row)
		}
	}
	return nil
}

func (n nested) update(sum, value column.Cell) (column.Cell, error) {
	if value.Null {
		return sum, nil
	}
	var rows keyedItems
	for i, list := range []column.Cell{sum, value} {
		err := n.eachByKey(list, func(key string, row column.Cell) {
			if old, found := rows.get(key); found {
				rows.put(key, n.updated(old, row))
			} else if i == 0 || len(rows.items) < n.Limit {
				rows.put(key, row)
			}
		})
		if err != nil {
			return sum, err
		}
	}
	return rows.cell(), nil
}

// updated returns what two rows of one key come to.
func (n nested) updated(old, row column.Cell) column.Cell {
	if n.Name == table.NestedPartialUpdate {
		fields := slices.Clone(old.Items)
		for i, field := range row.Items {
			if !field.Null {
				fields[i] = field
			}
		}
		return column.Cell{Items: fields}
	}
	for _, field := range n.NestedOrder {
		if order := compareScalars(n.row.Fields[field].Type, row.Items[field].Value, old.Items[field].Value); order < 0 {
			return old
		} else if order > 0 {
			break
		}
	}
	return row
}

func (n nested) removeByKey(sum, value column.Cell) (column.Cell, error) {
	var rows keyedItems
	if err := n.eachByKey(sum, rows.put); err != nil {
		return sum, err
	}
	err := n.eachByKey(value, func(key string, _ column.Cell) { rows.remove(key) })
	return rows.cell(), err
}
