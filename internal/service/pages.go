package service

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"time"

	"lakecomb"
	"lakecomb/internal/report"
	"lakecomb/internal/text"
)

const runsShown = 20

func (s *Service) overview(choice report.Choice) report.Overview {
	troubles := s.troubles()
	page := report.Overview{Live: true, Choice: choice, AsOf: troubles.lastRound, Runs: runRows(s.recentRuns())}
	for _, t := range s.state() {
		page.Tables = append(page.Tables, t.row())
	}
	addProblem := func(reason, next string) {
		page.Problems = append(page.Problems, report.Problem{Reason: reason, Next: next})
	}
	if troubles.listing != nil {
		addProblem("The tables could not be listed: "+troubles.listing.Error(), nextStep(troubles.listing))
	}
	if troubles.reload != nil {
		addProblem(
			"The policy was not reloaded, and the old one still holds: "+troubles.reload.Error(),
			"Correct it and reload again.",
		)
	}
	for _, rule := range troubles.unmatched {
		addProblem("In the policy, "+rule.String(), "Correct or remove the rule, and reload the policy.")
	}
	return page
}

func (t Table) row() report.TableRow {
	return report.TableRow{
		Name: t.Name, Link: linkTo(t.Name), State: t.State, Tone: states[urgency(t.State)].tone, Reason: t.Reason, Next: t.Next,
		Totals: t.Totals, SortedRuns: t.SortedRuns, PendingBytes: t.PendingBytes, Gain: t.gain,
		Seen: t.Seen, LastSuccess: t.LastSuccess,
	}
}

func linkTo(name string) string { return "table?name=" + url.QueryEscape(name) }

func runRows(runs []Run) (rows []report.RunRow) {
	tones := map[string]report.Tone{outcomeCommitted: report.Good, outcomeConflict: report.Waiting, outcomeFailed: report.Bad}
	for _, r := range runs[:min(len(runs), runsShown)] {
		rows = append(rows, report.RunRow{
			Table: r.Table, Link: linkTo(r.Table), Command: r.Command, Outcome: r.Outcome, Tone: tones[r.Outcome],
			Change: r.Change(), Error: r.Error, Started: r.Started, Seconds: r.Seconds,
		})
	}
	return rows
}

// tablePages reads tables for their pages. That takes memory for a large one, so they take turns.
type tablePages struct {
	service *Service
	turn    chan struct{}
}

// read opens only the tables that the service has found. Without whole, it only inspects.
func (p *tablePages) read(ctx context.Context, name string, whole bool) (report.Table, int) {
	s := p.service
	page := report.Table{Name: name, Live: true}
	s.mu.Lock()
	found := s.tables[name]
	if found == nil {
		s.mu.Unlock()
		page.Problem = errors.New("there is no such table")
		return page, http.StatusNotFound
	}
	t := *found
	page.Status = new(s.describe(found, time.Now()).row())
	s.mu.Unlock()
	page.Rules, page.PolicyFile = t.rules(), t.config.File
	page.Runs = runRows(slices.DeleteFunc(s.recentRuns(), func(run Run) bool { return run.Table != name }))
	page.Commands = t.dueCommands()

	select {
	case p.turn <- struct{}{}:
		defer func() { <-p.turn }()
	case <-ctx.Done():
		page.Problem = ctx.Err()
		return page, http.StatusServiceUnavailable
	}
	if err := guarded(func() error { return s.fill(ctx, &t, &page, whole) }); err != nil {
		page.Problem = respelled(err)
		return page, http.StatusInternalServerError
	}
	return page, http.StatusOK
}

func (s *Service) fill(ctx context.Context, t *watched, page *report.Table, whole bool) error {
	handle, err := s.open(ctx, t.subject(), t.policy.Open)
	if err != nil {
		return err
	}
	options := lakecomb.InspectOptions{By: t.policy.Optimize.By, Picture: whole}
	if t.summary != nil && t.summary.PrimaryKey {
		options.By = nil
	}
	if page.Inspection, err = handle.InspectWith(ctx, options); err != nil {
		return err
	}
	report.Respell(page.Inspection)
	if whole {
		page.ReadHistory(ctx, handle)
	}
	return nil
}

// dueCommands returns the jobs as the service would run them. It leaves out those that delete, since a command knows
// nothing of a rule that should have protected the table.
func (t *watched) dueCommands() (commands []report.Command) {
	for _, job := range t.due {
		if job.deletes() {
			continue
		}
		var more []string
		if job.skipLogs && t.summary.MergeOnRead {
			more = append(more, "--skip-logs")
		}
		commands = append(commands, report.Command{
			Text: t.command(job.Command, more...),
			Note: "This is the due job with the policy's settings. It rewrites " + text.FormatSize(job.Bytes) + ".",
		})
	}
	return commands
}
