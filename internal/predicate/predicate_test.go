package predicate

import (
	"errors"
	"strings"
	"testing"

	"lakecomb/internal/table"
)

var testSchema = table.Schema{
	{
		Name: "n",
		Type: table.Type{Kind: table.Int8},
	},
	{Name: "date", Type: table.Type{Kind: table.Date}},
	{Name: "my text", Type: table.Type{Kind: table.String}},
	{
		Name: "fare",
		Type: table.Type{Kind: table.Decimal, Precision: 5, Scale: 2},
	},
	{Name: "at", Type: table.Type{Kind: table.Timestamp, Precision: 3}},
	{
		Name: "flag",
		Type: table.Type{Kind: table.Boolean},
	},
	{Name: "none", Type: table.Type{Kind: table.Int32}},
	{Name: "list", Type: table.Type{Kind: table.List}},
}

func TestPredicateOnOneRow(t *testing.T) {
	row := []table.Value{
		{Int: 3},
		{Int: 20454},
		{Bytes: []byte("it's")},
		{Int: -125},
		{Int: 20454*86400000 + 1500},
		{Int: 1},
		table.Null(),
		table.Null(),
	}
	for want, conditions := range map[bool][]string{
		true: {
			"n = 3", "N==3.0", "n = '3'", "n<>4", "n > 2.5", "n < 3.5", "n != 3.5", "n < 1e30", "n > -1e30", "4 > n", "n in (1, 3)", "n not in (1, 2)",
			"n between 3 and 3", "n not between 4 and 9", "not not n = 3", "not (n = 3 and flag = false)", "n = 1 or n = 2 or n = 3 and flag",
			"date = '2026-01-01'", "date = DATE '2026-1-1'", "date < '2026-01-01 00:00:01'", "date '2025-12-31' < date",
			"`my text` = 'it''s'", `"my text" = "it's"`, "fare = -1.25", "fare < -1.249", "fare >= -125e-2",
			"at = '2026-01-01 00:00:01.5'", "at = timestamp '2026-01-01T01:00:01.500+01:00'", "at > '2026-01-01'", "at < '2026-01-01 00:00:01.5001'",
			"flag", "flag = TRUE", "none is null", "not none is not null", "list is null", "n in (3, null)",
			"WHERE n = 3", "n = 3;", " where n = 3 ; ", "`my text` != '‘it’'",
		},
		false: {
			"n = 3.5", "n >= 3.5", "n = 259", "n > 1e30", "not n < 3.5", "not flag", "n = 3 and (flag = false or n = 2)",
			"none = 1", "not none = 1", "none != 1.5", "none not in (1)", "none < 1e30", "n = null", "not n = null", "n not in (4, null)",
			"date = '2026-01-01 00:00:01'", "at >= '2026-01-01 00:00:01.5001'", "fare > -1.25",
		},
	} {
		for _, condition := range conditions {
			p, err := Parse(condition, testSchema)
			if got := p.MayMatch(1, func(c int) table.Stats { return table.StatsOf(row[c], 1) }); err != nil || got != want {
				t.Errorf("%s: %v, %v", condition, got, err)
			}
		}
	}
}

func TestPredicateErrorsPointAtThePlace(t *testing.T) {
	for condition, want := range map[string]string{
		"n = 3 and":                          "character 10: expected a column, but the condition ends",
		"n = 3 flag":                         "character 7: expected AND, OR or the end\n  n = 3 flag\n        ^",
		"fair > 1":                           `character 1: column "fair" does not exist; did you mean "fare"?`,
		"date = 2026-01-01":                  "character 8: a date needs quotes",
		"date = '01/02/2026'":                `"01/02/2026" is not a date such as '2026-01-31'`,
		"`my text` = 'open":                  "character 13: this quote is never closed",
		"(n = 1":                             "expected ), but the condition ends",
		"n like 'a'":                         "character 3: expected a comparison",
		"`my text` = ‘it’":                   "curly",
		"n = 3; n = 4":                       "character 8",
		"n = abc":                            "expected a number or a quoted value",
		"list = 1":                           `column "list" is a list and cannot be compared`,
		"n = 1e99999":                        "is not a number",
		strings.Repeat("(", 1e5):             "nested deeper than the limit of 100",
		strings.Repeat("not ", 1e3) + "flag": "nested deeper than the limit of 100",
	} {
		if _, err := Parse(condition, testSchema); !errors.Is(err, table.ErrUsage) || !strings.Contains(err.Error(), want) {
			t.Errorf("%.30s: %v", condition, err)
		}
	}
}

func FuzzParse(f *testing.F) {
	f.Add("not (n between 1 and 2.5 or `my text` in ('a', x'00')) and at > '2026-01-01 10:00Z'")
	f.Add("at > now() - interval '36' hours or `my text` = date_format(date_sub(current_date, 7), 'yyyyMMdd')")
	f.Fuzz(func(t *testing.T, condition string) {
		p, err := Parse(condition, testSchema)
		if err != nil && !errors.Is(err, table.ErrUsage) {
			t.Fatal(err)
		}
		if err == nil {
			p.MayMatch(1, func(int) table.Stats { return table.UnknownStats() })
		}
	})
}
