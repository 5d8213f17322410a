package service

import (
	"context"
	"errors"
	"time"

	"lakecomb/internal/report"

	"lakecomb"
)

// longestLook keeps a store that does not answer from stopping the rounds.
const longestLook = 15 * time.Minute

// lockRecheck is when a lock is looked at again that another run has. That run may be dead, on another machine.
const lockRecheck = 10 * time.Second

// look brings what is known of a busy table up to date.
func (s *Service) look(ctx context.Context, t *watched) {
	err := guarded(func() error { return s.assessIfChanged(ctx, t) })
	switch {
	case ctx.Err() != nil:
	case errors.Is(err, lakecomb.ErrConflict): // a writer changed it meanwhile, or is restoring it
		s.mu.Lock()
		defer s.mu.Unlock()
		t.revision = ""
		t.due = nil
		t.conflict = respelled(err).Error()
	case errors.Is(err, lakecomb.ErrUsage):
		s.fail(t, stateFailing, err)
	case err != nil:
		s.fail(t, stateUnreadable, err)
	default:
		s.mu.Lock()
		defer s.mu.Unlock()
		t.noteAssessed()
	}
}

// noteAssessed ends a failure to read the table. That of a job lasts until the job succeeds, or is no longer due.
func (t *watched) noteAssessed() {
	t.seen = time.Now()
	if len(t.due) == 0 {
		t.conflict = ""
		t.succeed()
		return
	}
	if t.dueSince.IsZero() {
		t.dueSince = t.seen
	}
	if t.failure != nil && t.failure.State == stateUnreadable {
		t.failures, t.failure = 0, nil
	}
}

func (s *Service) assessIfChanged(ctx context.Context, t *watched) error {
	revision, err := s.revision(ctx, t)
	if err != nil || t.policy.Skip || revision == t.revision && time.Now().Before(t.validUntil) {
		return err
	}
	select {
	case s.planning <- struct{}{}:
		defer func() { <-s.planning }()
	case <-ctx.Done():
		return ctx.Err()
	}
	ctx, cancel := context.WithTimeout(ctx, longestLook)
	defer cancel()
	locked := s.freeAbandonedLock(ctx, t)
	found, err := assess(ctx, t.handle, t.policy, t.config.CheckEvery, t.assessment)
	if err != nil {
		return err
	}
	if again := time.Now().Add(lockRecheck); locked && again.Before(found.validUntil) {
		found.validUntil = again
	}
	gain := t.gain
	if gain == nil && !s.onePass {
		// The newest version is sound, so a history that cannot be read only leaves the gain unknown.
		if commits, err := t.handle.History(ctx, lakecomb.HistoryOptions{Limit: report.CommitsShown}); err == nil {
			gain = new(report.GainOf(commits))
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	t.revision, t.assessment, t.gain = revision, found, gain
	t.assessed = time.Now()
	return nil
}

// freeAbandonedLock lets the writers go on after a run was killed. It cannot be left to the next job: while they wait
// they commit nothing, so none falls due. It reports whether a run may still have the lock.
func (s *Service) freeAbandonedLock(ctx context.Context, t *watched) bool {
	if s.dryRun {
		return false
	}
	held, err := t.handle.FreeAbandonedLock(ctx)
	if err != nil && ctx.Err() == nil {
		s.log.Warn("a killed run may have left its lock", "table", t.name, "error", respelled(err).Error())
	}
	return held
}

// revision opens the table if it is not open.
func (s *Service) revision(ctx context.Context, t *watched) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, longestLook)
	defer cancel()
	if t.handle == nil && (t.place.Format == "" || t.failures > 0) {
		if err := s.relocate(ctx, t); err != nil || t.policy.Skip {
			return "", err
		}
	}
	if t.handle == nil {
		handle, err := s.open(ctx, t.subject(), t.policy.Open)
		if err != nil {
			return "", err
		}
		s.mu.Lock()
		t.handle = handle
		s.mu.Unlock()
	}
	return t.handle.Revision(ctx)
}

// relocate finds a table again. Other rules may match it now.
func (s *Service) relocate(ctx context.Context, t *watched) error {
	place, err := s.warehouse.Locate(ctx, t.name)
	if err != nil || place == t.place {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	t.place = place
	t.adopt(s.config)
	s.findUnmatched()
	return nil
}
