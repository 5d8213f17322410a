// Package timeline reads and writes the instants of one Hudi timeline: their names, their states, and
// the plans and commit metadata in their files. It must not know what data files hold.
package timeline

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"regexp"
	"slices"
	"time"

	"lakecomb/internal/storage"
)

// State is how far an instant has come.
type State uint8

// The states, in their order.
const (
	Requested State = iota
	Inflight
	Completed
)

// The actions that Lakecomb tells apart.
const (
	Commit        = "commit"
	DeltaCommit   = "deltacommit"
	ReplaceCommit = "replacecommit"
	Clustering    = "clustering"
	Compaction    = "compaction"
	LogCompaction = "logcompaction"
	Clean         = "clean"
	Restore       = "restore"
	Rollback      = "rollback"
	Savepoint     = "savepoint"
)

// Instant is one action on the table.
type Instant struct {
	// Time is when it was requested. Times compare as text.
	Time string
	// Completion is empty before table version 8, and while the instant is pending.
	Completion string
	// Action is that of its furthest state. A clustering, for one, completes as a replace commit.
	Action string
	State  State
	// Files has the path of each state's file, where there is one.
	Files [3]string
	// Shared is set if two writes were requested at this time.
	Shared bool
	// stored is when the store got each of those.
	stored [3]time.Time
}

// Writes reports whether the instant adds or replaces data files.
func (i *Instant) Writes() bool {
	return slices.Contains([]string{Commit, DeltaCommit, ReplaceCommit, Clustering, Compaction, LogCompaction}, i.Action)
}

// Location is where a timeline lies, and in which layout.
type Location struct {
	Store storage.Store
	Dir   string
	// Modern is the layout of table version 8 and later: completion times in names, and Avro throughout.
	Modern bool
	// Recent, if set, keeps the files of completed instants.
	Recent *storage.Recent
}

// Timeline is the active instants, as they were when it was read.
type Timeline struct {
	Location
	// Instants are in order of time.
	Instants []*Instant

	writes map[string]*Instant
	// start is the time before which instants have been archived.
	start string
}

// A commit's inflight file is the only one without an action.
var namePattern = regexp.MustCompile(`^(\d+)(?:_(\d+))?(?:\.([a-z]+))??(?:\.(requested|inflight))?$`)

// Read lists a timeline.
func (l Location) Read(ctx context.Context) (*Timeline, error) {
	entries, err := l.Store.List(ctx, l.Dir)
	if err != nil {
		return nil, err
	}
	t := &Timeline{Location: l, writes: map[string]*Instant{}}
	known := map[[2]string]*Instant{}
	for _, entry := range entries {
		parts := namePattern.FindStringSubmatch(entry.Name)
		if parts == nil || entry.Dir || parts[3]+parts[4] == "" {
			continue
		}
		found := &Instant{Time: parts[1], Action: cmp.Or(parts[3], Commit)}
		state := map[string]State{"requested": Requested, "inflight": Inflight, "": Completed}[parts[4]]
		key := [2]string{found.Time, found.Action}
		if found.Writes() {
			key[1] = Commit
		}
		instant := known[key]
		if instant == nil {
			instant = found
			known[key] = found
			t.Instants = append(t.Instants, found)
		}
		instant.Shared = instant.Shared || state == Requested && instant.Files[Requested] != ""
		instant.Files[state] = path.Join(l.Dir, entry.Name)
		if state >= instant.State {
			instant.State = state
			instant.Action = found.Action
			instant.Completion = parts[2]
		}
		instant.stored[state] = entry.Modified
	}
	slices.SortStableFunc(t.Instants, func(a, b *Instant) int { return cmp.Compare(a.Time, b.Time) })
	for _, instant := range t.Instants {
		if instant.Writes() {
			t.writes[instant.Time] = instant
		}
	}
	// Archiving may pass a commit that has a savepoint. After a restore, no other may be left.
	for _, instant := range t.CompletedWrites() {
		t.start = instant.Time
		if known[[2]string{instant.Time, Savepoint}] == nil {
			break
		}
	}
	return t, nil
}

// Write returns the instant that writes at a time, or nil.
func (t *Timeline) Write(at string) *Instant { return t.writes[at] }

// Committed reports whether the files of a time count: its instant is complete, or has been archived.
func (t *Timeline) Committed(at string) bool {
	if instant := t.writes[at]; instant != nil {
		return instant.State == Completed
	}
	return t.Archived(at)
}

// Archived reports whether a time is before the start of the timeline, and has no write on it.
func (t *Timeline) Archived(at string) bool { return t.writes[at] == nil && at < t.start }

// RolledBack reports whether the files of a time are known not to count: the timeline has completed writes
// on both sides of it, and none at it. Beyond its ends, an instant may be archived or yet to be copied.
func (t *Timeline) RolledBack(at string) bool {
	return t.writes[at] == nil && at > t.start &&
		slices.ContainsFunc(t.Instants, func(i *Instant) bool { return i.Time > at && i.Writes() && i.State == Completed })
}

// CompletedWrites returns those instants, in order of time.
func (t *Timeline) CompletedWrites() []*Instant {
	return slices.DeleteFunc(slices.Clone(t.Instants), func(i *Instant) bool { return !i.Writes() || i.State != Completed })
}

// WriteSince returns a write or a restore that has begun or moved on since an earlier reading, or nil.
// With onlyCompleted, pending writes do not count.
func (t *Timeline) WriteSince(earlier *Timeline, onlyCompleted bool) *Instant {
	for _, instant := range t.Instants {
		was := earlier.writes[instant.Time]
		moved := instant.Writes() && (was == nil || was.State != instant.State)
		if moved && (!onlyCompleted || instant.State == Completed) || instant.Action == Restore && instant.State != Completed {
			return instant
		}
	}
	return nil
}

// Newest returns the latest time at which an instant was requested or completed.
func (t *Timeline) Newest() (newest string) {
	for _, instant := range t.Instants {
		newest = max(newest, instant.Time, instant.Completion)
	}
	return newest
}

// Path returns the name of a state's file. Only a completed one has a completion time.
func (l Location) Path(action string, state State, at, completion string) string {
	if action == Clustering && (state == Completed || !l.Modern) {
		action = ReplaceCommit
	}
	if action == Compaction && state == Completed {
		action = Commit
	}
	switch {
	case state == Requested:
		action += ".requested"
	case state == Inflight && action == Commit:
		action = "inflight"
	case state == Inflight:
		action += ".inflight"
	case l.Modern:
		at += "_" + completion
	}
	return path.Join(l.Dir, fmt.Sprintf("%s.%s", at, action))
}
