package orc

import (
	"slices"
	"unicode/utf8"

	"lakecomb/internal/table"
)

// summary is the exact statistics of a column in a stride, a stripe or a file.
type summary struct {
	table.Stats
	// sum is the length of all strings, or the number of trues.
	values, sum int64
}

func (s *summary) add(t table.Type, more summary) {
	s.Add(t, more.Stats)
	s.values += more.values
	s.sum += more.sum
}

// message states the summary. The leaf is nil for a nested column. Readers skip rows by the bounds, so there are none
// where some reader would compare values in another way.
func (s summary) message(leaf *writtenLeaf, t table.Type) (m encoded) {
	m.count(statsValues, s.values)
	if s.Nulls > 0 {
		m.count(statsHasNull, 1)
	} else {
		m.count(statsHasNull, 0)
	}
	if leaf == nil {
		return m
	}
	stats := s.Portable(t)
	var inner encoded
	switch k := leaf.kind; {
	case k == booleanKind:
		inner.counts(booleanTrues, s.sum)
		m.bytes(statsBoolean, inner)
	case k == binaryKind:
		inner.signed(binarySum, s.sum)
		m.bytes(statsBinary, inner)
	case stats.Min.Null:
	case t.Kind == table.String:
		if k != charKind && ordersAlike(stats.Min.Bytes) && ordersAlike(stats.Max.Bytes) {
			inner.bytes(boundsMin, stats.Min.Bytes)
			inner.bytes(boundsMax, stats.Max.Bytes)
			inner.signed(boundsSum, s.sum)
			m.bytes(statsString, inner)
		} else { // with the sum alone, readers would take the stride for one of nulls
			inner.signed(binarySum, s.sum)
			m.bytes(statsBinary, inner)
		}
	case t.Float():
		inner.float(boundsMin, t.FloatOf(stats.Min.Int))
		inner.float(boundsMax, t.FloatOf(stats.Max.Int))
		m.bytes(statsDouble, inner)
	case k == decimalKind:
		inner.bytes(boundsMin, []byte(t.Format(stats.Min)))
		inner.bytes(boundsMax, []byte(t.Format(stats.Max)))
		m.bytes(statsDecimal, inner)
	case k == timestampKind || k == instantKind:
		// Java's old classes shift earlier times by zone and by calendar.
		if leaf.clock.stated && !t.Instant(stats.Min).Before(year1900) {
			m.bytes(statsTimestamp, timestampMessage(momentOf(t, stats.Min), momentOf(t, stats.Max)))
		}
	case k == dateKind && t.Instant(stats.Min).Before(gregorianStart):
	default:
		inner.signed(boundsMin, stats.Min.Int)
		inner.signed(boundsMax, stats.Max.Int)
		if k == dateKind {
			m.bytes(statsDate, inner)
		} else {
			m.bytes(statsInteger, inner)
		}
	}
	return m
}

func timestampMessage(low, high moment) (m encoded) {
	m.signed(timestampMin, low.millis())
	m.signed(timestampMax, high.millis())
	m.count(timestampMinNs, low.nanos%nanosPerMilli+1)
	m.count(timestampMaxNs, high.nanos%nanosPerMilli+1)
	return m
}

// maxBoundBytes is the longest bound that Java's writer states.
const maxBoundBytes = 1024

// ordersAlike reports whether a string may be a bound. Java compares by UTF-16, whose order differs from that of the bytes
// only between two characters from U+E000 on. Those begin with a byte from 0xEE on.
func ordersAlike(bound []byte) bool {
	return len(bound) <= maxBoundBytes && utf8.Valid(bound) && !slices.ContainsFunc(bound, func(b byte) bool { return b >= 0xee })
}
