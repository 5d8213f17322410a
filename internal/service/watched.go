package service

import (
	"cmp"
	"slices"
	"time"

	"lakecomb"
	"lakecomb/internal/policy"
	"lakecomb/internal/report"
)

// watched is a table. Its fields are written under the service's lock. While it is busy, only the thread that made it so
// writes them, but for missingSince and notBefore, and that thread may read them without the lock.
type watched struct {
	name  string
	found time.Time
	// place is empty until the table has been found.
	place lakecomb.Place
	// policy is what config says of it.
	config *policy.Config
	policy policy.Policy

	busy bool
	// running is the command under way.
	running string
	// hadItsTurn keeps it from a second run before the next round.
	hadItsTurn bool
	// notBefore is when it may be looked at, after a failure.
	notBefore    time.Time
	missingSince time.Time

	handle *lakecomb.Table
	// revision is that of the assessment. It is empty if the table must be assessed anyway.
	revision string
	assessment
	dueSince time.Time
	// assessed is the time of the assessment, and seen the last at which it was known to hold.
	assessed, seen time.Time
	lastSuccess    time.Time
	// gain is nil if the history has not been read.
	gain *report.Gain

	// failures counts those in a row, of which failure is the last.
	failures int
	failure  *Status
	// conflict is the error with which its last turn lost to a writer.
	conflict string
}

func (t *watched) subject() policy.Subject {
	return policy.Subject{Name: t.name, Location: t.place.URL, Format: t.place.Format}
}

// adopt gives a table its part of a policy, and has it assessed anew.
func (t *watched) adopt(config *policy.Config) {
	t.config = config
	t.policy = policyOf(config, t.subject())
	t.handle = nil
	t.revision = ""
	t.assessment = assessment{summary: t.summary, filesChecked: t.filesChecked}
	t.assessed = time.Time{}
	t.notBefore = time.Time{}
	t.failures, t.failure, t.conflict = 0, nil, ""
}

// policyOf adds the service's limits to a table's policy.
func policyOf(config *policy.Config, subject policy.Subject) policy.Policy {
	p := config.For(subject)
	p.Optimize.Gradual = true
	p.Optimize.Memory = config.Memory / int64(config.Concurrency)
	p.Optimize.MaxBytes = cmp.Or(p.Optimize.MaxBytes, usualRunBytes)
	if config.BytesPerHour > 0 {
		p.Optimize.MaxBytes = min(p.Optimize.MaxBytes, config.BytesPerHour)
	}
	return p
}

func (t *watched) mayRunAny(now time.Time, deletionsHeld bool) bool {
	return slices.ContainsFunc(t.due, func(job Job) bool { return t.mayRun(job, now, deletionsHeld) })
}

func (t *watched) mayRun(job Job, now time.Time, deletionsHeld bool) bool {
	return t.missingSince.IsZero() && !t.policy.Pause && t.policy.Windows.Open(now) && (!deletionsHeld || !job.deletes())
}

// pending adds up the jobs that are due.
func (t *watched) pending() (bytes, gain int64) {
	for _, job := range t.due {
		bytes += job.Bytes
		gain += job.gain
	}
	return bytes, gain
}

// fail notes a failure. The table rests twice as long each time.
func (s *Service) fail(t *watched, state string, err error) {
	failure := &Status{State: state, Reason: respelled(err).Error(), Next: t.nextStep(err)}
	s.mu.Lock()
	rest := min(t.config.Interval<<min(t.failures, 20), max(longestRest, t.config.Interval))
	t.failures++
	t.failure = failure
	t.handle = nil
	t.revision = ""
	t.notBefore = time.Now().Add(rest)
	t.seen = time.Now()
	t.due = nil
	if state == stateUnreadable {
		t.assessment = assessment{}
	}
	s.mu.Unlock()
	s.log.Error("failed", "table", t.name, "error", failure.Reason, "next", failure.Next, "retry_in", rest.String())
}

func (t *watched) succeed() {
	t.failures, t.failure = 0, nil
	t.dueSince = time.Time{}
	t.lastSuccess = time.Now()
}
