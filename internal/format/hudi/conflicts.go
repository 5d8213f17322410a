package hudi

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"reflect"
	"slices"

	"lakecomb/internal/format/hudi/timeline"
	"lakecomb/internal/table"
)

// recheck reads the table anew, and makes sure that an instant may still replace some files.
// An empty instant is one that is yet to be requested.
func (v *View) recheck(ctx context.Context, action, instant string, files []table.DataFile) (*View, error) {
	now, err := v.newestView(ctx)
	if err != nil {
		return nil, err
	}
	if now.config.version != v.config.version {
		return nil, table.Conflictf("another writer changed the table's version")
	}
	if own := now.timeline.Write(instant); instant != "" && (own == nil || own.State == timeline.Completed || own.Shared ||
		own.Files[timeline.Requested] != v.timeline.Path(action, timeline.Requested, instant, "")) {
		return nil, table.Conflictf("another writer took over or removed the instant %s", instant)
	}
	if err := v.checkRollbacks(ctx, now.timeline, instant); err != nil {
		return nil, err
	}
	for _, c := range now.files.pending {
		// A write that began after the plan was stored has seen it, and keeps off its files.
		if c.Time > instant && (c.Action == timeline.Commit || c.Action == timeline.DeltaCommit) {
			c.everything = false
		}
	}
	if c := now.files.pending.running(instant); c != nil && v.config.locking.kind == "" {
		return nil, table.Conflictf("another writer began the %s %s, and no lock is chosen", c.Action, c.Time)
	}
	var lost []string
	var cause string
	for _, file := range files {
		var reason string
		if action == timeline.Compaction {
			reason = now.compactionLost(instant, file)
		} else {
			reason = now.clusteringLost(instant, file, v.files)
		}
		if reason != "" {
			lost = append(lost, file.Path)
			cause = reason
		}
	}
	if len(lost) > 0 {
		return nil, table.Lostf(lost, "%s", cause)
	}
	return now, nil
}

// clusteringLost says why a clustering may no longer replace a slice of an earlier view, if it may not.
func (v *View) clusteringLost(instant string, file table.DataFile, earlier *fileSystemView) string {
	partition, id := file.Slot.Dir, fileIDOf(file)
	s := v.files.find(partition, id)
	if s == nil || !reflect.DeepEqual(s.Slice, earlier.find(partition, id).Slice) ||
		!file.Logs.Unchanged(s.logsOf(partition, s.Logs, "")) {
		return "another writer changed or replaced " + file.Path
	}
	if reason := v.files.pending.holder(partition, id, instant); reason != "" {
		return file.Path + ": " + reason
	}
	return ""
}

// checkRollbacks fails with ErrConflict if a rollback names an instant. Hudi's removes the instant's files first
// and its markers last. One that had completed when the table was opened was of an earlier attempt at the plan.
func (t *Table) checkRollbacks(ctx context.Context, now *timeline.Timeline, instant string) error {
	for _, rollback := range now.Instants {
		if rollback.Action != timeline.Rollback || instant == "" ||
			slices.ContainsFunc(t.timeline.Instants, func(old *timeline.Instant) bool {
				return old.Time == rollback.Time && old.Action == timeline.Rollback && old.State == timeline.Completed
			}) {
			continue
		}
		target, err := now.RollsBack(ctx, rollback)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if target == instant {
			return table.Conflictf("another writer rolled back the instant %s", instant)
		}
	}
	return nil
}

// checkPresent fails with ErrConflict unless each file of a commit is there at its size.
func (tx *transaction) checkPresent(ctx context.Context, commit *timeline.Metadata) error {
	stats := slices.Concat(slices.Collect(maps.Values(commit.Written))...)
	return tx.pool.Requests(ctx, len(stats), func(ctx context.Context, i int) error {
		file, err := tx.store.Open(ctx, stats[i].Path)
		if errors.Is(err, fs.ErrNotExist) {
			return table.Conflictf("another writer removed the new file %s", stats[i].Path)
		}
		if err != nil {
			return err
		}
		defer file.Close()
		if file.Size() != stats[i].Size {
			return fmt.Errorf("%s: the new file has %d bytes, but should have %d", stats[i].Path, file.Size(), stats[i].Size)
		}
		return nil
	})
}
