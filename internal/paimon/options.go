package paimon

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"lakecomb/internal/table"
)

// runOptions are those that -o may override. The others describe how the table's files lie, or mean
// nothing to Lakecomb, so to override one would be wrong or would do nothing.
var runOptions = []string{
	"branch", "bucket-append-ordered", "clustering.columns", "clustering.strategy",
	"commit.max-retries", "commit.max-retry-wait", "commit.min-retry-wait",
	"compaction.delete-ratio-threshold", "compaction.min.file-num", "compaction.small-file-ratio",
	"file.block-size", "file.compression", "file.compression.zstd-level",
	"manifest-sort.enabled", "manifest-sort.max-rewrite-size", "manifest-sort.partition-field",
	"manifest.compression", "manifest.full-compaction-threshold-size", "manifest.merge-min-count", "manifest.target-file-size",
	"metadata.stats-dense-store", "metadata.stats-keep-first-n-columns", "metadata.stats-mode",
	"parquet.block.size", "parquet.compression", "parquet.enable.dictionary",
	"sink.clustering.by-columns", "sink.clustering.strategy", "target-file-size",
}

// createOptions are those that a new table may be given.
var createOptions = append([]string{
	"deletion-vectors.enabled", "partition.default-name", "partition.legacy-name", "write-only",
}, runOptions[1:]...)

func statsModeOption(column string) string { return "fields." + column + ".stats-mode" }

func checkOptionNames(given map[string]string, columns table.Schema, allowed []string) error {
	allowed = slices.Clone(allowed)
	for _, column := range columns {
		allowed = append(allowed, statsModeOption(column.Name))
	}
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if slices.Contains(allowed, key) {
			continue
		}
		if near, ok := table.Nearest(key, allowed); ok {
			return table.Usagef("unknown option %q; did you mean %q?", key, near)
		}
		return table.Usagef("the option %q is unknown, or is not one that Lakecomb can set; the manual's page on Paimon lists those", key)
	}
	return nil
}

// options reads typed values. It keeps the first error, and returns the fallback for a bad value.
type options struct {
	stored, overrides map[string]string
	err               error
}

// lookUp returns the value under the first of some spellings that has one. An override beats them all.
func (o *options) lookUp(keys ...string) (key, value string, found bool) {
	for _, values := range []map[string]string{o.overrides, o.stored} {
		for _, key := range keys {
			if value, found := values[key]; found {
				return key, value, true
			}
		}
	}
	return "", "", false
}

func option[T any](o *options, fallback T, wanted string, parse func(string) (T, bool), keys ...string) T {
	key, text, found := o.lookUp(keys...)
	if !found {
		return fallback
	}
	value, ok := parse(strings.TrimSpace(text))
	if ok {
		return value
	}
	if _, overridden := o.overrides[key]; o.err == nil && overridden {
		o.err = table.Usagef("the option %s is %q, but must be %s", key, text, wanted)
	} else if o.err == nil {
		o.err = fmt.Errorf("the table's option %s is %q, but must be %s", key, text, wanted)
	}
	return fallback
}

func (o *options) text(fallback string, keys ...string) string {
	if _, value, found := o.lookUp(keys...); found {
		return value
	}
	return fallback
}

func (o *options) word(fallback string, keys ...string) string {
	return strings.ToLower(strings.TrimSpace(o.text(fallback, keys...)))
}

func (o *options) flag(fallback bool, key string) bool {
	return option(o, fallback, "true or false", func(text string) (bool, bool) {
		return strings.EqualFold(text, "true"), strings.EqualFold(text, "true") || strings.EqualFold(text, "false")
	}, key)
}

func (o *options) number(fallback int, key string) int {
	return option(o, fallback, "a whole number", func(text string) (int, bool) {
		n, err := strconv.Atoi(text)
		return n, err == nil
	}, key)
}

func (o *options) ratio(fallback float64, key string) float64 {
	return option(o, fallback, "a number from 0 to 1", func(text string) (float64, bool) {
		f, err := strconv.ParseFloat(text, 64)
		return f, err == nil && f >= 0 && f <= 1
	}, key)
}

func (o *options) size(fallback int64, keys ...string) int64 {
	return option(o, fallback, "a size such as 128 mb", func(text string) (int64, bool) {
		n, err := table.ParseSize(text)
		return n, err == nil && n > 0
	}, keys...)
}

var durationPattern = regexp.MustCompile(`^(\d{1,9})\s*(?:(ms|millis?|milliseconds?|)|(s|secs?|seconds?)|(m|min|minutes?)|(h|hours?)|(d|days?))$`)

func (o *options) duration(fallback time.Duration, key string) time.Duration {
	return option(o, fallback, "a time such as 10 s", func(text string) (time.Duration, bool) {
		parts := durationPattern.FindStringSubmatch(strings.ToLower(text))
		if parts == nil {
			return 0, false
		}
		n, _ := strconv.Atoi(parts[1])
		unit := time.Millisecond
		for i, larger := range []time.Duration{time.Second, time.Minute, time.Hour, 24 * time.Hour} {
			if parts[3+i] != "" {
				unit = larger
			}
		}
		return time.Duration(min(n, int(1<<62/unit))) * unit, true
	}, key)
}
