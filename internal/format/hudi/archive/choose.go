// Package archive moves old instants from an active timeline to its archive, in the form of table version 6 and in
// the LSM form of later ones. It serves the data table and the metadata table alike. It must not know either's files.
package archive

import (
	"slices"

	"lakecomb/internal/format/hudi/timeline"
)

// Limits say how many commits stay active. Once there are more than Max, all but Min are archived.
type Limits struct{ Min, Max int }

// Beyond raises the limits so that the commits from one on stay active, and the one before it.
func (l Limits) Beyond(t *timeline.Timeline, earliest *timeline.Instant) Limits {
	commits := t.CompletedWrites()
	if i := slices.Index(commits, earliest); i >= 0 {
		raise := max(0, len(commits)-i+1-l.Min)
		return Limits{l.Min + raise, l.Max + raise}
	}
	return l
}

// Due returns the commits that may be archived as far as the timeline itself tells, the oldest first.
//
// Readers take any file that is older than the first active commit for committed. So a commit must stay before every
// pending write. Savepoints stay, and the delta commits by which the next compaction comes due, if deltas is not zero.
func Due(t *timeline.Timeline, limits Limits, deltas int) []*timeline.Instant {
	commits := t.CompletedWrites()
	if len(commits) <= limits.Max {
		return nil
	}
	due := commits[:len(commits)-limits.Min]
	if pending := t.FirstPendingWrite(); pending != nil {
		due = due[:min(len(due), max(0, len(Before(commits, pending.Time))-1))]
	}
	if savepoints := t.Of(timeline.Savepoint); len(savepoints) > 0 {
		due = Before(due, savepoints[0].Time)
	}
	last := t.LastCompaction()
	switch waiting := t.DeltasSince(last); {
	case deltas == 0:
	case len(waiting) >= deltas:
		due = Before(due, waiting[len(waiting)-deltas].Time)
	case last != nil:
		due = Before(due, last.Time)
	case len(waiting) > 0:
		due = Before(due, waiting[0].Time)
	}
	return due
}

// Before returns the first of some instants, up to a time.
func Before(instants []*timeline.Instant, at string) []*timeline.Instant {
	return Until(instants, func(instant *timeline.Instant) bool { return instant.Time >= at })
}

// Until returns the first of some instants, up to one that has to stay.
func Until(instants []*timeline.Instant, stays func(*timeline.Instant) bool) []*timeline.Instant {
	if i := slices.IndexFunc(instants, stays); i >= 0 {
		return instants[:i]
	}
	return instants
}

// WithServices returns some commits and the cleans and rollbacks among them. The last clean stays, for the next to start from.
func WithServices(t *timeline.Timeline, commits []*timeline.Instant) (instants []*timeline.Instant) {
	if len(commits) == 0 {
		return nil
	}
	lastClean := t.LastCompleted(timeline.Clean)
	last := commits[len(commits)-1]
	for _, instant := range t.Instants {
		service := instant.Action == timeline.Rollback || instant.Action == timeline.Clean && instant != lastClean
		if instant.State == timeline.Completed && instant.Time <= last.Time && (service || instant.Writes()) {
			instants = append(instants, instant)
		}
	}
	return instants
}
