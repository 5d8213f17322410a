package timeline

import (
	"fmt"
	"time"
)

const secondsLayout = "20060102150405"

// Clock turns times into instants and back. An instant is a wall-clock reading without its zone.
type Clock struct{ Zone *time.Location }

// Parse reads an instant of 14 digits, of 17 with milliseconds, or of more with a suffix.
func (c Clock) Parse(instant string) (time.Time, bool) {
	text := (instant + "000")[:min(len(instant)+3, 17)]
	if len(text) < 17 {
		return time.Time{}, false
	}
	at, err := time.ParseInLocation(secondsLayout+".000", text[:14]+"."+text[14:], c.Zone)
	return at, err == nil
}

// Format is the inverse of [Clock.Parse].
func (c Clock) Format(at time.Time) string {
	return fmt.Sprintf("%s%03d", at.In(c.Zone).Format(secondsLayout), at.Nanosecond()/1e6)
}

// After returns the instant for now, or if that is not after newest, the one that follows newest.
func (c Clock) After(newest string) (string, error) {
	if now := c.Format(time.Now()); now > newest {
		return now, nil
	}
	digits := Clock{time.UTC} // a zone with summer time skips some readings
	at, ok := digits.Parse(newest)
	if next := digits.Format(at.Add(time.Millisecond)); ok && next > newest {
		return next, nil
	}
	return "", fmt.Errorf("the timeline has the instant %s, which is not a time and sorts after every time", newest)
}

// WritersClock returns the clock of the table's writers, for a table that keeps local time.
//
// An instant that lies hours ahead of their clock would make their next updates look older than the
// files that they replace. So the newest instant is compared with the time at which its file was
// stored, and where that shows another zone than local, it is used.
func (t *Timeline) WritersClock(local *time.Location) Clock {
	for i := len(t.Instants) - 1; i >= 0; i-- {
		instant, stored := t.Instants[i], t.Instants[i].stored[Requested]
		reading, ok := Clock{time.UTC}.Parse(instant.Time)
		if !ok || stored.IsZero() {
			continue
		}
		gap := reading.Sub(stored)
		offset := gap.Round(15 * time.Minute)
		if (gap-offset).Abs() > 2*time.Minute || offset.Abs() > 14*time.Hour {
			continue // a slow plan, or a copy of the table
		}
		if _, usual := stored.In(local).Zone(); int(offset.Seconds()) != usual {
			return Clock{time.FixedZone("", int(offset.Seconds()))}
		}
		break
	}
	return Clock{local}
}
