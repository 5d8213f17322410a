package orc

import (
	"cmp"
	"errors"
	"math"
	"time"

	"lakecomb/internal/table"
)

// A timestamp is stored as the seconds since 2015 began in some zone, and the nanoseconds of its second.
//
//	ORC's type   table.ORCTimes    seconds since 2015 in   the value is
//	timestamp                      the stripe's zone       what clocks in that zone show at that instant
//	timestamp    PlainInstants     the stripe's zone       that instant
//	instant                        UTC                     that instant
//	instant      ShiftedInstants   UTC                     what clocks in the engines' zone show at that instant
//
// In the second and the fourth case the engines' result depends on their own zone, so every stripe must be of that zone.

// zone is a time zone as Java's old classes see it.
type zone struct {
	location *time.Location
	// standard is today's offset in winter, which Java also applies before 1900.
	standard int64
}

var (
	year1900       = time.Date(1900, 1, 1, 0, 0, 0, 0, time.UTC)
	gregorianStart = time.Date(1582, 10, 15, 0, 0, 0, 0, time.UTC)
)

func zoneNamed(name string) (zone, error) {
	location, err := time.LoadLocation(name)
	if fixed, fixedErr := time.Parse("Z07:00", name[min(3, len(name)):]); err != nil && fixedErr == nil { // as in GMT+08:00
		_, offset := fixed.Zone()
		location, err = time.FixedZone(name, offset), nil
	}
	if err != nil {
		return zone{}, table.Unsupportedf("the time zone %q is not known", name)
	}
	_, january := time.Date(2036, 1, 1, 0, 0, 0, 0, location).Zone()
	_, july := time.Date(2036, 7, 1, 0, 0, 0, 0, location).Zone()
	return zone{location, int64(min(january, july))}, nil
}

// fixed reports whether the zone has always had one offset.
func (z zone) fixed() bool {
	start, end := time.Unix(0, 0).In(z.location).ZoneBounds()
	return start.IsZero() && end.IsZero()
}

func (z zone) isUTC() bool { return z.standard == 0 && z.fixed() }

func (z zone) offsetAt(second int64) int64 {
	if second < year1900.Unix() {
		return z.standard
	}
	_, offset := time.Unix(second, 0).In(z.location).Zone()
	return int64(offset)
}

// instantOf returns a second at which the zone's clocks show a time, unless they skip that.
func (z zone) instantOf(shown int64) (second int64, exists bool) {
	second = shown - z.offsetAt(shown-z.offsetAt(shown))
	return second, second+z.offsetAt(second) == shown
}

// agrees reports whether two zones have the same offset in every month since 1900.
func (z zone) agrees(other zone) bool {
	if z.location.String() == other.location.String() {
		return true
	}
	for at := year1900.AddDate(0, -1, 0); at.Year() < 2040; at = at.AddDate(0, 1, 0) {
		if z.offsetAt(at.Unix()) != other.offsetAt(at.Unix()) {
			return false
		}
	}
	return true
}

// clock turns the stored seconds of one column in one stripe into those of its values, and back.
type clock struct {
	// epoch is the second from which the stored ones count.
	epoch int64
	// shown is set if a value is what the zone's clocks show, and that differs from the instant.
	shown bool
	zone  zone
	// stated is set if the statistics and bloom filters, which readers take for what clocks show, are of the values.
	stated bool
}

// dependsOnZone reports whether engines read the same value from a column only if they are in its writer's zone.
func dependsOnZone(k kind, times table.ORCTimes) bool {
	return k == timestampKind && times.PlainInstants || k == instantKind && times.ShiftedInstants
}

// newClock takes the zone that the stripe names. With none, readers use their own.
func newClock(k kind, stripeZone string, times table.ORCTimes) (clock, error) {
	c := clock{epoch: time.Date(2015, 1, 1, 0, 0, 0, 0, time.UTC).Unix(), stated: true}
	if k == instantKind && !times.ShiftedInstants {
		return c, nil
	}
	// Java names its zone only in a file that has a plain timestamp.
	if stripeZone == "" && times.Zone == "" && dependsOnZone(k, times) {
		return c, table.Redirectf("its instants depend on the engines' time zone, which the file does not name; " +
			"set TZ to that zone, as in TZ=UTC")
	}
	var err error
	if c.zone, err = zoneNamed(cmp.Or(stripeZone, times.Zone)); err != nil {
		return c, err
	}
	if dependsOnZone(k, times) {
		engines, err := zoneNamed(times.Zone)
		if err != nil {
			return c, err
		}
		if !engines.agrees(c.zone) {
			return c, table.Redirectf("its instants were written in the time zone %s, and engines read them right only "+
				"in that zone; set TZ=%[1]s", stripeZone)
		}
		c.stated = c.zone.isUTC()
	}
	if k == timestampKind {
		c.epoch, _ = c.zone.instantOf(c.epoch)
	}
	c.shown = !c.zone.isUTC() && (k == instantKind || !times.PlainInstants)
	return c, nil
}

