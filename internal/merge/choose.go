package merge

import (
	"lakecomb/internal/column"
	"lakecomb/internal/table"
)

// chooser returns a function whose result is always one of its values, which are known by their rows. A null
// is none. The vector is the column's first leaf.
func chooser(name table.FunctionName, v *column.Vector) (fn function[uint32], chooses bool) {
	newer := func(_, value uint32) (uint32, error) { return value, nil }
	switch name {
	case table.KeyValue, table.GroupOrder:
		return function[uint32]{add: newer, retract: newer}, true
	case table.NoFunction, table.LastValue:
		return function[uint32]{add: newer, retract: func(_, _ uint32) (uint32, error) { return none, nil }}, true
	case table.LastNonNull:
		fn = preferring(func(_, _ uint32) bool { return true })
		fn.retract = func(sum, value uint32) (uint32, error) {
			if value == none {
				return sum, nil
			}
			return none, nil
		}
		return fn, true
	case table.FirstValue, table.FirstNonNull:
		return first(name == table.FirstValue), true
	case table.Max, table.BoolOr:
		return preferring(func(sum, value uint32) bool { return compareValues(v, sum, value) < 0 }), true
	case table.Min, table.BoolAnd:
		return preferring(func(sum, value uint32) bool { return compareValues(v, sum, value) >= 0 }), true
	}
	return fn, false
}

// preferring takes a value in place of a null, and in place of another value if it is the better.
func preferring(better func(sum, value uint32) bool) function[uint32] {
	return function[uint32]{add: func(sum, value uint32) (uint32, error) {
		if sum == none || value != none && better(sum, value) {
			return value, nil
		}
		return sum, nil
	}}
}

func first(takesNull bool) function[uint32] {
	chosen := false
	return function[uint32]{
		add: func(sum, value uint32) (uint32, error) {
			if chosen || value == none && !takesNull {
				return sum, nil
			}
			chosen = true
			return value, nil
		},
		reset: func() { chosen = false },
	}
}

// takesLast reports whether a function ends with the last value that it is given, in a column with this first leaf.
func takesLast(name table.FunctionName, v *column.Vector) bool {
	return name == table.KeyValue || name == table.LastValue || name == table.LastNonNull && v.Def == nil
}
