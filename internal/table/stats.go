package table

import (
	"math"
	"slices"
	"unicode/utf8"
)

// Stats bounds the values of one column in a set of rows.
type Stats struct {
	// Min and Max are null when they are unknown, or when every value is null.
	Min Value `json:"min"`
	Max Value `json:"max"`
	// Nulls is negative when it is unknown.
	Nulls int64 `json:"nulls"`
}

// UnknownStats rules nothing out.
func UnknownStats() Stats { return Stats{Min: Null(), Max: Null(), Nulls: -1} }

// StatsOf returns the statistics of a set of rows that all hold v.
func StatsOf(v Value, rows int64) Stats {
	if v.Null {
		return Stats{Min: v, Max: v, Nulls: rows}
	}
	return Stats{Min: v, Max: v}
}

// Add widens exact statistics, in which null bounds mean no values, by those of more rows.
func (s *Stats) Add(t Type, more Stats) {
	s.Nulls += more.Nulls
	if more.Min.Null {
		return
	}
	if s.Min.Null || t.Compare(more.Min, s.Min) < 0 {
		s.Min = more.Min
	}
	if t.Compare(more.Max, s.Max) > 0 {
		s.Max = more.Max
	}
}

// Widened returns statistics that were kept for the type from as those of the type to.
func (s Stats) Widened(from, to Type) Stats {
	convert, related := Convert(from, to)
	switch {
	case !related || !Widens(from, to):
		return UnknownStats()
	case convert == nil || s.Min.Null || s.Max.Null:
		return s
	}
	low, lowErr := convert(s.Min)
	high, highErr := convert(s.Max)
	if lowErr != nil || highErr != nil {
		return UnknownStats()
	}
	return Stats{Min: low, Max: high, Nulls: s.Nulls}
}

// Portable returns exact statistics as bounds that are safe in every reader.
//
// Readers disagree on where NaN sorts, so a set with a NaN has no bounds. They also disagree on
// whether the zeros are equal, so a bound of zero includes both.
func (s Stats) Portable(t Type) Stats {
	if !t.Float() || s.Min.Null {
		return s
	}
	high := t.FloatOf(s.Max.Int)
	switch {
	case math.IsNaN(high):
		return Stats{Min: Null(), Max: Null(), Nulls: s.Nulls}
	case high == 0:
		s.Max.Int = 0
	}
	if t.FloatOf(s.Min.Int) == 0 {
		s.Min.Int = t.FloatBits(math.Copysign(0, -1))
	}
	return s
}

// Truncated returns bounds of at most n characters for a string, or n bytes for a binary.
// They are null if no value so short lies above the maximum.
func (s Stats) Truncated(t Type, n int) Stats {
	if t.Kind != String && t.Kind != Binary || s.Min.Null {
		return s
	}
	s.Min.Bytes = t.Prefix(s.Min.Bytes, n)
	prefix := t.Prefix(s.Max.Bytes, n)
	if len(prefix) == len(s.Max.Bytes) {
		return s
	}
	// A truncated maximum is rounded up, or readers would skip rows beyond the prefix.
	s.Max.Bytes = successor(prefix, t.Kind == String && utf8.Valid(prefix))
	if s.Max.Bytes == nil {
		s.Min = Null()
		s.Max = Null()
	}
	return s
}

const (
	// LongBound is the most characters that a file states of a bound that was clipped.
	LongBound = 1024
	// clipBytes is more than that many characters take.
	clipBytes = 8 * LongBound
)

// Clipped returns exact statistics with memory of their own, but only the beginning of a very long
// bound. They can be added to others and truncated, and are true bounds again once they are sealed.
func (s Stats) Clipped(t Type) Stats {
	if len(s.Max.Bytes) > clipBytes && !s.Truncated(t, LongBound).Max.Null {
		s.Max.Bytes = s.Max.Bytes[:clipBytes]
	}
	s.Min.Bytes, s.Max.Bytes = slices.Clone(s.Min.Bytes[:min(len(s.Min.Bytes), clipBytes)]), slices.Clone(s.Max.Bytes)
	return s
}

// Sealed returns statistics that may have been clipped as bounds.
func (s Stats) Sealed(t Type) Stats {
	if len(s.Min.Bytes) == clipBytes {
		s.Min.Bytes = t.Prefix(s.Min.Bytes, LongBound)
	}
	if len(s.Max.Bytes) == clipBytes {
		if above := s.Truncated(t, LongBound).Max; !above.Null {
			s.Max = above
		}
	}
	return s
}

// successor returns a short value above all that start with prefix, or nil if there is none.
func successor(prefix []byte, text bool) []byte {
	for len(prefix) > 0 {
		if !text {
			last := len(prefix) - 1
			if prefix[last] < 0xff {
				return append(slices.Clone(prefix[:last]), prefix[last]+1)
			}
			prefix = prefix[:last]
			continue
		}
		r, size := utf8.DecodeLastRune(prefix)
		prefix = prefix[:len(prefix)-size]
		r++
		if r == 0xd800 {
			r = 0xe000 // UTF-8 has no surrogates
		}
		if r <= utf8.MaxRune {
			return utf8.AppendRune(slices.Clone(prefix), r)
		}
	}
	return nil
}

// Covers reports whether stated statistics rule out no value that was found.
func (s Stats) Covers(t Type, found Stats) bool {
	return (s.Nulls < 0 || s.Nulls == found.Nulls) &&
		(s.Min.Null || found.Min.Null || t.Compare(s.Min, found.Min) <= 0 && t.Compare(found.Max, s.Max) <= 0)
}

// Equal reports whether two have the same bounds and count of nulls.
func (s Stats) Equal(t Type, other Stats) bool {
	return s.Nulls == other.Nulls && t.Compare(s.Min, other.Min) == 0 && t.Compare(s.Max, other.Max) == 0
}
