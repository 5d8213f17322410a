package hudi

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"time"

	"lakecomb/internal/format/hudi/marker"
	"lakecomb/internal/format/hudi/metadata"
	"lakecomb/internal/format/hudi/slice"
	"lakecomb/internal/format/hudi/timeline"
	"lakecomb/internal/table"
	"lakecomb/internal/text"
)

// recovery finds and undoes what jobs that failed or were killed have left.
type recovery struct{ *Table }

// Recover implements [table.Recoverer].
func (t *Table) Recover(ctx context.Context) (notices []string, err error) {
	return recovery{t}.run(ctx)
}

func (r recovery) run(ctx context.Context) (notices []string, err error) {
	left, err := r.leftBehind(ctx)
	if err != nil {
		return nil, err
	}
	if notices, err = r.rollBackOrFinishAll(ctx, left); err != nil {
		return nil, err
	}
	lost, err := r.lostJobs(ctx)
	if err != nil {
		return nil, err
	}
	removed, err := r.removeStrays(ctx, lost, time.Now().Add(-recordLife))
	if len(removed) > 0 {
		notices = append(
			notices,
			fmt.Sprintf(
				"removed %s that a run wrote after it had lost its instant, such as %s",
				text.Count(len(removed), "file"),
				removed[0],
			),
		)
	}
	return notices, err
}

func (r recovery) rollBackOrFinishAll(ctx context.Context, left map[string]*owner) (notices []string, err error) {
	if len(left) == 0 {
		return nil, nil
	}
	held, err := r.acquire(ctx)
	if err != nil {
		return nil, err
	}
	defer held.Release(ctx)
	for _, instant := range slices.Sorted(maps.Keys(left)) {
		// Another job may have got there first.
		still, err := readOwner(ctx, r.store, instant)
		if err != nil {
			return nil, err
		}
		if still == nil || *still != *left[instant] {
			continue
		}
		outcome, err := r.rollBackOrFinish(ctx, instant, left[instant], left[instant].Process.Gone())
		if err != nil {
			return nil, err
		}
		notices = append(notices, outcome+" the instant "+instant+", which a run that was cut short had left")
	}
	return notices, nil
}

// rollBackOrFinish rolls an instant of Lakecomb's back, or if it has completed tidies up after it. Each step may
// be the last before a crash, so the files go before the markers that list them, and the instant stays
// pending, which hides what is left of it, until all of that is gone. stopped says that its job
// is known to write no more.
func (r recovery) rollBackOrFinish(ctx context.Context, instant string, by *owner, stopped bool) (outcome string, err error) {
	if err := r.store.Put(ctx, leaseFile(instant, undoName), nil); err != nil {
		return "", err
	}
	now, err := r.timeline.Read(ctx)
	if err != nil {
		return "", err
	}
	files, foreign, err := filesMarked(ctx, marker.Of(r.store, ".", instant), instant)
	if err != nil {
		return "", err
	}
	own := now.Write(instant)
	action := timeline.Clustering
	if own != nil && own.Action == timeline.Compaction && !by.Planned {
		action = timeline.Compaction
	}
	requested := r.timeline.Path(action, timeline.Requested, instant, "")
	inflight := r.timeline.Path(action, timeline.Inflight, instant, "")
	lease := []string{leaseFile(instant, ownerName), leaseFile(instant, undoName)}
	switch {
	case own != nil && by.Planned && (own.Shared || own.Files[timeline.Requested] != requested && own.State != timeline.Completed):
		// Another writer picked the same millisecond, and all else of that name is its own.
		return "gave up", r.remove(ctx, slices.Concat(files, []string{inflight, requested}, lease)...)
	case own == nil && now.Committed(instant):
		return "finished", r.removeMarkers(ctx, instant) // it has been archived
	case own != nil && own.State == timeline.Completed:
		return "finished", r.finish(ctx, own, files)
	case foreign:
		// One of Hudi's executors has taken the plan.
		return "gave up", r.remove(ctx, append(files, lease...)...)
	}
	if err := metadata.Undo(ctx, r.store, r.config.version, instant, by.Planned); err != nil {
		return "", err
	}
	if err := r.remove(ctx, files...); err != nil {
		return "", err
	}
	err = r.checkRollbacks(ctx, now, instant)
	switch {
	case errors.Is(err, table.ErrConflict):
		return "gave up", r.remove(ctx, lease...) // Hudi's rollback removes the rest, and fails if that is gone
	case err != nil:
	case !by.Planned:
		err = r.remove(ctx, inflight)
	case own != nil && stopped:
		err = r.withdrawPlan(ctx, instant)
	default:
		err = r.remove(ctx, inflight, requested)
	}
	if err != nil {
		return "", err
	}
	return "rolled back", r.removeMarkers(ctx, instant)
}

