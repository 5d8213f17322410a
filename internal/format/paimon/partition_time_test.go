package paimon

import (
	"testing"
	"time"

	"lakecomb/internal/option"
	"lakecomb/internal/table"
)

func partitionTime(formatter, value string) string {
	o := &option.Reader{Stored: map[string]string{}}
	if formatter != "" {
		o.Stored["partition.timestamp-formatter"] = formatter
	}
	clock, err := newPartitionClock(o, pathRules{fields: table.Schema{{Name: "dt", Type: table.Type{Kind: table.String}}}})
	if err != nil {
		return "refused"
	}
	if at, timed := clock.timeOf([]table.Value{{Bytes: []byte(value)}}); timed {
		return at.Format(time.DateTime)
	}
	return "never"
}

// A partition that is misread would be dropped, so anything doubtful never expires.
func FuzzPartitionTime(f *testing.F) {
	for _, c := range [][3]string{
		{"", "2026-1-2", "2026-01-02 00:00:00"},
		{"", "2026-01-02 03:04:05.678", "2026-01-02 03:04:05"},
		{"", "20260102", "never"},
		{"", "2026-02-30", "never"},
		{"", "2026-01-02 and more", "never"},
		{"yyyyMMdd", "20260102", "2026-01-02 00:00:00"},
		{"yyyyMMdd", "2026012", "never"},
		{"dd.MM.yyyy 'at' H", "02.01.2026 at 7", "2026-01-02 07:00:00"},
		{"dd.MM.yyyy", "02x01x2026", "never"},
		{"yyyyMM", "202601", "refused"},
		{"yyMMdd", "260102", "refused"},
		{"yyyy-MM-dd hh", "2026-01-02 07", "refused"},
		{"YYYY-MM-dd", "2026-01-02", "refused"},
	} {
		f.Add(c[0], c[1])
		if got := partitionTime(c[0], c[1]); got != c[2] {
			f.Errorf("%q by %q is %s, not %s", c[1], c[0], got, c[2])
		}
	}
	f.Fuzz(func(_ *testing.T, formatter, value string) { partitionTime(formatter, value) })
}
