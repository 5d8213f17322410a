package check

import (
	"math"
	"math/big"
	"slices"
	"strings"

	"lakecomb/internal/bitmap"
	"lakecomb/internal/column"
	"lakecomb/internal/table"
	"lakecomb/internal/text"
)

// function folds one column of one key.
type function struct {
	table.Function
	t table.Type
	// settled is set once a first value is found.
	settled bool
}

func (f *function) add(sum, value column.Cell) column.Cell {
	switch f.Name {
	case table.NoFunction, table.KeyValue, table.LastValue:
		return value
	case table.FirstValue, table.FirstNonNull:
		if f.settled || value.Null && f.Name == table.FirstNonNull {
			return sum
		}
		f.settled = true
		return value
	case table.ListAgg:
		return f.join(sum, value)
	case table.Collect:
		return f.collect(sum, value)
	case table.NestedUpdate, table.NestedPartialUpdate:
		return f.updateRows(sum, value)
	}
	if value.Null {
		return sum
	}
	if sum.Null {
		return value
	}
	return f.addPresent(sum, value)
}

// addWhole is add for a sum, a minimum or a maximum of whole numbers, without the cost of a cell.
func (f *function) addWhole(sum *column.Cell, value int64) {
	switch {
	case sum.Null:
		sum.Null, sum.Int = false, value
	case f.Name == table.Sum:
		sum.Int += value
	case f.Name == table.Min:
		sum.Int = min(sum.Int, value)
	default:
		sum.Int = max(sum.Int, value)
	}
}

// addPresent takes two values that are not null.
func (f *function) addPresent(sum, value column.Cell) column.Cell {
	switch f.Name {
	case table.Max, table.BoolOr:
		if compare(f.t, sum, value) >= 0 {
			return sum
		}
	case table.Min, table.BoolAnd:
		if compare(f.t, sum, value) < 0 {
			return sum
		}
	case table.Sum:
		return calculate(f.t, sum, '+', value)
	case table.Product:
		return calculate(f.t, sum, '*', value)
	case table.MergeMap, table.MergeMapByTime:
		return f.mergeMaps(sum, value)
	case table.Bitmap32:
		return unite32(sum.Bytes, value.Bytes)
	case table.Bitmap64:
		return unite64(sum.Bytes, value.Bytes)
	}
	return value
}

func (f *function) retract(sum, value column.Cell) column.Cell {
	switch {
	case f.IgnoreRetract:
		return sum
	case f.Name == table.KeyValue:
		return value
	case f.Name == table.NoFunction || f.Name == table.LastValue:
		return column.NullCell()
	case value.Null:
		return sum
	case f.Name == table.Sum && sum.Null:
		return negative(f.t, value)
	case sum.Null || f.Name == table.LastNonNull:
		return column.NullCell()
	case f.Name == table.Sum:
		return calculate(f.t, sum, '-', value)
	case f.Name == table.Product:
		return calculate(f.t, sum, '/', value)
	}
	return f.takeOut(sum, value)
}

func negative(t table.Type, value column.Cell) column.Cell {
	if t.Float() {
		return floatCell(t, -t.FloatOf(value.Int))
	}
	zero, _ := t.FromUnits(new(big.Int))
	return calculate(t, column.Cell{Value: zero}, '-', value)
}

func calculate(t table.Type, a column.Cell, operator byte, b column.Cell) column.Cell {
	switch {
	case t.Kind == table.Float32:
		return floatCell(t, float64(apply(float32(t.FloatOf(a.Int)), operator, float32(t.FloatOf(b.Int)))))
	case t.Kind == table.Float64:
		return floatCell(t, apply(t.FloatOf(a.Int), operator, t.FloatOf(b.Int)))
	case operator == '/' && t.Units(b.Value).Sign() == 0:
		return column.NullCell()
	case t.Kind == table.Decimal && (t.InBytes() || operator == '*' || operator == '/'):
		return calculateDecimals(t, a, operator, b)
	}
	return column.Cell{Value: table.Value{Int: apply(a.Int, operator, b.Int)}}
}

func apply[N int64 | float32 | float64](a N, operator byte, b N) N {
	switch operator {
	case '+':
		return a + b
	case '-':
		return a - b
	case '*':
		return a * b
	}
	return a / b
}

func floatCell(t table.Type, f float64) column.Cell {
	if math.IsNaN(f) {
		f = math.Float64frombits(0x7ff8000000000000) // Java's
	}
	return column.Cell{Value: table.Value{Int: t.FloatBits(f)}}
}

// calculateDecimals rounds halves away from zero. A result that does not fit is null.
func calculateDecimals(t table.Type, a column.Cell, operator byte, b column.Cell) column.Cell {
	x := new(big.Rat).SetFrac(t.Units(a.Value), t.UnitsInOne())
	y := new(big.Rat).SetFrac(t.Units(b.Value), t.UnitsInOne())
	switch operator {
	case '+':
		x.Add(x, y)
	case '-':
		x.Sub(x, y)
	case '*':
		x.Mul(x, y)
	default:
		x.Quo(x, y)
	}
	units, _ := new(big.Int).SetString(strings.Replace(x.FloatString(t.Scale), ".", "", 1), 10)
	if value, fits := t.FromUnits(units); fits {
		return column.Cell{Value: value}
	}
	return column.NullCell()
}

func (f *function) join(sum, value column.Cell) column.Cell {
	if value.Null || text.IsBlank(value.Bytes) {
		return sum
	}
	if sum.Null || text.IsBlank(sum.Bytes) {
		return value
	}
	words := []string{string(sum.Bytes), string(value.Bytes)}
	if f.Distinct {
		words = words[:1]
		var known orderedSet
		for _, word := range strings.Split(string(sum.Bytes), f.Delimiter) {
			known.set(word, sum)
		}
		for _, word := range strings.Split(string(value.Bytes), f.Delimiter) {
			if known.find(word) == nil && !text.IsBlank([]byte(word)) {
				known.set(word, value)
				words = append(words, word)
			}
		}
	}
	return column.Cell{Value: table.Value{Bytes: []byte(strings.Join(words, f.Delimiter))}}
}

// unite32 and unite64 return null for a damaged bitmap, which the merge has refused.
func unite32(a, b []byte) column.Cell {
	first, errFirst := bitmap.Decode32(a)
	second, errSecond := bitmap.Decode32(b)
	if errFirst != nil || errSecond != nil {
		return column.NullCell()
	}
	first.Or(second)
	stored, err := bitmap.Encode32(first)
	return column.Cell{Value: table.Value{Bytes: stored, Null: err != nil}}
}

func unite64(a, b []byte) column.Cell {
	united := bitmap.Wide{}
	for _, stored := range [][]byte{a, b} {
		set, err := bitmap.Decode64(stored)
		if err != nil {
			return column.NullCell()
		}
		for high, lows := range set {
			united[high] = slices.Compact(slices.Sorted(slices.Values(append(united[high], lows...))))
		}
	}
	return column.Cell{Value: table.Value{Bytes: bitmap.Encode64(united)}}
}
