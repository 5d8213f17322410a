// Package option reads the options of tables and of runs: typed values, names, and files of Java
// properties. It must not know which options a format has.
package option

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"lakecomb/internal/table"
	"lakecomb/internal/text"
)

// Reader reads typed values. It keeps the first error, and returns the fallback for a bad value.
type Reader struct {
	Stored, Overrides map[string]string
	Err               error
}

// LookUp returns the value under the first of some spellings that has one. An override beats them all.
func (o *Reader) LookUp(keys ...string) (key, value string, found bool) {
	for _, values := range []map[string]string{o.Overrides, o.Stored} {
		for _, key := range keys {
			if value, found := values[key]; found {
				return key, value, true
			}
		}
	}
	return "", "", false
}

// Get reads a value with parse. An error says that it must be what is wanted.
func Get[T any](o *Reader, fallback T, wanted string, parse func(string) (T, bool), keys ...string) T {
	key, text, found := o.LookUp(keys...)
	if !found {
		return fallback
	}
	value, ok := parse(strings.TrimSpace(text))
	if ok {
		return value
	}
	if _, overridden := o.Overrides[key]; o.Err == nil && overridden {
		o.Err = table.Usagef("the option %s is %q, but must be %s", key, text, wanted)
	} else if o.Err == nil {
		o.Err = fmt.Errorf("the table's option %s is %q, but must be %s", key, text, wanted)
	}
	return fallback
}

// Text reads a value as it is.
func (o *Reader) Text(fallback string, keys ...string) string {
	if _, value, found := o.LookUp(keys...); found {
		return value
	}
	return fallback
}

// Word reads a value in lower case.
func (o *Reader) Word(fallback string, keys ...string) string {
	return strings.ToLower(strings.TrimSpace(o.Text(fallback, keys...)))
}

// Flag reads true or false.
func (o *Reader) Flag(fallback bool, keys ...string) bool {
	return Get(o, fallback, "true or false", func(text string) (bool, bool) {
		return strings.EqualFold(text, "true"), strings.EqualFold(text, "true") || strings.EqualFold(text, "false")
	}, keys...)
}

// Number reads a whole number.
func (o *Reader) Number(fallback int, key string) int {
	return Get(o, fallback, "a whole number", func(text string) (int, bool) {
		n, err := strconv.Atoi(text)
		return n, err == nil
	}, key)
}

// Ratio reads a number from 0 to 1.
func (o *Reader) Ratio(fallback float64, key string) float64 {
	return Get(o, fallback, "a number from 0 to 1", func(text string) (float64, bool) {
		f, err := strconv.ParseFloat(text, 64)
		return f, err == nil && f >= 0 && f <= 1
	}, key)
}

// Size reads a positive number of bytes.
func (o *Reader) Size(fallback int64, keys ...string) int64 {
	return Get(o, fallback, "a size such as 128 mb", func(given string) (int64, bool) {
		n, err := text.ParseSize(given)
		return n, err == nil && n > 0
	}, keys...)
}

var durationPattern = regexp.MustCompile(`^(\d{1,19})\s*(\pL*)$`)

// durationUnits has the spellings that Paimon takes. Those of more than two letters may end in an s.
var durationUnits = map[string]time.Duration{
	"ns": time.Nanosecond, "nano": time.Nanosecond, "nanosecond": time.Nanosecond,
	"µs": time.Microsecond, "micro": time.Microsecond, "microsecond": time.Microsecond,
	"": time.Millisecond, "ms": time.Millisecond, "milli": time.Millisecond, "millisecond": time.Millisecond,
	"s": time.Second, "sec": time.Second, "second": time.Second,
	"m": time.Minute, "min": time.Minute, "minute": time.Minute,
	"h": time.Hour, "hour": time.Hour, "d": 24 * time.Hour, "day": 24 * time.Hour,
}

// longestDuration is 146 years, and stands for any longer time. It can be doubled.
const longestDuration = 1<<62 - 1

// Duration reads a time with its unit.
func (o *Reader) Duration(fallback time.Duration, key string) time.Duration {
	return Get(o, fallback, "a time such as 10 s", ParseDuration, key)
}

// ParseDuration reads a whole number of milliseconds, or of the unit after it.
func ParseDuration(text string) (time.Duration, bool) {
	parts := durationPattern.FindStringSubmatch(strings.ToLower(strings.TrimSpace(text)))
	if parts == nil {
		return 0, false
	}
	name := parts[2]
	if len(name) > 3 {
		name = strings.TrimSuffix(name, "s")
	}
	unit, known := durationUnits[name]
	n, err := strconv.ParseInt(parts[1], 10, 64)
	if !known || err != nil {
		return 0, false
	}
	return min(time.Duration(n), longestDuration/unit) * unit, true
}
