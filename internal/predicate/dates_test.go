package predicate

import (
	"reflect"
	"strings"
	"testing"
	"time"

	"lakecomb/internal/table"
)

var dateSchema = table.Schema{
	{Name: "day", Type: table.Type{Kind: table.Date}},
	{Name: "dt", Type: table.Type{Kind: table.String}},
}

func TestARelativeDateIsTheLiteralThatItStandsFor(t *testing.T) {
	now := time.Date(2026, 3, 31, 10, 30, 0, 0, time.UTC)
	for relative, literal := range map[string]string{
		"current_date":                                    "2026-03-31",
		"CURRENT_DATE() - 7":                              "2026-03-24",
		"current_date-7":                                  "2026-03-24",
		"current_date + 1":                                "2026-04-01",
		"date_sub(current_date, 31)":                      "2026-02-28",
		"current_date - interval 1 month":                 "2026-02-28",
		"current_date - INTERVAL '2' WEEK":                "2026-03-17",
		"current_date - interval '7 days'":                "2026-03-24",
		"now() - interval 36 hours":                       "2026-03-29 22:30:00",
		"date_format(current_date - 7, 'yyyyMMdd')":       "20260324",
		"date_format(current_timestamp, 'yyyy/MM/dd HH')": "2026/03/31 10",
	} {
		got, err := parse(&parser{text: "dt >= " + relative, schema: dateSchema, now: now})
		want, _ := Parse("dt >= '"+literal+"'", dateSchema)
		if got.dateAsText = false; err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %+v, %v", relative, got, err)
		}
	}
}

func TestAMistakeInARelativeDateIsFoundWithoutATable(t *testing.T) {
	for condition, want := range map[string]string{
		"day > current_date - interval 7 fortnights": "expected minutes, hours, days",
		"day > current_date - 1.5":                   "a whole number",
		"dt > date_format(current_date, 'YYYY')":     `"YYYY" is not one of yyyy`,
		"day > date_sub(yesterday, 1)":               "current_date or current_timestamp",
	} {
		if err := CheckSyntax(condition); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v", condition, err)
		}
	}
}
