package hudi

import (
	"cmp"
	"slices"

	"lakecomb/internal/format/hudi/timeline"
)

// Hudi's writers fail an upsert that reaches a file group which is being clustered. So a view says where
// they have been upserting.

// mayReturn reports whether a commit's writer may come back to a group that it wrote: it looks keys up, or adds to old groups.
func mayReturn(commit *timeline.Metadata, stat timeline.WriteStat) bool {
	return slices.Contains([]string{"UPSERT", "UPSERT_PREPPED", "DELETE", "DELETE_PREPPED"}, commit.Operation) ||
		stat.Previous != "null" && commit.Operation != timeline.Compact
}

// lastUpdate returns the instant of the newest write that updated a slice, or that is pending and may, if there is one.
func (v *fileSystemView) lastUpdate(s *fileSlice) string {
	last := s.upserted
	if len(s.Logs) > 0 {
		last = max(last, cmp.Or(s.changed, s.Logs[len(s.Logs)-1].Instant))
	}
	for _, c := range v.pending {
		if c.State == timeline.Requested && (c.Action == timeline.Commit || c.Action == timeline.DeltaCommit) {
			last = max(last, c.Time)
		}
	}
	return last
}
