package report

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"lakecomb"
	"lakecomb/internal/text"
)

// CommitsShown is how far the pages look back in a table's history, and commitsListed how many they name.
const (
	CommitsShown  = 100
	commitsListed = 15
)

// Gain is what some of Lakecomb's rewrites have done.
type Gain struct {
	Commits int
	// Files is how many fewer there are for them, and LogBytes is what they merged.
	Files    int
	LogBytes int64
}

// Add adds another to it.
func (g *Gain) Add(other Gain) {
	g.Commits += other.Commits
	g.Files += other.Files
	g.LogBytes += other.LogBytes
}

// GainOf adds up the rewrites among some commits.
func GainOf(commits []lakecomb.Commit) (gain Gain) {
	for _, c := range commits {
		if !isRewrite(c) {
			continue
		}
		gain.Add(Gain{Commits: 1, Files: c.Before.Files - c.After.Files})
		if c.Before.LogBytes != nil && c.After.LogBytes != nil {
			gain.LogBytes += *c.Before.LogBytes - *c.After.LogBytes
		}
	}
	return gain
}

func isRewrite(c lakecomb.Commit) bool {
	return c.Lakecomb != nil && slices.Contains([]string{"optimize", "compact", ""}, c.Lakecomb.Command)
}

// Gain is that of the commits on the page.
func (t Table) Gain() Gain { return GainOf(t.History) }

// Listed returns the commits that the page names.
func (t Table) Listed() []lakecomb.Commit { return t.History[:min(len(t.History), commitsListed)] }

// MadeBy names a commit's writer, or gives Lakecomb's command with its settings.
func MadeBy(c lakecomb.Commit) string {
	s := c.Lakecomb
	if s == nil && c.Writer == "" {
		return "another writer"
	}
	if s == nil {
		return c.Writer
	}
	words := []string{strings.TrimSpace("lakecomb " + s.Command)}
	add := func(isSet bool, flag ...string) {
		if isSet {
			words = append(words, flag...)
		}
	}
	add(len(s.By) > 0, "--by", text.ShellWord(strings.Join(s.By, ",")))
	add(s.Layout != "", "--layout", s.Layout)
	add(s.Order != "", "--order", s.Order)
	add(s.TargetFileSize > 0, "--target-file-size", strings.ReplaceAll(text.FormatSize(s.TargetFileSize), " ", ""))
	add(s.Full, "--full")
	add(s.NoVerify, "--no-verify")
	for _, key := range slices.Sorted(maps.Keys(s.Options)) {
		add(true, "-o", text.ShellWord(key+"="+s.Options[key]))
	}
	return strings.Join(words, " ")
}

// Change has a commit's figures as "before → after".
type Change struct{ Files, Bytes, SortedRuns, Logs string }

// Changes says "?" for a size that is not known.
func Changes(c lakecomb.Commit) Change {
	size := func(bytes *int64) string {
		if bytes == nil {
			return "?"
		}
		return text.FormatSize(*bytes)
	}
	return Change{
		Files:      text.FormatNumber(c.Before.Files) + " → " + text.FormatNumber(c.After.Files),
		Bytes:      size(c.Before.Bytes) + " → " + size(c.After.Bytes),
		SortedRuns: text.FormatNumber(c.Before.SortedRuns) + " → " + text.FormatNumber(c.After.SortedRuns),
		Logs:       size(c.Before.LogBytes) + " → " + size(c.After.LogBytes),
	}
}

// chart is one figure over the commits, on a grid of 100 by 100. Each commit is one step wide.
type chart struct {
	Title, Now, Most string
	From, To         time.Time
	// Line and Area are paths, and Marks has a dot for each of Lakecomb's rewrites.
	Line, Area, Marks string
}

// Charts leaves out the figures that were always zero.
func (t Table) Charts() (charts []chart) {
	if len(t.History) < 2 {
		return nil
	}
	commits := slices.Clone(t.History)
	slices.Reverse(commits)
	for _, figure := range []struct {
		title  string
		format func(int64) string
		of     func(lakecomb.Extent) *int64
	}{
		{"Files", text.FormatNumber[int64], func(e lakecomb.Extent) *int64 { return new(int64(e.Files)) }},
		{"Sorted runs", text.FormatNumber[int64], func(e lakecomb.Extent) *int64 { return new(int64(e.SortedRuns)) }},
		{"Logs", text.FormatSize, func(e lakecomb.Extent) *int64 { return e.LogBytes }},
		{"Size", text.FormatSize, func(e lakecomb.Extent) *int64 { return e.Bytes }},
	} {
		// A chart begins after the last commit whose figure is not known.
		first := len(commits)
		for first > 0 && figure.of(commits[first-1].After) != nil {
			first--
		}
		var values []int64
		for _, c := range commits[first:] {
			values = append(values, *figure.of(c.After))
		}
		if len(values) > 0 && slices.Max(values) > 0 {
			drawn := newChart(commits[first:], values)
			drawn.Title, drawn.Now, drawn.Most = figure.title, figure.format(
				values[len(values)-1],
			), figure.format(
				slices.Max(values),
			)
			charts = append(charts, drawn)
		}
	}
	return charts
}

func newChart(commits []lakecomb.Commit, values []int64) chart {
	var steps, marks strings.Builder
	most, width := float64(slices.Max(values)), 100/float64(len(values))
	height := func(value int64) float64 { return 100 - 100*float64(value)/most }
	for i, value := range values {
		fmt.Fprintf(&steps, "V%.1fH%.2f", height(value), float64(i+1)*width)
		if isRewrite(commits[i]) {
			fmt.Fprintf(&marks, "M%.2f %.1fh0", float64(i)*width, height(value))
		}
	}
	return chart{
		From: commits[0].Time, To: commits[len(commits)-1].Time, Marks: marks.String(),
		Line: fmt.Sprintf("M0 %.1f%s", height(values[0]), steps.String()), Area: "M0 100" + steps.String() + "V100z",
	}
}
