// Package clean decides which file slices a table no longer needs, and takes a clean through its states.
// It serves the data table and the metadata table alike. It must not know how either lists its files or is locked.
package clean

import (
	"fmt"
	"time"

	"lakecomb/internal/format/hudi/timeline"
	"lakecomb/internal/text"
)

// Hudi's policies.
const (
	ByCommits  = "KEEP_LATEST_COMMITS"
	ByVersions = "KEEP_LATEST_FILE_VERSIONS"
	ByHours    = "KEEP_LATEST_BY_HOURS"
)

// Policy says how much history to keep.
type Policy struct {
	Name string
	// Keep is a number of commits, of versions of each file group, or of hours.
	Keep int
}

// String describes what the policy keeps.
func (p Policy) String() string {
	switch p.Name {
	case ByVersions:
		return fmt.Sprintf("the last %s of each file group", text.Count(p.Keep, "version"))
	case ByHours:
		return fmt.Sprintf("the commits of the last %s", text.Count(p.Keep, "hour"))
	}
	return "the last " + text.Count(p.Keep, "commit")
}

// ForMetadata returns the policy of the metadata table, which keeps a fifth more than its data table.
func (p Policy) ForMetadata() Policy {
	// Queries may still be reading the slice that a compaction has just replaced.
	least := map[string]int{ByCommits: 20, ByVersions: 2}
	p.Keep = max(p.Keep*6/5, least[p.Name])
	return p
}

// Earliest returns the oldest commit that must stay readable. It returns nil if all must, or if the policy counts versions.
// It stays before any pending write, which may be reading the slices of its time.
func (p Policy) Earliest(t *timeline.Timeline, clock timeline.Clock, now time.Time) *timeline.Instant {
	commits := t.CompletedWrites()
	first := len(commits)
	switch {
	case p.Name == ByCommits && len(commits) > p.Keep:
		first -= p.Keep
	case p.Name == ByHours:
		since := clock.Format(now.Add(-time.Duration(min(p.Keep, 1e6)) * time.Hour))
		for first > 0 && commits[first-1].Time >= since {
			first--
		}
	}
	if first == len(commits) {
		return nil
	}
	for pending := t.FirstPendingWrite(); pending != nil && commits[first].Time > pending.Time; first-- {
		if first == 0 {
			return nil
		}
	}
	return commits[first]
}
