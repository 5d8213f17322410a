package merge

import (
	"bytes"
	"slices"

	"lakecomb/internal/bitmap"
	"lakecomb/internal/column"
	"lakecomb/internal/table"
	"lakecomb/internal/text"
)

// combination makes one cell of two.
type combination = func(sum, value column.Cell) (column.Cell, error)

// combiner returns a function that makes new values of any type.
func combiner(f table.Function, t table.Type) function[column.Cell] {
	switch f.Name {
	case table.Sum, table.Product:
		return decimalArithmetic(f.Name, t)
	case table.ListAgg:
		return function[column.Cell]{add: listAgg(f)}
	case table.Bitmap32:
		return function[column.Cell]{add: unlessNull(unite32)}
	case table.Bitmap64:
		return function[column.Cell]{add: unlessNull(unite64)}
	case table.Collect:
		return collect(f, t.Fields[0].Type)
	case table.MergeMap:
		return mergeMap(t.Fields[0].Type)
	case table.MergeMapByTime:
		return function[column.Cell]{add: unlessNull(mergeMapByTime(t.Fields[0].Type, f.NestedOrder[0]))}
	}
	return nested{f, t.Fields[0].Type}.function()
}

// unlessNull combines two values, and else takes the one that there is.
func unlessNull(combine combination) combination {
	return func(sum, value column.Cell) (column.Cell, error) {
		if sum.Null {
			return value, nil
		}
		if value.Null {
			return sum, nil
		}
		return combine(sum, value)
	}
}

func bytesCell(b []byte) column.Cell { return column.Cell{Value: table.Value{Bytes: b}} }

// listAgg passes over blank strings.
func listAgg(f table.Function) combination {
	delimiter := []byte(f.Delimiter)
	return func(sum, value column.Cell) (column.Cell, error) {
		switch {
		case text.IsBlank(value.Bytes):
			return sum, nil
		case text.IsBlank(sum.Bytes):
			return value, nil
		case !f.Distinct:
			return bytesCell(slices.Concat(sum.Bytes, delimiter, value.Bytes)), nil
		}
		seen := map[string]bool{}
		for word := range bytes.SplitSeq(sum.Bytes, delimiter) {
			seen[string(word)] = true
		}
		joined := slices.Clone(sum.Bytes)
		for word := range bytes.SplitSeq(value.Bytes, delimiter) {
			if !seen[string(word)] && !text.IsBlank(word) {
				seen[string(word)] = true
				joined = append(append(joined, delimiter...), word...)
			}
		}
		return bytesCell(joined), nil
	}
}

func unite32(sum, value column.Cell) (column.Cell, error) {
	united, err := bitmap.Decode32(sum.Bytes)
	if err != nil {
		return sum, err
	}
	more, err := bitmap.Decode32(value.Bytes)
	if err != nil {
		return sum, err
	}
	united.Or(more)
	stored, err := bitmap.Encode32(united)
	return bytesCell(stored), err
}

func unite64(sum, value column.Cell) (column.Cell, error) {
	united, err := bitmap.Decode64(sum.Bytes)
	if err != nil {
		return sum, err
	}
	more, err := bitmap.Decode64(value.Bytes)
	if err != nil {
		return sum, err
	}
	for high, lows := range more {
		all := slices.Concat(united[high], lows)
		slices.Sort(all)
		united[high] = slices.Compact(all)
	}
	return bytesCell(bitmap.Encode64(united)), nil
}
