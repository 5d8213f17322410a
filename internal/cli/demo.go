package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"lakecomb"
	"lakecomb/internal/demo"
	"lakecomb/internal/text"
)

var demoQueries = []string{
	"pickup between '2026-01-10 06:00' and '2026-01-10 12:00'",
	"fare > 150",
	"pickup < '2026-01-02' and fare < 5",
}

type demoResult struct {
	// Table is empty if it was made in a temporary folder, which is gone.
	Table       string                   `json:"table"`
	Import      *lakecomb.ImportResult   `json:"import"`
	Optimize    *lakecomb.OptimizeResult `json:"optimize"`
	Fingerprint string                   `json:"fingerprint"`
	Queries     []demoQuery              `json:"queries"`

	took time.Duration
}

type demoQuery struct {
	Where  string         `json:"where"`
	Before lakecomb.Share `json:"files_before"`
	After  lakecomb.Share `json:"files_after"`
}

func (a *app) demo() *cobra.Command {
	// The table is tiny, so its files are too.
	options := lakecomb.ImportOptions{TargetFileSize: 128 << 10}
	var keyed bool
	command := &cobra.Command{
		Use:   "demo [DIR]",
		Short: "Build a fragmented table, optimize it, and show what queries read before and after",
		Long: `Build a table of made-up taxi trips in many small files, optimize it, and show what queries read
before and after. The table stays in DIR, which must be new or empty. Without DIR nothing stays.

With --primary-key, build a table of accounts with many updates instead, and compact it.`,
		Example: "  lakecomb demo\n  lakecomb demo trips --format hudi\n  lakecomb demo --primary-key",
		Args:    cobra.MaximumNArgs(1),
		RunE: a.run(func(ctx context.Context, args []string) error {
			scratch, err := os.MkdirTemp("", "lakecomb-demo-")
			if err != nil {
				return err
			}
			defer os.RemoveAll(scratch)
			r := new(demoResult)
			location := filepath.Join(scratch, "trips")
			if len(args) > 0 {
				r.Table = args[0]
				location = args[0]
			}
			if keyed {
				r := &keyedDemoResult{Table: r.Table}
				if err := a.runKeyedDemo(ctx, r, location, options.Format); err != nil {
					return err
				}
				return a.emit(r, func(p *page) { p.keyedDemo(r) })
			}
			if err := a.runDemo(ctx, r, filepath.Join(scratch, "source"), location, options); err != nil {
				return err
			}
			return a.emit(r, func(p *page) { p.demo(r) })
		}),
	}
	command.Flags().Var(textFlag("NAME", &options.Format), "format", formatUsage)
	command.Flags().BoolVar(&keyed, "primary-key", false, "show compact on a Paimon table with a primary key")
	return command
}

func (a *app) runDemo(ctx context.Context, r *demoResult, source, location string, options lakecomb.ImportOptions) (err error) {
	if err := demo.WriteTrips(ctx, source, 400, 2500); err != nil {
		return err
	}
	r.Import, err = lakecomb.Import(ctx, source, location, options)
	if err != nil {
		return err
	}
	t, err := lakecomb.Open(ctx, location, lakecomb.OpenOptions{Lock: lakecomb.LockNone}) // nobody else knows the table
	if err != nil {
		return err
	}
	if r.Optimize, r.took, err = a.runOptimize(ctx, t, lakecomb.OptimizeOptions{By: []string{"pickup", "fare"}}); err != nil {
		return err
	}
	before, errBefore := t.Fingerprint(ctx, r.Import.Version)
	after, errAfter := t.Fingerprint(ctx, r.Optimize.Version)
	if err := errors.Join(errBefore, errAfter); err != nil {
		return err
	}
	r.Fingerprint = after.Hash
	if before.Hash != after.Hash {
		return fmt.Errorf("the fingerprint changed from %s to %s", before.Hash, after.Hash)
	}
	for _, where := range demoQueries {
		before, errBefore := t.Explain(ctx, lakecomb.ExplainOptions{Where: where, Version: r.Import.Version})
		after, errAfter := t.Explain(ctx, lakecomb.ExplainOptions{Where: where})
		if err := errors.Join(errBefore, errAfter); err != nil {
			return err
		}
		r.Queries = append(r.Queries, demoQuery{where, before.Files, after.Files})
	}
	return nil
}

func (p *page) demo(r *demoResult) {
	location := "trips"
	if r.Table != "" {
		location = text.ShellWord(r.Table)
	}
	p.imported(r.Import, location)
	p.line("")
	p.line("$ lakecomb optimize %s --by pickup,fare", location)
	p.optimized(r.Optimize, r.took)
	p.line("")
	rows := [][]string{{"files read by a query", "before", "after"}}
	for _, q := range r.Queries {
		rows = append(
			rows,
			[]string{
				q.Where,
				fmt.Sprintf("%d of %d", q.Before.Read, q.Before.Total),
				fmt.Sprintf("%d of %d", q.After.Read, q.After.Total),
			},
		)
	}
	p.grid(2, rows...)
	p.line("")
	p.line("Both versions have the fingerprint %s, of %s rows.", r.Fingerprint, number(r.Optimize.After.Rows))
	if r.Table == "" {
		p.line("The table is gone again; 'lakecomb demo DIR' keeps it.")
	} else {
		p.line("Try: lakecomb explain %s --where \"fare between 20 and 21\"", location)
	}
}
