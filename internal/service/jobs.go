package service

import (
	"context"
	"errors"
	"time"

	"lakecomb/internal/flagname"

	"lakecomb"
)

// dueJobs are the commands that a table is due for.
type dueJobs struct {
	optimize, compact, manifests, expire bool
	// withLogs lets optimize take the file slices that have log files.
	withLogs bool
}

func (c dueJobs) any() bool { return c.optimize || c.compact || c.manifests || c.expire }

// look assesses a table if it has changed.
func (s *Service) look(ctx context.Context, t *watched) (err error) {
	handle := t.handle
	if handle == nil {
		if handle, err = s.warehouse.Open(ctx, t.Name, t.policy.Open); err != nil {
			return err
		}
	}
	revision, err := handle.Revision(ctx)
	if err != nil || revision == t.revision && (t.recheck.IsZero() || time.Now().Before(t.recheck)) {
		return err
	}
	select {
	case s.planning <- struct{}{}:
		defer func() { <-s.planning }()
	case <-ctx.Done():
		return ctx.Err()
	}
	a, err := assess(ctx, handle, t.policy)
	if err != nil {
		return err
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	t.handle = handle
	t.revision = revision
	t.due = a.due
	t.recheck = time.Time{}
	t.Checked = time.Now()
	t.Version, t.Totals, t.PendingBytes, t.ExpectedGain, t.Unsupported = a.version, a.totals, a.bytes, a.gain, a.unsupported
	if a.again > 0 {
		t.recheck = time.Now().Add(max(a.again, s.config.Interval))
	}
	return nil
}

// assessment is what dry runs say of a table.
type assessment struct {
	due                  dueJobs
	version, unsupported string
	totals               lakecomb.Totals
	bytes, gain          int64
	// again, unless it is zero, is the time after which work may fall due without a commit.
	again time.Duration
}

func assess(ctx context.Context, handle *lakecomb.Table, policy Policy) (a assessment, err error) {
	policy.Optimize.DryRun = true
	switch planned, err := a.planOptimize(ctx, handle, policy); {
	case errors.Is(err, lakecomb.ErrUnsupported):
		if err := a.planCompaction(ctx, handle, policy); err != nil {
			return a, err
		}
	case err != nil:
		return a, err
	default:
		a.version = planned.Version
		a.totals = planned.Before
		a.due.optimize = !policy.NoOptimize && (len(planned.Groups) > 0 || planned.Job != "")
		if a.due.optimize {
			a.bytes += bytesOf(planned.Result)
			a.gain += planned.ExpectedGain
		}
		if policy.Optimize.Idle > 0 && len(planned.Skipped) > 0 {
			a.again = min(policy.Optimize.Idle/4, longestWait)
		} else if len(planned.Skipped) > 0 { // a killed run's claim ends without a commit
			a.again = longestWait
		}
	}
	if !policy.NoManifests {
		planned, err := handle.SortManifests(ctx, lakecomb.ManifestOptions{Order: policy.Order, DryRun: true})
		if err != nil && !errors.Is(err, lakecomb.ErrUnsupported) {
			return a, err
		}
		a.due.manifests = err == nil && planned.ExpectedGain > 0
		if a.due.manifests {
			a.bytes += bytesOf(planned.Result)
			a.gain += planned.ExpectedGain
		}
	}
	if policy.Expire || policy.ExpirePartitions {
		planned, err := handle.Expire(ctx, lakecomb.ExpireOptions{DryRun: true, Partitions: policy.ExpirePartitions})
		if err != nil && !errors.Is(err, lakecomb.ErrUnsupported) {
			return a, err
		}
		a.due.expire = err == nil && planned.Reason == "" && !planned.WritersClean
		if err == nil && a.again == 0 {
			a.again = longestWait
		}
	}
	return a, nil
}

// planOptimize leaves log files alone, unless compacting them is up to the service too.
func (a *assessment) planOptimize(ctx context.Context, handle *lakecomb.Table, policy Policy) (*lakecomb.OptimizeResult, error) {
	policy.Optimize.SkipLogs = true
	planned, err := handle.Optimize(ctx, policy.Optimize)
	if err != nil || planned.Before.LogFiles == 0 {
		return planned, err
	}
	if err := a.planCompaction(ctx, handle, policy); err != nil {
		return nil, err
	}
	a.unsupported = "" // optimize has not refused
	if !a.due.withLogs || a.due.compact {
		return planned, nil
	}
	policy.Optimize.SkipLogs = false
	return handle.Optimize(ctx, policy.Optimize)
}

// planCompaction assesses a table that has log files, or that optimize refuses, as it does one with a primary key.
// Unless the policy
// asks for it, the service does not compete with writers that compact, as their commits would fail.
func (a *assessment) planCompaction(ctx context.Context, handle *lakecomb.Table, policy Policy) error {
	planned, err := handle.Compact(ctx, policy.compactOptions())
	if errors.Is(err, lakecomb.ErrUnsupported) || errors.Is(err, lakecomb.ErrUsage) { // the other jobs can go on
		a.unsupported = flagname.Respell(err.Error())
		inspection, err := handle.Inspect(ctx)
		if err == nil {
			a.version, a.totals = inspection.Version, inspection.Totals
		}
		return err
	}
	if err != nil {
		return err
	}
	a.version, a.totals = planned.Version, planned.Before
	if policy.Compact == nil && planned.WritersCompact {
		a.unsupported = "its writers compact it; set write-only=true in the table, or compact: true in the policy"
		if planned.MergesLogs {
			a.unsupported = "its writers may compact it; give hoodie.table.services.enabled: false among the options, or compact: true in the policy"
		}
		return nil
	}
	if policy.Compact != nil && !*policy.Compact || policy.Compact == nil && policy.NoOptimize {
		return nil
	}
	a.due.withLogs = planned.MergesLogs
	a.due.compact = len(planned.Groups) > 0 || planned.Job != ""
	a.bytes, a.gain = bytesOf(planned.Result), planned.ExpectedGain
	a.again = longestWait // some of a table's options go by the clock
	if policy.Optimize.Idle > 0 && len(planned.Skipped) > 0 {
		a.again = min(policy.Optimize.Idle/4, longestWait)
	}
	return nil
}

func bytesOf(result lakecomb.Result) (bytes int64) {
	for _, group := range result.Groups {
		bytes += group.Bytes
	}
	return bytes
}

// runDueJobs runs what a table is due for.
func (s *Service) runDueJobs(ctx context.Context, t *watched, spent *budgetUse) (err error) {
	var read int64
	do := func(due bool, command string, body func(*Run) error) {
		if !due || err != nil {
			return
		}
		run := Run{Table: t.Name, Command: command, Started: time.Now()}
		err = body(&run)
		read += run.BytesRead
		s.record(run, err)
	}
	rewrote := func(run *Run, result lakecomb.Result, before, after lakecomb.Totals) {
		run.take(result)
		run.FilesBefore, run.FilesAfter = before.Files, after.Files
		s.mu.Lock()
		defer s.mu.Unlock()
		t.Totals, t.Version = after, result.Version
	}
	do(t.due.compact, "compact", func(run *Run) error {
		result, err := t.handle.Compact(ctx, t.policy.compactOptions())
		if result != nil {
			rewrote(run, result.Result, result.Before, result.After)
		}
		return err
	})
	do(t.due.optimize, "optimize", func(run *Run) error {
		options := t.policy.Optimize
		options.SkipLogs = !t.due.withLogs
		result, err := t.handle.Optimize(ctx, options)
		if result != nil {
			rewrote(run, result.Result, result.Before, result.After)
		}
		return err
	})
	do(t.due.manifests, "manifests", func(run *Run) error {
		o := t.policy.Optimize
		result, err := t.handle.SortManifests(
			ctx,
			lakecomb.ManifestOptions{Order: t.policy.Order, Memory: o.Memory, TempDir: o.TempDir},
		)
		if result != nil {
			run.take(result.Result)
			run.FilesBefore = result.Before.Manifests
			run.FilesAfter = result.After.Manifests
		}
		return err
	})
	expired := false
	do(t.due.expire, "expire", func(run *Run) error {
		result, err := t.handle.Expire(ctx, lakecomb.ExpireOptions{Partitions: t.policy.ExpirePartitions})
		expired = result != nil && result.Reason == ""
		if expired {
			run.Outcome = outcomeCommitted
			run.FilesBefore = len(result.Files)
		}
		return err
	})

	s.mu.Lock()
	defer s.mu.Unlock()
	t.due = (dueJobs{})
	if expired { // that leaves the revision as it was, and more may be due
		t.revision = ""
	}
	if err == nil { // what a run that failed has read is not known
		spent.bytes = read
	}
	return err
}
