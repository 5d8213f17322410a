package merge

import (
	"errors"
	"math"
	"math/big"

	"lakecomb/internal/column"
	"lakecomb/internal/table"
)

// operand is a number that fits a word.
type operand struct {
	word int64
	null bool
}

var (
	errOverflow = errors.New("the result is beyond the column's type, and the table's own compaction fails on that too")
	errDivision = errors.New(
		"a retraction cannot be divided out of the product, and the table's own compaction fails on that too",
	)
)

// operation is one of + - * /.
type operation func(a, b int64) (int64, error)

// calculator returns a sum or a product of words.
func calculator(name table.FunctionName, t table.Type) (fn function[operand], calculates bool) {
	var do, undo operation
	switch {
	case name == table.Sum && t.Float():
		do = onFloats(t, func(a, b float64) float64 { return a + b })
		undo = onFloats(t, func(a, b float64) float64 { return a - b })
	case name == table.Product && t.Float():
		do = onFloats(t, func(a, b float64) float64 { return a * b })
		undo = onFloats(t, func(a, b float64) float64 { return a / b })
	case name == table.Sum && !t.InBytes():
		do, undo = within(t, addExactly), within(t, subtractExactly)
	case name == table.Product && t.Integer():
		do, undo = within(t, multiplyExactly), within(t, divideExactly)
	default:
		return fn, false
	}
	fn.add = func(sum, value operand) (_ operand, err error) {
		if sum.null {
			return value, nil
		}
		if !value.null {
			sum.word, err = do(sum.word, value.word)
		}
		return sum, err
	}
	fn.retract = func(sum, value operand) (_ operand, err error) {
		if value.null || sum.null && name == table.Product {
			return sum, nil
		}
		if sum.null { // less than nothing is the negative
			sum = operand{}
			if t.Float() {
				sum.word = t.FloatBits(math.Copysign(0, -1))
			}
		}
		sum.word, err = undo(sum.word, value.word)
		return sum, err
	}
	return fn, true
}

// onFloats calculates in doubles, which round to the same float as Java's float arithmetic gives. Processors
// differ in the bits of a NaN, so it always has Java's.
func onFloats(t table.Type, calculate func(a, b float64) float64) operation {
	nan := t.FloatBits(math.Float64frombits(0x7ff8 << 48))
	return func(a, b int64) (int64, error) {
		result := calculate(t.FloatOf(a), t.FloatOf(b))
		if math.IsNaN(result) {
			return nan, nil
		}
		return t.FloatBits(result), nil
	}
}

// within fails where a result is beyond a type.
func within(t table.Type, calculate operation) operation {
	greatest := map[table.Kind]int64{table.Int8: math.MaxInt8, table.Int16: math.MaxInt16, table.Int32: math.MaxInt32}[t.Kind]
	least := -greatest - 1
	if t.Kind == table.Int64 {
		return calculate
	}
	if t.Kind == table.Decimal {
		greatest = int64(math.Pow10(t.Precision)) - 1
		least = -greatest
	}
	return func(a, b int64) (int64, error) {
		result, err := calculate(a, b)
		if err == nil && (result < least || result > greatest) {
			return 0, overflowOf(t)
		}
		return result, err
	}
}

func overflowOf(t table.Type) error {
	if t.Kind == table.Decimal {
		return errors.New("the result has more digits than the column's type; widen the type")
	}
	return errOverflow
}

func addExactly(a, b int64) (int64, error) {
	if sum := a + b; (sum > a) == (b > 0) {
		return sum, nil
	}
	return 0, errOverflow
}

func subtractExactly(a, b int64) (int64, error) {
	if difference := a - b; (difference < a) == (b > 0) {
		return difference, nil
	}
	return 0, errOverflow
}

func multiplyExactly(a, b int64) (int64, error) {
	if product := a * b; a == 0 || product/a == b && (a != -1 || b != math.MinInt64) {
		return product, nil
	}
	return 0, errOverflow
}

func divideExactly(a, b int64) (int64, error) {
	if b == 0 || a == math.MinInt64 && b == -1 {
		return 0, errDivision
	}
	return a / b, nil
}

// decimalArithmetic returns the sum of long decimals, or the product of any. A result with too many digits is
// null, as in Java.
func decimalArithmetic(name table.FunctionName, t table.Type) function[column.Cell] {
	cellOf := func(units *big.Int) column.Cell {
		if value, fits := t.FromUnits(units); fits {
			return column.Cell{Value: value}
		}
		return column.NullCell()
	}
	add := unlessNull(func(sum, value column.Cell) (column.Cell, error) {
		a, b := t.Units(sum.Value), t.Units(value.Value)
		if name == table.Sum {
			return cellOf(a.Add(a, b)), nil
		}
		return cellOf(divideHalfUp(a.Mul(a, b), t.UnitsInOne())), nil
	})
	retract := func(sum, value column.Cell) (column.Cell, error) {
		if value.Null || sum.Null && name == table.Product {
			return sum, nil
		}
		a, b := new(big.Int), t.Units(value.Value)
		if !sum.Null {
			a = t.Units(sum.Value)
		}
		if name == table.Sum {
			return cellOf(a.Sub(a, b)), nil
		}
		if !terminates(a, b) {
			return sum, errDivision
		}
		return cellOf(divideHalfUp(a.Mul(a, t.UnitsInOne()), b)), nil
	}
	return function[column.Cell]{add: add, retract: retract}
}

// divideHalfUp rounds a half away from zero.
func divideHalfUp(a, b *big.Int) *big.Int {
	quotient, rest := new(big.Int).QuoRem(a, b, new(big.Int))
	if rest.Lsh(rest, 1).CmpAbs(b) >= 0 {
		quotient.Add(quotient, big.NewInt(int64(a.Sign()*b.Sign())))
	}
	return quotient
}

// terminates reports whether a quotient has a last decimal digit. Java refuses any other. A divisor has under
// 128 factors of two or five.
func terminates(a, b *big.Int) bool {
	shifted := new(big.Int).Exp(big.NewInt(10), big.NewInt(128), nil)
	return b.Sign() != 0 && shifted.Rem(shifted.Mul(shifted, a), b).Sign() == 0
}
