package hudi

import (
	"context"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"lakecomb/internal/format/hudi/clean"
	"lakecomb/internal/format/hudi/metadata"
	"lakecomb/internal/format/hudi/slice"
	"lakecomb/internal/format/hudi/timeline"
	"lakecomb/internal/table"
)

// clean finishes the pending cleans, and then makes one of its own.
func (e *expiry) clean(ctx context.Context) error {
	for isNew := false; !isNew; {
		var next *clean.Clean
		err := e.locked(ctx, func(v *upkeepView) (err error) {
			if next, err = clean.Pending(ctx, v.timeline, "."); err != nil {
				return err
			}
			if next != nil {
				return e.notePending(ctx, v, next)
			}
			isNew = true
			next, err = e.requestClean(ctx, v)
			return err
		})
		if err != nil || next == nil {
			return err
		}
		if err := e.finishClean(ctx, next); err != nil {
			return err
		}
	}
	return nil
}

// notePending reports what a pending clean has yet to delete.
func (e *expiry) notePending(ctx context.Context, v *upkeepView, c *clean.Clean) error {
	e.garbage.Tidies = true
	for partition, names := range c.Plan.Names() {
		entries, err := v.store.List(ctx, path.Join(c.Root, partition))
		if err != nil {
			return err
		}
		slices.Sort(names)
		for _, entry := range entries {
			if _, planned := slices.BinarySearch(names, entry.Name); planned {
				e.garbage.Files = append(
					e.garbage.Files,
					table.StoredFile{Path: path.Join(c.Root, partition, entry.Name), Size: entry.Size},
				)
			}
		}
	}
	if e.dryRun() && c.Root == "." {
		v.assumeGone(
			slices.DeleteFunc(v.timeline.Of(timeline.Clean), func(i *timeline.Instant) bool { return i.Time != c.Instant })...)
	}
	return nil
}

// assumeGone lets a run that only foresees go on as if it had dealt with some pending instants.
func (v *upkeepView) assumeGone(instants ...*timeline.Instant) {
	rest := *v.Table
	rest.timeline = v.timeline.Without(instants...)
	v.Table = &rest
}

// requestClean returns nil if there is nothing to clean.
func (e *expiry) requestClean(ctx context.Context, v *upkeepView) (*clean.Clean, error) {
	policy := v.config.upkeep.policy
	planner := clean.Planner{Timeline: v.timeline, Policy: policy, Earliest: policy.Earliest(v.timeline, v.clock(), time.Now())}
	if planner.Idle() {
		return nil, nil
	}
	listing, err := v.listForClean(ctx, planner)
	if err != nil {
		return nil, err
	}
	expired, err := planner.Expired(ctx, listing, v.archive().Completions)
	if err != nil {
		return nil, err
	}
	// Without a metadata table, even a clean that deletes nothing spares the next the listing of these partitions.
	if len(expired) == 0 && (v.files.metadata != nil || len(listing) == 0) {
		return nil, nil
	}
	e.note(".", expired)
	c := &clean.Clean{At: v.timeline.Location, Root: ".", Plan: planner.Plan(v.url(), expired)}
	if e.dryRun() {
		return c, nil
	}
	if c.Instant, err = v.nextInstant(); err != nil {
		return nil, err
	}
	if err := v.held.Check(ctx); err != nil {
		return nil, err
	}
	return c, c.Request(ctx)
}

func (t *Table) url() string { return strings.TrimSuffix(t.store.URL(), "/") }

// note reports the files of a new clean.
func (e *expiry) note(root string, expired clean.Listing) {
	e.garbage.Tidies = true
	for partition, files := range expired {
		for _, file := range files {
			e.garbage.Files = append(
				e.garbage.Files,
				table.StoredFile{Path: path.Join(root, partition, file.Name), Size: file.Size},
			)
		}
	}
	slices.SortFunc(e.garbage.Files, func(a, b table.StoredFile) int { return strings.Compare(a.Path, b.Path) })
	e.garbage.Files = slices.Compact(e.garbage.Files)
}

// listForClean returns the files of the partitions in which any may have expired.
func (v *upkeepView) listForClean(ctx context.Context, planner clean.Planner) (clean.Listing, error) {
	if v.files.metadata != nil {
		return v.listing(ctx, nil)
	}
	changed, known, err := planner.Changed(ctx)
	if err != nil || known && len(changed) == 0 {
		return nil, err
	}
	return v.listing(ctx, changed)
}

// listing returns the files that readers know of, in at least some partitions, or if none are named in all.
func (v *upkeepView) listing(ctx context.Context, partitions []string) (clean.Listing, error) {
	lost, err := recovery{v.Table}.lostJobs(ctx)
	if err != nil {
		return nil, err
	}
	strays := strayFiles(lost)
	var mu sync.Mutex
	listing := clean.Listing{}
	add := func(partition string, files []slice.File) {
		mu.Lock()
		defer mu.Unlock()
		listing[partition] = slices.DeleteFunc(
			files,
			func(file slice.File) bool { return len(strays) > 0 && strays[path.Join(partition, file.Name)] },
		)
	}
	switch {
	case v.files.metadata != nil:
		err = v.files.list(ctx, add)
	case len(partitions) == 0:
		err = viewReader{v.Table}.walk(ctx, add)
	default:
		err = v.pool.Requests(ctx, len(partitions), func(ctx context.Context, i int) error {
			entries, err := v.store.List(ctx, path.Join(".", partitions[i]))
			add(partitions[i], filesAmong(entries))
			return err
		})
	}
	if err != nil {
		return nil, err
	}
	return listing, v.rowsElsewhere()
}

// finishClean deletes without the lock, since that may take long.
func (e *expiry) finishClean(ctx context.Context, c *clean.Clean) error {
	if e.dryRun() {
		e.metadataCommits++
		return nil
	}
	if err := c.Delete(ctx); err != nil {
		return err
	}
	return e.locked(ctx, func(v *upkeepView) error {
		if !slices.ContainsFunc(
			v.timeline.Of(timeline.Clean),
			func(i *timeline.Instant) bool { return i.Time == c.Instant && i.State != timeline.Completed },
		) {
			return nil // another cleaner finished it meanwhile
		}
		err := v.commitOnce(ctx, c.Instant, func(u *metadata.Update) error {
			return u.RemoveFiles(c.Plan.Names(), metadataWriter{v.View}.indexedColumns(v.indexes))
		})
		if err != nil {
			return err
		}
		completion, err := v.completion(ctx)
		if err != nil {
			return err
		}
		return c.Complete(ctx, completion)
	})
}
