package clean

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"lakecomb/internal/format/hudi/slice"
	"lakecomb/internal/format/hudi/timeline"
)

// Entries of a clean's extra metadata.
const (
	savepointsEntry = "savepointed_timestamps"
	// policyEntry lets the next clean tell whether this one kept as much as it would.
	policyEntry = "lakecomb.retention"
)

// Planner plans the next clean of a timeline.
type Planner struct {
	Timeline *timeline.Timeline
	Policy   Policy
	// Earliest is what [Policy.Earliest] returns.
	Earliest *timeline.Instant
}

// Listing has the files of some partitions.
type Listing map[string][]slice.File

// Completions looks up when some archived commits completed.
type Completions func(ctx context.Context, instants []string) (map[string]string, error)

// Idle reports whether the policy keeps everything, whatever the files. So it does while a savepoint is being made.
func (p Planner) Idle() bool {
	saving := slices.ContainsFunc(
		p.Timeline.Of(timeline.Savepoint),
		func(i *timeline.Instant) bool { return i.State != timeline.Completed },
	)
	return saving || p.Earliest == nil && p.Policy.Name != ByVersions
}

// Changed returns the partitions in which the last clean may have left something that can go now.
// It reports false if that may be any.
func (p Planner) Changed(ctx context.Context) (partitions []string, known bool, err error) {
	last := p.Timeline.LastCompleted(timeline.Clean)
	if last == nil {
		return nil, false, nil
	}
	cleaned, err := p.Timeline.Cleaned(ctx, last)
	if err != nil && !errors.Is(err, timeline.ErrEmpty) {
		return nil, false, err
	}
	since := cleaned.EarliestKept
	if p.Policy.Name == ByVersions && cleaned.Extra[policyEntry] == p.Policy.String() {
		since = last.Time
	} else if p.Policy.Name == ByVersions {
		since = ""
	}
	dropped := slices.ContainsFunc(strings.Split(cleaned.Extra[savepointsEntry], ","), func(savepoint string) bool {
		return savepoint != "" && !slices.Contains(p.savepoints(), savepoint)
	})
	commits := p.Timeline.CompletedWrites()
	if dropped || len(commits) == 0 || since < commits[0].Time {
		return nil, false, nil
	}
	changed := map[string]bool{}
	for _, commit := range commits {
		passed := p.Earliest != nil && since <= commit.Time && commit.Time < p.Earliest.Time
		if !passed && (p.Earliest != nil || !commit.CompletedSince(last)) {
			continue
		}
		content, err := p.Timeline.Written(ctx, commit)
		if err != nil {
			return nil, false, err
		}
		for _, partition := range slices.Concat(slices.Collect(maps.Keys(content.Written)), slices.Collect(maps.Keys(content.Replaced))) {
			changed[partition] = true
		}
	}
	return slices.Sorted(maps.Keys(changed)), true, nil
}

func (p Planner) savepoints() (times []string) {
	for _, savepoint := range p.Timeline.Of(timeline.Savepoint) {
		times = append(times, savepoint.Time)
	}
	return times
}

// Expired returns those of some files that can go.
func (p Planner) Expired(ctx context.Context, listing Listing, archived Completions) (Listing, error) {
	h, err := p.readHistory(ctx, listing, archived)
	if err != nil {
		return nil, err
	}
	expired := Listing{}
	for partition, files := range listing {
		for id, files := range byFileID(files) {
			if old := h.expired(group{partition, id}, files); len(old) > 0 {
				expired[partition] = append(expired[partition], old...)
			}
		}
	}
	for _, files := range expired {
		slices.SortFunc(files, func(a, b slice.File) int { return strings.Compare(a.Name, b.Name) })
	}
	return expired, nil
}

func byFileID(files []slice.File) map[string][]slice.File {
	groups := map[string][]slice.File{}
	for _, file := range files {
		groups[file.FileID] = append(groups[file.FileID], file)
	}
	return groups
}

// Plan returns the plan that deletes some files of the table at a URL. They must be all that have expired,
// since the next clean and the archiver trust that a clean has covered every partition.
func (p Planner) Plan(root string, expired Listing) *timeline.CleanPlan {
	plan := &timeline.CleanPlan{
		Policy: p.Policy.Name, Files: map[string][]timeline.CleanFile{}, Extra: map[string]string{policyEntry: p.Policy.String()},
	}
	if commits := p.Timeline.CompletedWrites(); len(commits) > 0 {
		plan.LastCommit = commits[len(commits)-1].Time
	}
	if p.Earliest != nil {
		plan.Earliest = &timeline.KeptCommit{Time: p.Earliest.Time, Action: p.Earliest.Action}
	}
	if savepoints := p.savepoints(); len(savepoints) > 0 {
		plan.Extra[savepointsEntry] = strings.Join(savepoints, ",")
	}
	for partition, files := range expired {
		for _, file := range files {
			plan.Files[partition] = append(
				plan.Files[partition],
				timeline.CleanFile{Path: root + "/" + path.Join(partition, file.Name)},
			)
		}
	}
	return plan
}
