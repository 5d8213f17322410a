package service

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"lakecomb/internal/policy"
	"lakecomb/internal/table"
)

// PassOptions say what [Service.Maintain] does.
type PassOptions struct {
	// Only has patterns, of which a table must match one if there are any. Rules are still checked against every table.
	Only   []string
	DryRun bool
}

// Pass is what one pass did, or would do.
type Pass struct {
	DryRun bool `json:"dry_run"`
	// Tables are as the pass left them, in the order of their names.
	Tables []Table `json:"tables"`
	// Runs are in the order in which they ended.
	Runs []Run `json:"runs"`
	// Bytes and BytesDeleted are what the runs replaced and deleted, or in a dry run what they would.
	Bytes          int64              `json:"bytes"`
	BytesDeleted   int64              `json:"bytes_deleted"`
	UnmatchedRules []policy.Unmatched `json:"unmatched_rules"`
}

// Maintain looks at each table once, and runs what is due. The failure of a table is in the result, and is no error.
// A service that has made a pass cannot run.
func (s *Service) Maintain(ctx context.Context, options PassOptions) (*Pass, error) {
	s.onePass = true
	s.dryRun = options.DryRun
	if err := s.start(ctx); err != nil {
		return nil, err
	}
	tables, err := s.choose(options.Only)
	if err != nil {
		return nil, err
	}
	s.round(ctx, tables)
	for _, t := range tables { // so that their turns are the same in a dry run, whichever was looked at first
		if len(t.due) > 0 {
			t.dueSince = s.lastRound
		}
	}
	pass := &Pass{DryRun: options.DryRun, UnmatchedRules: append([]policy.Unmatched{}, s.unmatched...)}
	if options.DryRun {
		s.foresee(tables, pass)
		return pass, ctx.Err()
	}
	var workers sync.WaitGroup
	for range cap(s.planning) {
		workers.Go(func() {
			for ctx.Err() == nil && s.runNext(ctx) {
			}
		})
	}
	workers.Wait()
	pass.Runs = append([]Run{}, s.runs...)
	for _, run := range pass.Runs {
		pass.Bytes += run.BytesRead
		pass.BytesDeleted += run.BytesDeleted
	}
	for _, t := range tables {
		pass.Tables = append(pass.Tables, s.describe(t, time.Now()))
	}
	return pass, ctx.Err()
}

func (s *Service) choose(patterns []string) ([]*watched, error) {
	tables := s.watchedTables()
	if len(tables) == 0 {
		return nil, table.WithAdvice(errors.New("there is no table there; check the location, or the database's name"))
	}
	if len(patterns) == 0 {
		return tables, nil
	}
	var rules []*policy.Rule
	for _, pattern := range patterns {
		rule, err := policy.Choose(pattern)
		if err != nil {
			return nil, table.Usagef("%q is not a pattern", pattern)
		}
		if subjects := s.subjects(); !slices.ContainsFunc(subjects, rule.Matches) {
			return nil, table.Usagef("%q matches no table; %s", pattern, rule.WhyUnmatched(subjects))
		}
		rules = append(rules, rule)
	}
	return slices.DeleteFunc(tables, func(t *watched) bool {
		return !slices.ContainsFunc(rules, func(rule *policy.Rule) bool { return rule.Matches(t.subject()) })
	}), nil
}

// foresee gives each table the jobs that the pass would run, within the windows and the hour's bytes.
func (s *Service) foresee(tables []*watched, pass *Pass) {
	now, held := time.Now(), s.deletionsHeld()
	ready := slices.DeleteFunc(slices.Clone(tables), func(t *watched) bool { return !t.mayRunAny(now, held) })
	taken := map[*watched]bool{}
	for {
		next, _ := s.queue.next(ready, now)
		if next == nil {
			break
		}
		taken[next] = true
		ready = slices.DeleteFunc(ready, func(t *watched) bool { return t == next })
	}
	overBudget := s.queue.overBudget
	pass.Runs = []Run{}
	for _, t := range tables {
		s.queue.overBudget = overBudget && !taken[t]
		shown := s.describe(t, now)
		shown.WouldRun = slices.DeleteFunc(
			slices.Clone(t.due),
			func(job Job) bool { return !taken[t] || !t.mayRun(job, now, held) },
		)
		for _, job := range shown.WouldRun {
			pass.Bytes += job.Bytes
			pass.BytesDeleted += job.BytesDeleted
		}
		pass.Tables = append(pass.Tables, shown)
	}
}
