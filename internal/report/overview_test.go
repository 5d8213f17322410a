package report

import (
	"bytes"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"lakecomb"
	"lakecomb/internal/fixture"
)

func manyTables(query string) Overview {
	o := Overview{Live: true, Choice: ParseChoice(fixture.Must(url.ParseQuery(query)))}
	o.Tables = append(o.Tables, TableRow{Name: "db.db/broken", State: "unreadable", Tone: Bad})
	for i := range 10_000 {
		o.Tables = append(
			o.Tables,
			TableRow{Name: fmt.Sprint("db.db/t", i), State: "in shape", Totals: &lakecomb.Totals{Files: i}},
		)
	}
	return o
}

func TestTheListFollowsTheReadersChoice(t *testing.T) {
	for query, want := range map[string]string{
		"":                         "db.db/broken 1-50 of 10001 | ?page=2#tables",
		"order=files":              "db.db/t9999 1-50 of 10001 | ?order=files&page=2#tables",
		"order=files&page=999":     "db.db/broken 10001-10001 of 10001 ?order=files&page=200#tables|",
		"search=+DB.T999":          "db.db/t999 1-11 of 11 |",
		"state=unreadable&order=?": "db.db/broken 1-1 of 1 |",
		"state=in+shape&page=2":    "db.db/t50 51-100 of 10000 ?state=in+shape#tables| ?page=3&state=in+shape#tables",
	} {
		l := manyTables(query).List()
		got := fmt.Sprintf("%s %d-%d of %d %s| %s", l.Rows[0].Name, l.First, l.Last, l.Found, l.Previous, l.Next)
		if strings.TrimSpace(got) != want {
			t.Errorf("%s: %s", query, got)
		}
	}
}

func TestThePageOfManyTablesIsSmall(t *testing.T) {
	var page bytes.Buffer
	if err := manyTables("").Write(&page); err != nil || page.Len() > 100_000 {
		t.Error(page.Len(), err)
	}
	if !strings.Contains(page.String(), "1 of 10,001 tables needs attention") {
		t.Error("the heading does not count the tables")
	}
}

func TestOneColumnOverlapsAcrossRows(t *testing.T) {
	plane := &lakecomb.Plane{Boxes: [][4]float32{{0, 1, 0, 0.5}, {0, 1, 0.5, 1}}}
	if depth := fixture.Must(newPlot(plane, "", "")).Depth; depth != 2 {
		t.Error(depth)
	}
}
