package report

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"

	"lakecomb"
	"lakecomb/internal/text"
)

// Table is the page of one table.
type Table struct {
	Name string
	// Live is set for the page of a service, which also gives the Status, the Rules and the Runs.
	Live       bool
	Status     *TableRow
	PolicyFile string
	Rules      []string
	Runs       []RunRow
	// Inspection is nil if there is a Problem.
	Inspection *lakecomb.Inspection
	Problem    error
	Commands   []Command
	// History is newest first.
	History        []lakecomb.Commit
	HistoryProblem error
}

// Command is one that works in any folder.
type Command struct{ Text, Note string }

// ReadHistory adds the table's last commits. The rest of the page is of use even if they cannot be read.
func (t *Table) ReadHistory(ctx context.Context, from *lakecomb.Table) {
	t.History, t.HistoryProblem = from.History(ctx, lakecomb.HistoryOptions{Limit: CommitsShown})
}

// Write renders the page.
func (t Table) Write(w io.Writer) error { return pages.ExecuteTemplate(w, "table.html", t) }

// bar is one row of a bar chart.
type bar struct {
	Label string
	// Length is a share of the longest.
	Length float64
	Marked bool
	Files  int
	Bytes  int64
}

// scaled gives bars their lengths by a figure.
func scaled(bars []bar, figure func(bar) int64) []bar {
	most := int64(1)
	for _, b := range bars {
		most = max(most, figure(b))
	}
	for i, b := range bars {
		bars[i].Length = float64(figure(b)) / float64(most)
	}
	return bars
}

func byBytes(b bar) int64 { return b.Bytes }

// SizeBars marks those of small files.
func (t Table) SizeBars() (bars []bar) {
	for _, bin := range t.Inspection.Sizes {
		small := bin.Under*3/4 < t.Inspection.SmallFileSize
		bars = append(bars, bar{Label: text.FormatSize(bin.Under), Marked: small, Files: bin.Files, Bytes: bin.Bytes})
	}
	return scaled(bars, func(b bar) int64 { return int64(b.Files) })
}

// LevelBars marks level 0.
func (t Table) LevelBars() (bars []bar) {
	if t.Inspection.PrimaryKey == nil {
		return nil
	}
	for _, level := range t.Inspection.PrimaryKey.Levels {
		bars = append(bars, bar{Label: fmt.Sprint(level.Level), Marked: level.Level == 0, Files: level.Files, Bytes: level.Bytes})
	}
	return scaled(bars, byBytes)
}

const logBars = 12

// LogBars are for the partitions with the most bytes of logs.
func (t Table) LogBars() (bars []bar) {
	for _, p := range t.Inspection.Partitions {
		if p.LogFiles > 0 {
			bars = append(bars, bar{Label: cmp.Or(p.Partition, "all"), Marked: true, Files: p.LogFiles, Bytes: p.LogBytes})
		}
	}
	slices.SortStableFunc(bars, func(a, b bar) int { return cmp.Compare(b.Bytes, a.Bytes) })
	return scaled(bars[:min(len(bars), logBars)], byBytes)
}