// moment is a timestamp as seconds since 1970, rounded down, and nanoseconds.
type moment struct{ second, nanos int64 }

const (
	nanosPerMilli = 1e6
	secondsPerDay = 86400
	// maxSecond keeps a timestamp's days within 31 bits.
	maxSecond = secondsPerDay << 30
)

var errTimestamp = errors.New("a timestamp is out of range")

// decode takes a number from each of the two streams.
func (c *clock) decode(seconds, packedNanos int64) (moment, error) {
	m := moment{second: seconds + c.epoch, nanos: min(max(packedNanos>>3, -1e9), 1e9)}
	if zeros := packedNanos & 7; zeros > 0 {
		m.nanos *= powersOfTen[zeros+1]
	}
	if seconds < -maxSecond || seconds > maxSecond || m.nanos >= 1e9 || m.nanos <= -1e9 {
		return m, errTimestamp
	}
	// Writers round a time before 1970 up to its second, if it has whole milliseconds.
	if m.second < 0 && m.nanos >= nanosPerMilli {
		m.second--
	}
	if m.nanos < 0 { // some C++ writers round up, and store the difference
		m = moment{m.second - 1, m.nanos + 1e9}
	}
	if c.shown {
		m.second += c.zone.offsetAt(m.second)
	}
	return m, nil
}

// encode is the inverse of decode. It refuses a value that readers would not get back.
func (c *clock) encode(m moment) (seconds, packedNanos int64, err error) {
	second, exists := m.second, true
	if c.shown {
		second, exists = c.zone.instantOf(m.second)
	}
	if !exists {
		return 0, 0, table.Unsupportedf("ORC cannot hold %s, which the clocks in %s skip", m, c.zone.location)
	}
	if second < 0 && m.nanos >= nanosPerMilli {
		if second++; second == 0 {
			return 0, 0, table.Unsupportedf("ORC cannot hold %s: readers add a second to a time just before 1970", m)
		}
	}
	// The low three bits count the trailing zeros, less one, if there are two or more.
	nanos, zeros := m.nanos, int64(0)
	if nanos != 0 && nanos%100 == 0 {
		for nanos, zeros = nanos/100, 1; nanos%10 == 0; nanos /= 10 {
			zeros++
		}
	}
	return second - c.epoch, nanos<<3 | zeros, nil
}

func (m moment) String() string {
	return time.Unix(m.second, m.nanos).UTC().Format("2006-01-02 15:04:05.999999999")
}

func (m moment) millis() int64 { return m.second*1000 + m.nanos/nanosPerMilli }

func floorDivide(n, by int64) (quotient, rest int64) {
	quotient, rest = n/by, n%by
	if rest < 0 {
		return quotient - 1, rest + by
	}
	return quotient, rest
}

func momentOf(t table.Type, v table.Value) moment {
	switch {
	case t.InBytes():
		days, nanos := table.LongTimestamp(v.Bytes)
		return moment{int64(days)*secondsPerDay + nanos/1e9, nanos % 1e9}
	case t.Precision <= 3:
		second, millis := floorDivide(v.Int, 1e3)
		return moment{second, millis * 1e6}
	}
	second, micros := floorDivide(v.Int, 1e6)
	return moment{second, micros * 1e3}
}

// as returns the moment, rounded down, as a value of a type. It may use room. It reports whether the value is exact.
func (m moment) as(t table.Type, room []byte) (v table.Value, exact bool) {
	switch {
	case t.InBytes():
		days, second := floorDivide(m.second, secondsPerDay)
		return table.Value{Bytes: table.AppendLongTimestamp(room[:0], int32(days), second*1e9+m.nanos)}, true
	case t.Precision <= 3:
		return table.Value{Int: m.millis()}, m.nanos%1e6 == 0
	}
	fits := m.second > math.MinInt64/1_000_000 && m.second < math.MaxInt64/1_000_000
	return table.Value{Int: m.second*1e6 + m.nanos/1e3}, fits && m.nanos%1e3 == 0
}

var powersOfTen = func() (powers [19]int64) {
	powers[0] = 1
	for i := 1; i < len(powers); i++ {
		powers[i] = 10 * powers[i-1]
	}
	return powers
}()
