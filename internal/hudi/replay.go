package hudi

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"

	"lakecomb/internal/hudi/slice"
	"lakecomb/internal/hudi/timeline"
)

// replay applies the active commits to a listing, newest first. File groups go by partition and file ID.
type replay struct {
	*view
	// gone has the replaced groups that the listing lacks.
	gone map[[2]string]bool
	// updated has the newest commit that changed each older group.
	updated map[[2]string]*timeline.Instant
	// missing has the groups whose listing lacks a file that a commit wrote.
	missing map[[2]string]error
}

// applyCommits drops the file groups that were replaced, and counts rows. It also makes sure that the
// listing has what the commits wrote, since clustering an older slice would undo them.
func (t *Table) applyCommits(ctx context.Context, v *view, asOf string) error {
	r := replay{v, map[[2]string]bool{}, map[[2]string]*timeline.Instant{}, map[[2]string]error{}}
	t.timeline.Prefetch(ctx)
	for _, instant := range slices.Backward(t.timeline.CompletedWrites()) {
		if asOf != "" && instant.Time > asOf {
			continue
		}
		commit, err := t.timeline.Metadata(ctx, instant, timeline.Completed)
		if err != nil {
			return err
		}
		for _, partition := range slices.Sorted(maps.Keys(commit.Replaced)) {
			for _, id := range commit.Replaced[partition] {
				r.replace([2]string{partition, id}, instant, commit.Operation)
			}
		}
		for partition, stats := range commit.Written {
			for _, stat := range stats {
				r.write([2]string{partition, stat.FileID}, instant, stat)
			}
		}
	}
	if len(r.missing) > 0 {
		return r.missing[slices.MinFunc(slices.Collect(maps.Keys(r.missing)), func(a, b [2]string) int { return slices.Compare(a[:], b[:]) })]
	}
	for partition, all := range v.partitions {
		v.partitions[partition] = slices.DeleteFunc(all, func(s fileSlice) bool { return s.replaced })
	}
	return nil
}

// replace drops a group. Hudi's readers do so even if a later commit wrote to it, which a Spark
// session does if it last read the table before the replacement.
func (r replay) replace(group [2]string, instant *timeline.Instant, operation string) {
	if s := r.find(group[0], group[1]); s != nil {
		s.replaced = true
	} else {
		r.gone[group] = true
	}
	delete(r.missing, group)
	if later := r.updated[group]; later != nil && operation == timeline.Cluster {
		r.astray = append(r.astray, fmt.Sprintf("the %s %s changed the file group %s after the clustering %s had replaced it, so no reader sees that change",
			later.Action, later.Time, path.Join(group[:]...), instant.Time))
	}
}

func (r replay) write(group [2]string, instant *timeline.Instant, stat timeline.WriteStat) {
	file, ok := slice.Parse(path.Base(stat.Path), 0)
	s := r.find(group[0], group[1])
	if !ok || s != nil && s.replaced || r.gone[group] {
		return
	}
	if stat.Previous != "null" && r.updated[group] == nil {
		r.updated[group] = instant
	}
	switch {
	case s != nil && s.Base.Name == file.Name:
		if stat.Errors == 0 {
			s.rows = stat.Rows
		}
	case r.missing[group] != nil:
	case s == nil || instant.Time > s.Base.Instant && (file.Version == 0 || len(s.Logs) == 0):
		where := ""
		if r.metadata != nil {
			where = " in the metadata table's listing"
		}
		r.missing[group] = fmt.Errorf("%s, which the commit %s wrote: %w%s", stat.Path, instant.Time, fs.ErrNotExist, where)
	}
}
