package clean

import (
	"context"
	"maps"
	"slices"

	"lakecomb/internal/format/hudi/slice"
	"lakecomb/internal/format/hudi/timeline"
)

type group struct{ partition, fileID string }

// history is what the timeline says of the file groups.
type history struct {
	Planner
	// replaced has the commit that replaced each group.
	replaced map[group]string
	// compactions has the pending compaction of each, and needed the oldest slice that any pending plan reads.
	compactions, needed map[group]string
	// saved has the names of the files in savepoints.
	saved map[string]bool
	// completions are those of archived commits.
	completions map[string]string
}

func (p Planner) readHistory(ctx context.Context, listing Listing, archived Completions) (h *history, err error) {
	h = &history{
		Planner:     p,
		replaced:    map[group]string{},
		compactions: map[group]string{},
		needed:      map[group]string{},
		saved:       map[string]bool{},
	}
	for _, instant := range p.Timeline.Instants {
		if err := h.add(ctx, instant); err != nil {
			return nil, err
		}
	}
	// A first pass finds out which completion times matter.
	wanted := map[string]bool{}
	for partition, files := range listing {
		for id, files := range byFileID(files) {
			slice.Versions(files, p.Timeline, h.compactions[group{partition, id}], func(instant string) (string, bool) {
				if p.Timeline.Archived(instant) {
					wanted[instant] = true
				}
				return instant, true
			})
		}
	}
	if len(wanted) > 0 {
		h.completions, err = archived(ctx, slices.Sorted(maps.Keys(wanted)))
	}
	return h, err
}

func (h *history) add(ctx context.Context, instant *timeline.Instant) error {
	switch {
	case instant.Action == timeline.Savepoint:
		names, err := h.Timeline.Saved(ctx, instant)
		for _, name := range names {
			h.saved[name] = true
		}
		return err
	case instant.Action == timeline.Compaction || instant.Action == timeline.LogCompaction:
		planned, err := h.Timeline.Compacting(ctx, instant)
		for _, info := range planned {
			h.needed[group{info.Partition, info.FileID}] = info.BaseInstant
			if instant.Action == timeline.Compaction {
				h.compactions[group{info.Partition, info.FileID}] = instant.Time
			}
		}
		return err
	case instant.Action == timeline.ReplaceCommit && instant.State == timeline.Completed:
		commit, err := h.Timeline.Written(ctx, instant)
		if err != nil {
			return err
		}
		for partition, ids := range commit.Replaced {
			for _, id := range ids {
				h.replaced[group{partition, id}] = instant.Time
			}
		}
	}
	return nil
}

func (h *history) completion(instant string) (string, bool) {
	if active := h.Timeline.Write(instant); active != nil {
		return active.Completion, true
	}
	completion, known := h.completions[instant]
	return completion, known
}

// expired returns the files of a group's slices that can go. With the earliest commit to keep at 6:
//
//	slice(1)  slice(3)  slice(5)  slice(8)
//	goes      goes      stays, because a reader of commit 6 sees it
func (h *history) expired(g group, files []slice.File) (expired []slice.File) {
	versions := slice.Versions(files, h.Timeline, h.compactions[g], h.completion)
	neededFrom, isNeeded := h.needed[g]
	old := len(versions)
	for isNeeded && old > 0 && versions[old-1].Instant >= neededFrom {
		old--
	}
	switch replacedBy, isReplaced := h.replaced[g]; {
	case isReplaced && (h.Earliest == nil || replacedBy < h.Earliest.Time):
	case isReplaced:
		old = 0
	case h.Earliest == nil && isNeeded: // the pending plan counts as one version
		old -= h.Policy.Keep - 1
	case h.Earliest == nil:
		old -= h.Policy.Keep
	default:
		before := 0
		for before < len(versions) && versions[before].Instant < h.Earliest.Time {
			before++
		}
		old = min(old, before-1)
	}
	seen := h.seenBySavepoints(g, versions)
	for i, version := range versions[:max(0, old)] {
		if !seen[i] && !slices.ContainsFunc(version.Files, func(file slice.File) bool { return h.saved[file.Name] }) {
			expired = append(expired, version.Files...)
		}
	}
	return expired
}

// seenBySavepoints marks the slices that the table had at each savepoint. A savepoint lists their files, unless it
// was made while a compaction was pending: it then lists only the newer logs, and Hudi's own cleaner deletes the rest.
func (h *history) seenBySavepoints(g group, versions []slice.Version) map[int]bool {
	seen := map[int]bool{}
	for _, savepoint := range h.savepoints() {
		if replacedBy, isReplaced := h.replaced[g]; isReplaced && replacedBy <= savepoint {
			continue
		}
		current := -1
		for current+1 < len(versions) && versions[current+1].Instant <= savepoint {
			current++
		}
		if current < 0 {
			continue
		}
		seen[current] = true
		// A restore undoes a compaction that completed later, and then needs the slice before it.
		saved, _ := h.completion(savepoint)
		if completed, known := h.completion(versions[current].Instant); known && saved != "" && completed > saved {
			seen[current-1] = true
		}
	}
	return seen
}
