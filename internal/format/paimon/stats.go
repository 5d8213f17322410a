package paimon

import (
	"math"
	"math/big"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"lakecomb/internal/format/paimon/manifest"
	"lakecomb/internal/option"
	"lakecomb/internal/table"
)

// statsMode is what a manifest keeps of a column.
type statsMode struct {
	counts bool
	// length is the most characters of a bound. It is zero if no bounds are kept.
	length int
}

var truncatePattern = regexp.MustCompile(`^truncate\(([1-9]\d{0,8})\)$`)

func parseStatsMode(text string) (statsMode, bool) {
	switch text = strings.ToLower(text); text {
	case "none":
		return statsMode{}, true
	case "counts":
		return statsMode{counts: true}, true
	case "full":
		return statsMode{true, math.MaxInt}, true
	}
	parts := truncatePattern.FindStringSubmatch(text)
	if parts == nil {
		return statsMode{}, false
	}
	length, _ := strconv.Atoi(parts[1])
	return statsMode{true, length}, true
}

// statsModes takes the mode of the columns that have none of their own from level.
func statsModes(o, level *option.Reader, columns table.Schema) []statsMode {
	const wanted = "none, counts, full or truncate(N)"
	general := option.Get(level, statsMode{true, 16}, wanted, parseStatsMode, "metadata.stats-mode")
	firstN := o.Number(-1, "metadata.stats-keep-first-n-columns")
	modes := make([]statsMode, len(columns))
	for i, column := range columns {
		if firstN < 0 || i < firstN {
			modes[i] = general
		}
		modes[i] = option.Get(o, modes[i], wanted, parseStatsMode, statsModeOption(column.Name)).limitedFor(column.Type)
	}
	return modes
}

// limitedFor returns as much of the mode as a type allows.
func (m statsMode) limitedFor(t table.Type) statsMode {
	if !t.Scalar() {
		return statsMode{}
	}
	// Paimon 1 compares binary values as signed bytes and Parquet as unsigned ones, so no
	// bounds would be right for every reader.
	if t.Kind == table.Binary {
		m.length = 0
	}
	return m
}

// valueStats returns what a manifest states of a file with these exact statistics, and for which
// columns. The names are nil if that is all of them.
func valueStats(all table.Schema, modes []statsMode, dense bool, exact []table.Stats) (manifest.Stats, []string) {
	var columns table.Schema
	var stats []table.Stats
	for i, column := range all {
		if mode := modes[i]; mode.counts || !dense {
			columns = append(columns, column)
			stats = append(stats, mode.apply(column.Type, exact[i]))
		}
	}
	if len(columns) == len(all) {
		return manifest.EncodeStats(columns, stats), nil
	}
	return manifest.EncodeStats(columns, stats), columns.Names()
}

func (m statsMode) apply(t table.Type, exact table.Stats) table.Stats {
	bare := table.UnknownStats()
	if m.counts {
		bare.Nulls = exact.Nulls
	}
	if m.length == 0 || exact.Min.Null {
		return bare
	}
	stats := exact.Truncated(t, m.length)
	switch {
	case t.Kind == table.String && (!utf8.Valid(stats.Min.Bytes) || !utf8.Valid(stats.Max.Bytes)):
		return bare // some readers decode a bound as text, and would fail or change it
	case t.Kind == table.Timestamp && t.InBytes():
		// Spark sees such a value cut to microseconds, and its filters must still find it.
		units := t.Units(stats.Min)
		low, fits := t.FromUnits(units.Sub(units, new(big.Int).Mod(units, big.NewInt(1000))))
		if !fits || t.Instant(low).Year() < 1 || t.Instant(stats.Max).Year() > 9999 {
			return bare
		}
		stats.Min = low
	}
	return stats
}
