package cli

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"lakecomb/internal/policy"
	"lakecomb/internal/service"
	"lakecomb/internal/table"
	"lakecomb/internal/text"
)

func (a *app) maintain() *cobra.Command {
	var upkeep upkeepFlags
	var options service.PassOptions
	command := &cobra.Command{
		Use:   "maintain TABLE|WAREHOUSE",
		Short: "Run what is due on a table or a warehouse once, as serve would",
		Long: `Make one pass of the service, for cron or Airflow: check each table, and run the jobs that are due.
It ends with status 1 if a table could not be read or a job failed, 2 if the policy is at fault, and
4 if a job lost to a writer. The failure of one table does not stop the others.`,
		Example: `  lakecomb maintain warehouse --config policy.yaml --dry-run
  lakecomb maintain warehouse --config policy.yaml --only db.trips
  lakecomb maintain warehouse/db.db/trips --expire`,
	}
	flags := command.Flags()
	flags.BoolVar(&options.DryRun, "dry-run", false, "print each table's rules and what would run, and write nothing")
	flags.StringArrayVar(&options.Only, "only", nil, "take only the tables that match a `PATTERN` (repeatable)")
	a.addUpkeepFlags(command, &upkeep, "TABLE or WAREHOUSE")
	command.RunE = a.run(func(ctx context.Context, args []string) error {
		config, err := upkeep.load()
		if err != nil {
			return err
		}
		location := strings.Join(args, "")
		if config.Base.Open.Catalog != "" && strings.Contains(location, ".") {
			location, options.Only = "", append(options.Only, location)
		}
		limitThreads(config.Base.Open.Threads)
		a.limitRowMemory(config.Memory)
		return a.dispatching(ctx, upkeep.remote, options.DryRun, &config.Base.Optimize.Dispatcher, func() error {
			pass, err := service.New(location, config, a.logger(slog.LevelInfo)).Maintain(ctx, options)
			if pass == nil {
				return err
			}
			if err == nil {
				err = failureOf(pass, config.File)
			}
			if err != nil && a.json {
				a.partial = pass
				return err
			}
			return cmp.Or(a.emit(pass, func(p *page) { p.pass(pass) }), err)
		})
	})
	return command
}

// failureOf returns the gravest of a pass.
func failureOf(pass *service.Pass, file string) error {
	failed := slices.DeleteFunc(slices.Clone(pass.Tables), func(t service.Table) bool { return !t.Failed() })
	if len(failed) > 0 {
		return table.WithAdvice(fmt.Errorf("%d of %s failed; the output gives the cause and the next step for each",
			len(failed), text.Count(len(pass.Tables), "table")))
	}
	if i := slices.IndexFunc(pass.UnmatchedRules, func(rule policy.Unmatched) bool { return rule.Protects }); i >= 0 {
		return table.Usagef("%s: %s", file, pass.UnmatchedRules[i])
	}
	if i := slices.IndexFunc(pass.Runs, service.Run.Lost); i >= 0 {
		return table.Conflictf("%s", pass.Runs[i].Error)
	}
	return nil
}

// pass lists every table in a dry run, and else those that had a run or are not in shape.
func (p *page) pass(pass *service.Pass) {
	runs := map[string][]service.Run{}
	for _, run := range pass.Runs {
		runs[run.Table] = append(runs[run.Table], run)
	}
	inShape := 0
	for _, t := range pass.Tables {
		if t.InShape() {
			inShape++
		}
		if pass.DryRun || !t.InShape() || len(runs[t.Name]) > 0 {
			p.maintained(t, runs[t.Name], pass.DryRun)
		}
	}
	tables := fmt.Sprintf("%s of %s in shape", number(inShape), text.Count(len(pass.Tables), "table"))
	rewritten, deleted := text.FormatSize(pass.Bytes), text.FormatSize(pass.BytesDeleted)
	if pass.DryRun {
		p.line("Dry run: %s. A pass would rewrite %s and delete %s.", tables, rewritten, deleted)
	} else {
		p.line("%s. The pass rewrote %s and deleted %s.", tables, rewritten, deleted)
	}
}

func (p *page) maintained(t service.Table, runs []service.Run, dryRun bool) {
	if t.Reason == "" || len(t.WouldRun) > 0 {
		p.line("%s: %s", t.Name, t.State)
	} else {
		p.line("%s: %s; %s", t.Name, t.State, t.Reason)
	}
	if dryRun {
		for _, rule := range t.Rules {
			p.line("  rule at %s", rule)
		}
	}
	for _, job := range t.WouldRun {
		p.line(
			"  would run %s: %s of %s",
			job.Command,
			text.Count(job.Files, "file"),
			text.FormatSize(job.Bytes+job.BytesDeleted),
		)
		for _, notice := range job.Notices {
			p.line("    notice: %s", notice)
		}
	}
	for _, run := range runs {
		p.line("  ran %s: %s", run.Command, cmp.Or(run.Change(), run.Outcome))
	}
	if t.Next != "" {
		p.line("  %s", t.Next)
	}
}