// filesMarked returns the marked files that Lakecomb named, and whether there are markers of others.
func filesMarked(ctx context.Context, markers marker.Folder, instant string) (own []string, foreign bool, err error) {
	marked, foreign, err := markers.Files(ctx)
	for _, name := range marked {
		if file, ok := slice.Parse(path.Base(name), 0); ok && file.Instant == instant && isOurs(file) {
			own = append(own, name)
		} else {
			foreign = true
		}
	}
	return own, foreign, err
}

// finish removes the files that a completed instant does not list, as they would pass for its own.
func (r recovery) finish(ctx context.Context, instant *timeline.Instant, files []string) error {
	files, err := r.notCommitted(ctx, instant, files)
	if err != nil {
		return err
	}
	if err := r.remove(ctx, files...); err != nil {
		return err
	}
	return r.removeMarkers(ctx, instant.Time)
}

// notCommitted returns those of some files that a completed instant does not list.
func (r recovery) notCommitted(ctx context.Context, instant *timeline.Instant, files []string) ([]string, error) {
	commit, err := r.timeline.Metadata(ctx, instant, timeline.Completed)
	if err != nil {
		return nil, err
	}
	listed := map[string]bool{}
	for _, stats := range commit.Written {
		for _, stat := range stats {
			listed[stat.Path] = true
		}
	}
	return slices.DeleteFunc(files, func(name string) bool { return listed[name] }), nil
}

func (t *Table) remove(ctx context.Context, names ...string) error {
	for _, name := range names {
		if err := t.store.Remove(ctx, name); err != nil {
			return err
		}
	}
	return nil
}

// removeMarkers removes an instant's heartbeat and markers, and last of all its lease.
func (r recovery) removeMarkers(ctx context.Context, instant string) error {
	if err := metadata.Settle(ctx, r.store, instant); err != nil {
		return err
	}
	if err := r.store.Remove(ctx, path.Join(heartbeatDir, instant)); err != nil {
		return err
	}
	return marker.Of(r.store, ".", instant).Remove(ctx, ownerName, undoName)
}

// withdrawPlan ends a plan that has no files, and for which none will be written.
//
// A writer reads each pending plan that it has listed, outside the lock, and fails if one is gone by then. So
// where there are writers, the plan stays and its instant completes as a clustering that replaces nothing.
func (r recovery) withdrawPlan(ctx context.Context, instant string) error {
	inflight := r.timeline.Path(timeline.Clustering, timeline.Inflight, instant, "")
	if !r.config.locking.locked() {
		return r.remove(ctx, inflight, r.timeline.Path(timeline.Clustering, timeline.Requested, instant, ""))
	}
	if err := r.store.PutIfAbsent(ctx, inflight, nil); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	now, err := r.reopen(ctx)
	if err != nil {
		return err
	}
	commit := describeClustering(nil, nil)
	// What it stated would hide the schema and the checkpoint of a write that began before it.
	if !slices.ContainsFunc(
		now.timeline.Instants,
		func(i *timeline.Instant) bool { return i.Time < instant && i.Writes() && i.State != timeline.Completed },
	) {
		if commit.Extra, err = now.extraEntries(ctx); err != nil {
			return err
		}
	}
	commit.Extra = withJob(commit.Extra, table.Job{Command: "optimize"})
	content, err := r.timeline.Encode(commit)
	if err != nil {
		return err
	}
	completion, err := now.clock().After(now.timeline.Newest())
	if err != nil {
		return err
	}
	return r.store.PutIfAbsent(ctx, r.timeline.Path(timeline.Clustering, timeline.Completed, instant, completion), content)
}

// leftBehind returns the instants of dead jobs, with their owners.
func (r recovery) leftBehind(ctx context.Context) (map[string]*owner, error) {
	folders, err := r.store.List(ctx, marker.Dir)
	if err != nil {
		return nil, err
	}
	left := map[string]*owner{}
	for _, folder := range folders {
		if !folder.Dir {
			continue
		}
		found, err := r.abandoned(ctx, folder.Name)
		if err != nil {
			return nil, err
		}
		if found != nil {
			left[folder.Name] = found
		}
	}
	return left, nil
}
