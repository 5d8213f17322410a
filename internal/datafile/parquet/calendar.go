package parquet

import (
	"time"

	"github.com/parquet-go/parquet-go/format"

	"lakecomb/internal/table"
)

// Parquet counts days in the Gregorian calendar, but Spark 2 wrote them in the Julian one, and later releases
// can be told to. Spark says which in the footer. Where a footer says nothing, each reader's settings decide.
const (
	sparkVersionEntry = "org.apache.spark.version"
	julianEntry       = "org.apache.spark.legacyDateTime"
	julianInt96Entry  = "org.apache.spark.legacyINT96"
)

// GregorianEntries returns the footer entries by which Spark takes every date and timestamp as it is.
func GregorianEntries() map[string]string { return map[string]string{sparkVersionEntry: "3.1.0"} }

// OldDates names a column that is in a calendar, and has a value early enough for that to matter.
// It returns nothing if there is none.
func (r *Reader) OldDates(calendar table.Calendar) (column string, err error) {
	entries := r.Entries()
	for leaf := range r.sources {
		s := &r.sources[leaf]
		limit, matters := calendarsAgreeFrom(s)
		if !matters || calendarOf(entries, s.from.element.Type.V) != calendar {
			continue
		}
		for group := range r.RowGroups() {
			least, err := r.least(group, leaf)
			if err != nil {
				return "", err
			}
			if !least.Null && s.leaf.Type.Instant(least).Before(limit) {
				return s.leaf.Name(), nil
			}
		}
	}
	return "", nil
}

func calendarOf(entries map[string]string, physical format.Type) table.Calendar {
	entry := julianEntry
	since := "3.0.0"
	if physical == format.Int96 {
		entry = julianInt96Entry
		since = "3.1.0"
	}
	_, julian := entries[entry]
	version, stated := entries[sparkVersionEntry]
	switch {
	case !stated:
		return table.UnstatedCalendar
	case julian || version < since: // Spark too compares them as text
		return table.JulianCalendar
	}
	return table.GregorianCalendar
}

// CalendarsAgreeFrom returns the time from which Spark shifts no value of a type, if it shifts any.
func CalendarsAgreeFrom(t table.Type) (time.Time, bool) {
	switch {
	case t.Kind == table.Date:
		return time.Date(1582, 10, 15, 0, 0, 0, 0, time.UTC), true
	case t.Kind == table.Timestamp && t.Zoned:
		return time.Date(1900, 1, 1, 0, 0, 0, 0, time.UTC), true // before it, the zones' offsets differ too
	}
	return time.Time{}, false
}

func calendarsAgreeFrom(s *source) (time.Time, bool) {
	if s.from == nil || s.absent {
		return time.Time{}, false
	}
	t := s.leaf.Type
	t.Zoned = t.Zoned || s.from.element.Type.V == format.Int96
	return CalendarsAgreeFrom(t)
}

// least returns a lower bound of a chunk's values, or null if it has none. It reads them if the footer does not tell.
func (r *Reader) least(group, leaf int) (table.Value, error) {
	s := &r.sources[leaf]
	if stated := r.stated(group, s); !stated.Min.Null || stated.Nulls == r.chunkOf(group, s).NumValues {
		return stated.Min, nil
	}
	v, err := r.Read(group, leaf)
	if err != nil {
		return table.Value{}, err
	}
	return v.Stats().Min, nil
}
