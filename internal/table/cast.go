package table

import (
	"math/big"
)

// Widens reports whether engines read every value stored as from as the same value in to.
// Both are scalars.
func Widens(from, to Type) bool {
	switch {
	case from.Integer() && to.Integer():
		return from.Kind <= to.Kind
	case from.Integer() && to.Kind == Decimal:
		digits := [...]int{Int8: 3, Int16: 5, Int32: 10, Int64: 19}[from.Kind]
		return to.Precision-to.Scale >= digits
	case to.Float():
		return from.Integer() || from.Float() && from.Kind <= to.Kind
	case from.Kind != to.Kind:
		return false
	case to.Kind == Decimal:
		return to.Scale >= from.Scale && to.Precision-to.Scale >= from.Precision-from.Scale
	case to.Kind == Timestamp || to.Kind == Time:
		return to.Zoned == from.Zoned && to.Precision >= from.Precision
	case to.Padded:
		return from.Padded && from.Length == to.Length
	}
	return to.Length == 0 || from.Length != 0 && from.Length <= to.Length
}

// A Conversion turns a non-null value of one type into a value of another.
type Conversion func(Value) (Value, error)

// Convert returns the conversion between two scalar types, or nil if both hold a value in the
// same form. It reports false if the types are unrelated. A conversion fails rather than round
// or cut a value, except that an integer becomes the nearest float, as it does in the engines.
func Convert(from, to Type) (Conversion, bool) {
	exact := func(t Type) bool { return t.Integer() || t.Kind == Decimal }
	switch {
	case from.Kind == Float32 && to.Kind == Float64:
		return func(v Value) (Value, error) { return Value{Int: to.FloatBits(from.FloatOf(v.Int))}, nil }, true
	case from.Integer() && to.Kind == Float32:
		return func(v Value) (Value, error) { return Value{Int: to.FloatBits(float64(float32(v.Int)))}, nil }, true
	case from.Integer() && to.Kind == Float64:
		return func(v Value) (Value, error) { return Value{Int: to.FloatBits(float64(v.Int))}, nil }, true
	case from.Integer() && to.Integer() && from.Kind <= to.Kind:
		return nil, true
	case from.Kind == to.Kind && from.exponent() == to.exponent() && from.InBytes() == to.InBytes():
		return nil, true
	case exact(from) && exact(to), from.Kind == to.Kind && (to.Kind == Timestamp || to.Kind == Time):
		return rescale(from, to), true
	}
	return nil, false
}

func rescale(from, to Type) Conversion {
	shift := to.exponent() - from.exponent()
	factor := pow(10, max(shift, -shift))
	return func(v Value) (Value, error) {
		n := from.Units(v)
		rest := new(big.Int)
		if shift >= 0 {
			n.Mul(n, factor)
		} else {
			n.QuoRem(n, factor, rest)
		}
		converted, fits := to.FromUnits(n)
		if !fits || rest.Sign() != 0 {
			return v, Unsupportedf("the value %s does not fit the type %s%s", from.Format(v), to, unitOf(to))
		}
		return converted, nil
	}
}

func unitOf(t Type) string {
	if t.Kind == Time && t.Scale == 0 {
		return ", which keeps milliseconds"
	}
	return ""
}

// NotWidened refuses a file whose column has since changed its type in another way.
func NotWidened(from, to Type) error {
	return Redirectf("the type changed from %s to %s, which is not a widening; rewrite the file with the engine first", from, to)
}

// WithinLength refuses the values that an engine would cut when it reads them as a longer type.
func WithinLength(t Type) Conversion {
	return func(v Value) (Value, error) {
		if len(t.Prefix(v.Bytes, t.Length)) < len(v.Bytes) {
			return v, Unsupportedf("a value is longer than the type %s", t)
		}
		return v, nil
	}
}
