package paimon

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"path"
	"slices"
	"strings"
	"time"

	"lakecomb/internal/option"
	"lakecomb/internal/table"
)

// tagRules say which tags a table makes of itself. Their times are wall-clock times, held here as UTC.
type tagRules struct {
	// zone is nil if the table makes none.
	zone          *time.Location
	byWatermark   bool
	period, delay time.Duration
	// layout spells the start of a period as a tag's name.
	layout string
	// fillsGaps names a tag after the period that follows the last tag's, however long ago that was.
	fillsGaps bool
	// most and lifetime are no limits if they are zero.
	most     int
	lifetime time.Duration

	expire, successFiles bool
}

var (
	tagPeriods = map[string]time.Duration{"daily": 24 * time.Hour, "hourly": time.Hour, "two-hours": 2 * time.Hour}
	tagLayouts = map[string]string{
		"with_dashes": "2006-01-02 15", "without_dashes": "20060102 15", "without_dashes_and_spaces": "2006010215",
	}
)

func readTagRules(o *option.Reader) (tagRules, error) {
	r := tagRules{
		delay:        o.Duration(0, "tag.creation-delay"),
		fillsGaps:    o.Flag(false, "tag.automatic-completion"),
		most:         o.Number(0, "tag.num-retained-max"),
		lifetime:     o.Duration(0, "tag.default-time-retained"),
		expire:       o.Flag(true, "tag.time-expire-enabled"),
		successFiles: o.Flag(false, "tag.create-success-file"),
	}
	switch o.Word("none", "tag.automatic-creation") {
	case "process-time":
		r.zone = option.Get(o, time.Local, "a time zone", parseZone, "sink.process-time-zone")
	case "watermark":
		r.zone = option.Get(o, time.UTC, "a time zone", parseZone, "sink.watermark-time-zone")
		r.byWatermark = true
	default:
		return r, o.Err
	}
	period := o.Word("daily", "tag.creation-period")
	r.period, r.layout = tagPeriods[period], tagLayouts[o.Word("with_dashes", "tag.period-formatter")]
	switch period {
	case "daily":
		r.layout = strings.TrimSpace(strings.TrimSuffix(r.layout, "15"))
	case "two-hours":
		r.layout = tagLayouts["with_dashes"]
	}
	if every := o.Duration(0, "tag.creation-period-duration"); every > 0 {
		r.period, r.layout = every, "200601021504"
	}
	if o.Err == nil && (r.period < time.Minute || r.layout == "" || r.delay >= r.period) {
		return r, table.Unsupportedf(
			"the table's tag.creation-period, tag.period-formatter or tag.creation-delay is not supported",
		)
	}
	return r, o.Err
}

// parseZone takes a name such as Asia/Shanghai, or an offset such as GMT+08:00.
func parseZone(name string) (*time.Location, bool) {
	offset := strings.TrimPrefix(strings.TrimPrefix(name, "GMT"), "UTC")
	if len(offset) == 2 { // as in GMT+8
		offset = offset[:1] + "0" + offset[1:]
	}
	for _, layout := range []string{"Z07:00", "Z0700", "Z07"} {
		if at, err := time.Parse(layout, offset); err == nil {
			_, seconds := at.Zone()
			return time.FixedZone(name, seconds), true
		}
	}
	zone, err := time.LoadLocation(name)
	return zone, err == nil
}

// wallTime returns what a clock shows at an instant, as UTC.
func wallTime(at time.Time, zone *time.Location) time.Time {
	_, offset := at.In(zone).Zone()
	return at.UTC().Add(time.Duration(offset) * time.Second)
}

// periodOf returns the start of the period that a tag is named after, if it is an automatic one.
func (r tagRules) periodOf(tag reference) (time.Time, bool) {
	name := tagName(tag)
	if r.period == tagPeriods["daily"] && !strings.Contains(r.layout, "15") {
		name, _, _ = strings.Cut(name, " ") // it may be from when the table made hourly ones
	}
	start, err := time.Parse(r.layout, name)
	return start, err == nil && start.Format(r.layout) == name
}

func tagName(tag reference) string {
	_, name, _ := strings.Cut("/"+tag.path, "/tag/tag-")
	return name
}

