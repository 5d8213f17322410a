package hudi

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"lakecomb/internal/format/hudi/metadata"
	"lakecomb/internal/format/hudi/slice"
	"lakecomb/internal/format/hudi/timeline"
	"lakecomb/internal/table"
)

// jobKey is the entry of a commit's extra metadata that says what Lakecomb did.
const jobKey = "lakecomb.job"

func withJob(extra map[string]string, job table.Job) map[string]string {
	all := map[string]string{jobKey: job.Encode()}
	maps.Copy(all, extra)
	return all
}

// History implements [table.Historian]. It replays the active timeline on the file slices that are older than that.
func (t *Table) History(ctx context.Context, limit int) (commits []table.Commit, err error) {
	err = retryIfFileVanishes(ctx, func(again bool) (err error) {
		now := t
		if again {
			if now, err = t.reopen(ctx); err != nil {
				return err
			}
		}
		commits, err = now.replayHistory(ctx)
		return err
	})
	slices.Reverse(commits)
	return commits[:min(len(commits), limit)], err
}

func (t *Table) replayHistory(ctx context.Context) ([]table.Commit, error) {
	instants := t.timeline.CompletedWrites()
	t.timeline.Prefetch(ctx)
	contents := make([]*timeline.Metadata, len(instants))
	for i, instant := range instants {
		content, err := t.timeline.Metadata(ctx, instant, timeline.Completed)
		if err != nil && !errors.Is(err, timeline.ErrEmpty) {
			return nil, err
		}
		contents[i] = cmp.Or(content, new(timeline.Metadata))
	}
	if len(instants) == 0 {
		return nil, nil
	}
	groups, err := t.archivedSlices(ctx)
	if err != nil {
		return nil, err
	}
	groups.rewind(contents, func(instant string) bool { return instant != "" && t.timeline.Archived(instant) })

	commits := make([]table.Commit, len(instants))
	clock, extent := t.clock(), groups.extent()
	for i, instant := range instants {
		groups.apply(contents[i])
		c := &commits[i]
		c.Version, c.Job = instant.Time, jobOf(contents[i])
		c.Kind = strings.ToLower(cmp.Or(contents[i].Operation, instant.Action))
		c.Time, _ = clock.Parse(cmp.Or(instant.Completion, instant.Time))
		c.Before, c.After = extent, groups.extent()
		extent = c.After
	}
	return commits, nil
}

func jobOf(commit *timeline.Metadata) *table.Job {
	if job := table.DecodeJob(commit.Extra[jobKey]); job != nil {
		return job
	}
	for _, stats := range commit.Written {
		for _, stat := range stats {
			if file, ok := slice.Parse(path.Base(stat.Path), 0); ok && file.Version == 0 && isOurs(file) {
				return new(table.Job)
			}
		}
	}
	return nil
}

// sliceSizes is a file group's newest slice at some time.
type sliceSizes struct {
	base int64
	logs map[string]int64
	// cleaned is set if the slice's files are gone, and the commit that wrote them has been archived.
	cleaned bool
}

// groupSizes has the live file groups by partition and file ID.
type groupSizes map[[2]string]*sliceSizes

// archivedSlices returns the newest slice of each group among those that archived commits wrote and that are still stored.
func (t *Table) archivedSlices(ctx context.Context) (groupSizes, error) {
	groups := groupSizes{}
	add := func(partition string, files []slice.File) {
		files = slices.DeleteFunc(files, func(f slice.File) bool { return f.HoldsChanges() || !t.timeline.Archived(f.Instant) })
		for _, s := range slice.Latest(files, t.timeline, "") {
			sizes := &sliceSizes{base: s.Base.Size, logs: map[string]int64{}}
			for _, log := range s.Logs {
				sizes.logs[log.Name] = log.Size
			}
			groups[[2]string{partition, s.FileID}] = sizes
		}
	}
	if !t.config.has(metadata.Files) {
		return groups, viewReader{t}.walk(ctx, add)
	}
	listing, err := metadata.Open(ctx, t.timeline, t.config.version)
	if err != nil {
		return nil, err
	}
	return groups, (&fileSystemView{metadata: listing}).list(ctx, add)
}

// rewind makes stored slices what they were before some commits. It adds the groups that those changed or replaced and
// that have been cleaned since, and takes out their logs, which before table version 8 are named after the base file.
func (groups groupSizes) rewind(commits []*timeline.Metadata, archived func(instant string) bool) {
	seen := map[[2]string]bool{}
	meet := func(group [2]string, existed bool) {
		if !seen[group] && existed && groups[group] == nil {
			groups[group] = &sliceSizes{cleaned: true, logs: map[string]int64{}}
		}
		seen[group] = true
	}
	for _, commit := range commits {
		for partition, stats := range commit.Written {
			for _, stat := range stats {
				group := [2]string{partition, stat.FileID}
				meet(group, archived(stat.Previous))
				if s := groups[group]; s != nil {
					delete(s.logs, path.Base(stat.Path))
				}
			}
		}
		for partition, ids := range commit.Replaced {
			for _, id := range ids {
				meet([2]string{partition, id}, true)
			}
		}
	}
}

func (groups groupSizes) apply(commit *timeline.Metadata) {
	for partition, ids := range commit.Replaced {
		for _, id := range ids {
			delete(groups, [2]string{partition, id})
		}
	}
	for partition, stats := range commit.Written {
		for _, stat := range stats {
			file, ok := slice.Parse(path.Base(stat.Path), stat.Size)
			if !ok {
				continue
			}
			group := [2]string{partition, stat.FileID}
			if file.Version == 0 || groups[group] == nil {
				groups[group] = &sliceSizes{logs: map[string]int64{}}
			}
			if s := groups[group]; file.Version == 0 {
				s.base = file.Size
			} else {
				s.logs[file.Name] = max(s.logs[file.Name], file.Size)
			}
		}
	}
}

func (groups groupSizes) extent() table.Extent {
	extent := table.Extent{Files: len(groups)}
	for _, s := range groups {
		if s.cleaned {
			return table.Extent{Files: len(groups), Bytes: -1, LogBytes: -1}
		}
		extent.Bytes += s.base
		for _, size := range s.logs {
			extent.LogBytes += size
		}
	}
	return extent
}
