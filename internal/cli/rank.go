package cli

import (
	"cmp"
	"context"
	"slices"
	"time"

	"lakecomb"
	"lakecomb/internal/flagname"
	"lakecomb/internal/nextstep"
	"lakecomb/internal/report"
	"lakecomb/internal/table"
	"lakecomb/internal/text"
	"lakecomb/internal/work"
)

// rankedTable has an inspection or an error.
type rankedTable struct {
	Name  string `json:"name"`
	Error string `json:"error,omitempty"`
	Next  string `json:"next,omitempty"`
	*lakecomb.Inspection
}

// rank inspects a warehouse. A table that cannot be read comes first, with the reason.
func (a *app) rank(ctx context.Context, warehouse *lakecomb.Warehouse, names []string,
	open lakecomb.OpenOptions, options lakecomb.InspectOptions, html string,
) error {
	if len(options.By)+len(options.Queries)+len(options.Before) > 0 {
		return table.Usagef("--by, --queries and --before are for one table, and this is %s", text.Count(len(names), "table"))
	}
	tables := make([]rankedTable, len(names))
	err := work.NewPool(4).Overlap(ctx, len(names), func(ctx context.Context, i int) error {
		t, err := warehouse.Open(ctx, names[i], open)
		tables[i].Name = names[i]
		if err == nil {
			tables[i].Inspection, err = t.Inspect(ctx)
		}
		if err != nil {
			tables[i].Error, tables[i].Next = flagname.Respell(err.Error()), nextstep.For(err)
		} else {
			report.Respell(tables[i].Inspection)
		}
		return ctx.Err()
	})
	if err != nil {
		return err
	}
	slices.SortStableFunc(tables, func(a, b rankedTable) int {
		if a.Error != "" || b.Error != "" {
			return min(1, len(b.Error)) - min(1, len(a.Error))
		}
		return cmp.Or(cmp.Compare(b.ExpectedGain, a.ExpectedGain), len(b.Advice)-len(a.Advice))
	})
	overview := report.Overview{AsOf: time.Now()}
	for _, t := range tables {
		overview.Tables = append(overview.Tables, t.row())
	}
	if err := writePage(html, overview.Write); err != nil {
		return err
	}
	return a.emit(map[string]any{"tables": tables}, func(p *page) { p.ranking(tables, overview.Tables) })
}

func (t rankedTable) row() report.TableRow {
	if t.Error != "" {
		return report.TableRow{Name: t.Name, State: "failing", Tone: report.Bad, Reason: t.Error, Next: t.Next}
	}
	row := report.TableRow{Name: t.Name, State: "in shape", Tone: report.Good, Totals: &t.Totals, Reason: t.Unsupported}
	if t.Unsupported != "" {
		row.State, row.Tone, row.Next = "unsupported", report.Warning, nextstep.For(lakecomb.ErrUnsupported)
	}
	if t.PrimaryKey != nil {
		row.SortedRuns = t.PrimaryKey.MostSortedRuns
	}
	for _, advice := range t.Advice {
		row.State, row.Tone = "waiting", report.Waiting
		row.PendingBytes += advice.Bytes
	}
	return row
}

func (p *page) ranking(tables []rankedTable, rows []report.TableRow) {
	const most = 2 * mostListed
	grid := [][]string{{"table", "files", "small", "size", "to rewrite", "state"}}
	for _, row := range rows[:min(len(rows), most)] {
		if row.Totals == nil {
			grid = append(grid, []string{row.Name, "?", "?", "?", "?", row.State})
			continue
		}
		grid = append(
			grid,
			[]string{
				row.Name,
				number(row.Files),
				number(row.SmallFiles),
				text.FormatSize(row.Bytes),
				text.FormatSize(row.PendingBytes),
				row.State,
			},
		)
	}
	p.line("%s, those in most need first.", text.Count(len(tables), "table"))
	p.line("")
	p.grid(4, grid...)
	if len(rows) > most {
		p.line("  and %d more; --json lists them all", len(rows)-most)
	}
	p.line("")
	for _, t := range tables[:min(len(tables), most)] {
		if t.Error != "" {
			p.line("Cannot read %s", t.Error)
		} else if len(t.Advice) > 0 {
			p.line("Begin with this, which rewrites %s: %s.", text.FormatSize(t.Advice[0].Bytes), t.Advice[0].Gain)
			p.line("  %s", t.Advice[0].Command)
			break
		}
	}
}