func (r tagRules) timeOf(s *snapshot) (time.Time, bool) {
	millis := s.TimeMillis
	if r.byWatermark {
		millis = math.MinInt64
		_ = json.Unmarshal(s.fields["watermark"], &millis) // it may be absent or null
	}
	return wallTime(time.UnixMilli(millis), r.zone), millis != math.MinInt64
}

// plan returns the tags that are due, and those that are to go. Each period gets the first snapshot after its end.
func (r tagRules) plan(b *branch, tags, snapshots []reference, now time.Time) (due, expired []reference) {
	var automatic []reference
	var last reference
	var next time.Time
	for _, tag := range tags {
		if r.expire && tag.outlived(now) {
			expired = append(expired, tag)
		}
		if start, isAutomatic := r.periodOf(tag); r.zone != nil && isAutomatic {
			automatic = append(automatic, tag)
			if !start.Before(next) || last.snapshot == nil {
				last, next = tag, start.Add(r.period)
			}
		}
	}
	for _, s := range snapshots {
		if r.zone == nil || last.snapshot != nil && s.ID <= last.ID {
			continue
		}
		at, timed := r.timeOf(s.snapshot)
		if !timed || !next.IsZero() && at.Add(-r.delay).Before(next.Add(r.period)) {
			continue
		}
		period := r.period.Milliseconds()
		start := time.UnixMilli(at.UnixMilli()/period*period - period).UTC()
		if r.fillsGaps && !next.IsZero() {
			start = next
		}
		next = start.Add(r.period)
		// One that would have expired by now may well have been there, and must not come back.
		if r.lifetime == 0 || !r.expire || now.Sub(time.UnixMilli(s.TimeMillis)) < r.lifetime {
			due = append(
				due,
				reference{snapshot: s.snapshot, path: path.Join(b.dir, "tag", "tag-"+start.Format(r.layout)), kind: tagReference},
			)
		}
	}
	return r.keepNewest(automatic, due, expired)
}

// keepNewest applies tag.num-retained-max, as Paimon does whenever it makes a tag.
func (r tagRules) keepNewest(automatic, due, expired []reference) (_, _ []reference) {
	if r.most <= 0 || len(due) == 0 {
		return due, expired
	}
	due = due[max(0, len(due)-r.most):]
	slices.SortFunc(automatic, func(a, b reference) int { return cmp.Compare(a.ID, b.ID) })
	for _, tag := range automatic[:max(0, len(automatic)+len(due)-r.most)] {
		if !slices.Contains(expired, tag) {
			expired = append(expired, tag)
		}
	}
	return due, expired
}

// outlived reports whether a tag states a lifetime, and is past it.
func (s *snapshot) outlived(now time.Time) bool {
	var made [7]int
	var seconds *float64
	if json.Unmarshal(s.fields["tagCreateTime"], &made) != nil || json.Unmarshal(s.fields["tagTimeRetained"], &seconds) != nil {
		return false
	}
	at := time.Date(made[0], time.Month(made[1]), made[2], made[3], made[4], made[5], made[6], time.Local)
	return made[1] != 0 && seconds != nil && now.Sub(at).Seconds() > *seconds
}

// create fails with a conflict if the tag is there already, since it could then be of another snapshot.
func (r tagRules) create(ctx context.Context, b *branch, tag reference) error {
	now := time.Now()
	fields := maps.Clone(tag.fields)
	if r.lifetime > 0 {
		fields["tagCreateTime"] = fmt.Appendf(nil, "[%d, %d, %d, %d, %d, %d, %d]",
			now.Year(), now.Month(), now.Day(), now.Hour(), now.Minute(), now.Second(), now.Nanosecond())
		fields["tagTimeRetained"] = fmt.Appendf(nil, "%.9f", r.lifetime.Seconds())
	}
	data, err := json.MarshalIndent(fields, "", "  ")
	if err != nil {
		return err
	}
	err = b.store.PutIfAbsent(ctx, tag.path, data)
	if errors.Is(err, fs.ErrExist) {
		return table.Conflictf("another writer made %s", tag.path)
	}
	if err != nil || !r.successFiles {
		return err
	}
	success := fmt.Appendf(nil, `{"creationTime": %d, "modificationTime": %[1]d}`, now.UnixMilli())
	return b.store.Put(ctx, path.Join(b.dir, "tag", "tag-success-file", tagName(tag)+"_SUCCESS"), success)
}
