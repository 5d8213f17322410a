package orc

import (
	"math"
	"math/big"
	"regexp"

	"lakecomb/internal/datafile/rowrange"
	"lakecomb/internal/table"
)

// Stats returns what the file states of a top-level column of the reader's schema in a stripe.
func (r *Reader) Stats(group, column int) table.Stats {
	for _, s := range r.sources {
		if s.leaf.Column == column && len(s.leaf.Path) == 1 {
			return r.stated(group, s)
		}
	}
	return table.UnknownStats()
}

// stated counts the nulls only of a leaf that is outside any list.
func (r *Reader) stated(group int, s *source) table.Stats {
	n := s.column()
	if n == nil {
		return table.StatsOf(s.constant, r.RowsIn(group))
	}
	stats := table.UnknownStats()
	m := r.stripes[group].statsOf(n)
	if m.has(statsValues) && s.leaf.MaxRep == 0 {
		stats.Nulls = max(-1, r.RowsIn(group)-m.count(statsValues))
	}
	if m.count(statsValues) == 0 {
		return stats
	}
	low, high, found := r.boundsIn(m, group, s)
	if !found {
		return stats
	}
	if s.convert != nil {
		var lowErr, highErr error
		low, lowErr = s.convert(low)
		high, highErr = s.convert(high)
		found = lowErr == nil && highErr == nil
	}
	if found && s.leaf.Type.Compare(low, high) <= 0 {
		stats.Min, stats.Max = low, high
	}
	return stats
}

// boundsIn returns values of the stored type.
func (r *Reader) boundsIn(stats message, group int, s *source) (low, high table.Value, found bool) {
	t := s.stored
	var m message
	switch s.column().kind {
	case booleanKind:
		trues, _ := stats.inner(statsBoolean).counts(booleanTrues)
		if len(trues) == 0 {
			return low, high, false
		}
		return table.Value{Int: trues[0] / stats.count(statsValues)}, table.Value{Int: min(1, trues[0])}, true
	case byteKind, shortKind, intKind, longKind:
		m = stats.inner(statsInteger)
		low.Int, high.Int = m.signed(boundsMin), m.signed(boundsMax)
	case dateKind:
		m = stats.inner(statsDate)
		low.Int, high.Int = m.signed(boundsMin), m.signed(boundsMax)
	case floatKind, doubleKind:
		m = stats.inner(statsDouble)
		// The bounds leave NaN out, and only the sum shows that there is one.
		if math.IsNaN(m.float(boundsMin)) || math.IsNaN(m.float(boundsMax)) || math.IsNaN(m.float(boundsSum)) {
			return low, high, false
		}
		low.Int, high.Int = t.FloatBits(m.float(boundsMin)), t.FloatBits(m.float(boundsMax))
	case stringKind, varcharKind:
		if !r.firstWriter {
			m = stats.inner(statsString)
		}
		low.Bytes, high.Bytes = m.bytes(boundsMin), m.bytes(boundsMax)
	case decimalKind:
		m = stats.inner(statsDecimal)
		low, hasLow := parseDecimal(t, m.bytes(boundsMin))
		high, hasHigh := parseDecimal(t, m.bytes(boundsMax))
		return low, high, hasLow && hasHigh
	case timestampKind, instantKind:
		m = stats.inner(statsTimestamp)
		low, high = timestampBounds(t, m)
		return low, high, s.clocks[group].stated && m.has(timestampMin) && m.has(timestampMax)
	}
	return low, high, m.has(boundsMin) && m.has(boundsMax)
}

var plainDecimal = regexp.MustCompile(`^-?\d{1,40}(\.\d{1,40})?$`)

func parseDecimal(t table.Type, text []byte) (table.Value, bool) {
	if !plainDecimal.Match(text) {
		return table.Value{}, false
	}
	n, _ := new(big.Rat).SetString(string(text))
	if n.Mul(n, new(big.Rat).SetInt(t.UnitsInOne())); !n.IsInt() {
		return table.Value{}, false
	}
	return t.FromUnits(n.Num())
}

// timestampBounds reads milliseconds, and the nanoseconds beyond them plus one. Without those, all are possible.
func timestampBounds(t table.Type, m message) (low, high table.Value) {
	bound := func(millis, nanos int64) table.Value {
		second, rest := floorDivide(millis, 1000)
		value, _ := moment{second, rest*nanosPerMilli + min(max(nanos, 0), nanosPerMilli-1)}.as(t, nil)
		return value
	}
	highNanos := int64(nanosPerMilli)
	if m.has(timestampMaxNs) {
		highNanos = m.count(timestampMaxNs) - 1
	}
	return bound(m.signed(timestampMin), m.count(timestampMinNs)-1), bound(m.signed(timestampMax), highNanos)
}

// OldDates names a column that is in a calendar, and has a value early enough for that to matter.
// It returns nothing if there is none.
func (r *Reader) OldDates(calendar table.Calendar) (column string, _ error) {
	for leaf, s := range r.sources {
		if n := s.column(); calendar != r.calendar || n == nil || n.kind != dateKind && !n.isTimestamp() {
			continue
		}
		for group := range r.stripes {
			least, err := r.least(group, leaf)
			if err != nil {
				return "", err
			}
			if !least.Null && s.leaf.Type.Instant(least).Before(gregorianStart) {
				return s.leaf.Name(), nil
			}
		}
	}
	return "", nil
}

// least returns a lower bound of a leaf's values in a stripe, or null if it has none. It reads them if the file does not tell.
func (r *Reader) least(group, leaf int) (table.Value, error) {
	if stated := r.stated(group, r.sources[leaf]); !stated.Min.Null || stated.Nulls == r.RowsIn(group) {
		return stated.Min, nil
	}
	v, err := r.ReadRowRange(rowrange.Range{Group: group, To: r.RowsIn(group)}, leaf)
	if err != nil {
		return table.Value{}, err
	}
	return v.Stats().Min, nil
}

// OnlyNulls reports whether a top-level scalar column has no value in any row. The statistics can only rule that out.
func (f *File) OnlyNulls(field table.Field) (bool, error) {
	n := f.root.child(field.Name)
	if !n.t.Scalar() {
		return false, nil
	}
	for _, s := range f.stripes {
		if s.statsOf(n).count(statsValues) > 0 {
			return false, nil
		}
	}
	reader, err := f.Bind(table.Schema{field}, table.Schema{field}, nil, table.ORCTimes{})
	if err != nil {
		return false, err
	}
	for group, s := range f.stripes {
		v, err := reader.ReadRowRange(rowrange.Range{Group: group, To: s.rows}, 0)
		if err != nil || !v.AllNull() {
			return false, err
		}
	}
	return true, nil
}
