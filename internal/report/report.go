// Package report draws tables as HTML pages that need no script and no network. Whatever comes from
// a table goes through the templates' escaping. It does no I/O and must not know any format.
package report

import (
	"embed"
	"fmt"
	"html/template"
	"io"
	"strings"
	"time"

	"lakecomb/internal/text"

	"lakecomb"
)

//go:embed *.html *.css
var files embed.FS

var pages = template.Must(template.New("").Funcs(template.FuncMap{
	"size":    text.FormatSize,
	"share":   text.FormatShare,
	"age":     text.FormatAge,
	"overdue": OverdueText,
	"text":    func(v any) string { return text.Printable(strings.ReplaceAll(fmt.Sprint(v), "\n", " ")) },
	"number":  text.FormatNumber[int],
	"long":    text.FormatNumber[int64],
	"since":   func(at time.Time) string { return text.FormatAge(max(0, time.Since(at).Seconds())) },
	"percent": func(share float64) string { return fmt.Sprintf("%.2f", 100*share) },
	"class":   func(state string) string { return strings.ReplaceAll(state, " ", "-") },
	"plot":    newPlot,
	"bars":    newBars,
}).ParseFS(files, "*"))

// Table is the page of one table.
type Table struct {
	Name string
	// Inspection is nil if there is a Problem.
	*lakecomb.Inspection
	Problem error
	// Home, if set, links to the overview.
	Home string
	Runs []RunRow
}

// Write renders the page.
func (t Table) Write(w io.Writer) error { return pages.ExecuteTemplate(w, "table.html", t) }

// Overview is the page of a warehouse.
type Overview struct {
	Tables  []TableRow
	Runs    []RunRow
	Problem error
}

// Write renders the page.
func (o Overview) Write(w io.Writer) error { return pages.ExecuteTemplate(w, "overview.html", o) }

// Sum adds up the tables.
func (o Overview) Sum() (sum TableRow) {
	for _, t := range o.Tables {
		sum.Files += t.Files
		sum.SmallFiles += t.SmallFiles
		sum.Bytes += t.Bytes
		sum.PendingBytes += t.PendingBytes
	}
	return sum
}

// TableRow is a table in an overview. It has no state or link outside a service.
type TableRow struct {
	Name, Link, State, Note string
	lakecomb.Totals
	PendingBytes int64
}

// RunRow is a run that has ended.
type RunRow struct {
	Table, Link, Command, Outcome, Note string
	Started                             time.Time
	Seconds                             float64
	BytesWritten                        int64
	FilesBefore, FilesAfter             int
}

// bar is one of a histogram.
type bar struct {
	lakecomb.SizeBin
	Height float64
	Small  bool
}

func newBars(in *lakecomb.Inspection) (bars []bar) {
	most := 1
	for _, bin := range in.Sizes {
		most = max(most, bin.Files)
	}
	for _, bin := range in.Sizes {
		bars = append(bars, bar{bin, float64(bin.Files) / float64(most), bin.Under*3/4 < in.SmallFileSize})
	}
	return bars
}
