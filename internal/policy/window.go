package policy

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // an image with the binary alone has no zones
)

// Windows are the times at which jobs may start. With none, they always may.
type Windows []Window

// Window is a stretch of some days. One that passes midnight belongs to the day on which it opens.
type Window struct {
	text string
	days [7]bool
	// from and to are minutes of the day.
	from, to int
	zone     *time.Location
}

var (
	windowPattern = regexp.MustCompile(`^(?:(\pL[\pL,\s-]*?)\s*)?(?:(\d\d?):(\d\d)\s*-\s*(\d\d?):(\d\d)(?:\s+(\S+))?)?$`)
	errWindow     = errors.New(`it must be like "22:00-06:00", "Sat,Sun" or "Mon-Fri 01:00-05:00 Europe/Berlin"`)
)

// ParseWindow reads days, hours, or both, and after hours a zone.
func ParseWindow(text string) (Window, error) {
	w := Window{text: text, to: 24 * 60, zone: time.Local}
	parts := windowPattern.FindStringSubmatch(strings.NewReplacer("–", "-", "\u00a0", " ").Replace(text))
	if parts == nil || text == "" {
		return w, errWindow
	}
	if err := w.parseDays(parts[1]); err != nil {
		return w, err
	}
	if parts[2] == "" {
		return w, nil
	}
	w.from, w.to = minuteOfDay(parts[2], parts[3]), minuteOfDay(parts[4], parts[5])
	if w.from < 0 || w.to < 0 || w.from == 24*60 {
		return w, errWindow
	}
	if w.from == w.to {
		return w, errors.New("it ends when it begins; a whole day is 00:00-24:00")
	}
	if parts[6] == "" {
		return w, nil
	}
	var err error
	if w.zone, err = time.LoadLocation(parts[6]); err != nil {
		return w, fmt.Errorf("%q is not a time zone such as UTC or Europe/Berlin", parts[6])
	}
	return w, nil
}

// minuteOfDay is negative for a time that there is not.
func minuteOfDay(hour, minute string) int {
	h, _ := strconv.Atoi(hour)
	m, _ := strconv.Atoi(minute)
	if m > 59 || 60*h+m > 24*60 {
		return -1
	}
	return 60*h + m
}

func (w *Window) parseDays(list string) error {
	if list == "" {
		list = "Sun-Sat"
	}
	for span := range strings.SplitSeq(list, ",") {
		first, last, isSpan := strings.Cut(span, "-")
		if !isSpan {
			last = first
		}
		from, to := weekday(first), weekday(last)
		if from < 0 || to < 0 {
			return errWindow
		}
		for day := from; day != to; day = (day + 1) % 7 {
			w.days[day] = true
		}
		w.days[to] = true
	}
	return nil
}

func weekday(name string) int {
	name = strings.ToLower(strings.TrimSpace(name))
	for day := time.Sunday; day <= time.Saturday; day++ {
		if len(name) >= 3 && strings.HasPrefix(strings.ToLower(day.String()), name) {
			return int(day)
		}
	}
	return -1
}

func (w Window) contains(at time.Time) bool {
	at = at.In(w.zone)
	minute, day := 60*at.Hour()+at.Minute(), at.Weekday()
	if w.from < w.to {
		return w.days[day] && minute >= w.from && minute < w.to
	}
	return w.days[day] && minute >= w.from || w.days[(day+6)%7] && minute < w.to
}

// Open reports whether a job may start.
func (all Windows) Open(at time.Time) bool {
	return len(all) == 0 || slices.ContainsFunc(all, func(w Window) bool { return w.contains(at) })
}

func (all Windows) String() string {
	texts := make([]string, len(all))
	for i, w := range all {
		texts[i] = w.text
	}
	return strings.Join(texts, " or ")
}
