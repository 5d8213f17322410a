package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"lakecomb"
	"lakecomb/internal/table"
	"lakecomb/internal/text"
)

func (a *app) explain() *cobra.Command {
	var options lakecomb.ExplainOptions
	command := &cobra.Command{
		Use:   "explain TABLE --where EXPR",
		Short: "Show how many manifests, files, row groups and bytes a query reads",
		Long: `Show what an engine must read for a query, and which rule skips the rest.
The condition takes comparisons, BETWEEN, IN, IS NULL, AND, OR, NOT and parentheses.`,
		Example: `  lakecomb explain trips --where "id = 42 and dt >= '2026-01-01'"`,
	}
	command.Flags().Var(textFlag("EXPR", &options.Where), "where", "the query's SQL condition")
	command.Flags().Var(textFlag("VERSION", &options.Version), "at", atUsage)
	return a.tableCommand(command, func(ctx context.Context, t *lakecomb.Table) error {
		if options.Where == "" {
			return table.Usagef(`give the query's condition with --where, as in --where "id = 42"`)
		}
		e, err := t.Explain(ctx, options)
		if err != nil {
			return err
		}
		a.warn(e.Notices)
		return a.emit(e, func(p *page) {
			rows := [][]string{{"", "read", "of", "", "skipped by"}}
			if e.Manifests.Total > 0 {
				rows = append(rows, shareRow("manifests", e.Manifests, number))
			}
			p.grid(3, append(rows, shareRow("files", e.Files, number),
				shareRow("their row groups", e.RowGroups, number), shareRow("bytes", e.Bytes, text.FormatSize))...)
		})
	})
}

func shareRow(label string, s lakecomb.Share, format func(int64) string) []string {
	var skipped []string
	for _, rule := range []table.Rule{table.ByPartition, table.ByBucket, table.ByStatistics, table.ByIndex} {
		if n := s.SkippedBy[string(rule)]; n > 0 {
			skipped = append(skipped, fmt.Sprintf("%s: %s", rule, format(n)))
		}
	}
	return []string{label, format(s.Read), format(s.Total), percent(s), strings.Join(skipped, ", ")}
}

func percent(s lakecomb.Share) string {
	if s.Total == 0 {
		return ""
	}
	return fmt.Sprintf("%.1f%%", 100*float64(s.Read)/float64(s.Total))
}
