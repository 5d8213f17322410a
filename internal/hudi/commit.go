package hudi

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"reflect"

	"lakecomb/internal/hudi/lock"
	"lakecomb/internal/hudi/slice"
	"lakecomb/internal/hudi/timeline"
	"lakecomb/internal/storage"
	"lakecomb/internal/table"
)

// recheck reads the table anew, and makes sure that an instant may still replace some files.
// An empty instant is one that is yet to be requested.
func (t *Table) recheck(ctx context.Context, instant string, files []table.DataFile) (*Table, error) {
	now, err := t.reopen(ctx)
	if err != nil {
		return nil, err
	}
	if now.config.version != t.config.version {
		return nil, table.Conflictf("another writer changed the table's version")
	}
	if own := now.timeline.Write(instant); instant != "" && (own == nil || own.State == timeline.Completed || own.Shared ||
		own.Files[timeline.Requested] != t.timeline.Path(timeline.Clustering, timeline.Requested, instant, "")) {
		return nil, table.Conflictf("another writer took over or removed the instant %s", instant)
	}
	for _, c := range now.view.claims {
		// A write that began after the plan was stored has seen it, and keeps off its files.
		if c.Time > instant && (c.Action == timeline.Commit || c.Action == timeline.DeltaCommit) {
			c.everything = false
		}
	}
	if c := now.view.claims.running(instant); c != nil && t.config.locking.kind == "" {
		return nil, table.Conflictf("another writer began the %s %s, and no lock is chosen", c.Action, c.Time)
	}
	var lost []string
	var cause string
	for _, file := range files {
		partition, id := file.Slot.Dir, fileIDOf(file)
		if s := now.view.find(partition, id); s == nil || !reflect.DeepEqual(s.Slice, t.view.find(partition, id).Slice) {
			lost, cause = append(lost, file.Path), "another writer changed or replaced "+file.Path
		} else if reason := now.view.claims.holder(partition, id, instant); reason != "" {
			lost, cause = append(lost, file.Path), file.Path+": "+reason
		}
	}
	if len(lost) > 0 {
		return nil, table.Lostf(lost, "%s", cause)
	}
	return now, nil
}

// Commit implements [table.Transaction]. The metadata table comes first: readers that list by it
// would otherwise see the old files replaced, and not the new ones.
func (tx *transaction) Commit(ctx context.Context, change table.Change) (string, error) {
	var removed []table.DataFile
	for _, replacement := range change {
		removed = append(removed, replacement.Removed...)
	}
	held, now, err := tx.takeTurn(ctx, removed)
	if err != nil {
		return "", err
	}
	defer held.Release(ctx)
	if !maps.Equal(now.schema.stated, tx.schema.stated) && !reflect.DeepEqual(now.schema.columns, tx.schema.columns) {
		return "", table.Conflictf("another writer changed the table's schema")
	}
	indexes, err := now.readIndexes(ctx)
	if err == nil {
		err = tx.lease.check(ctx)
	}
	if err == nil {
		err = now.updateMetadata(ctx, indexes, tx.instant, change, held.Check)
	}
	if err = tx.reindexed(ctx, err); err == nil {
		err = tx.complete(ctx, now, change, held)
	}
	if err != nil {
		return "", err
	}
	tx.lease.stop()
	_ = tx.tidy(context.WithoutCancel(ctx), tx.instant) // else the next run does
	return tx.instant, nil
}

// describe returns the metadata of a commit that adds the change's files.
func describe(operation string, change table.Change, extra map[string]string) *timeline.Metadata {
	commit := &timeline.Metadata{Operation: operation, Written: map[string][]timeline.WriteStat{}, Extra: extra}
	for _, replacement := range change {
		for _, file := range replacement.Added {
			name, _ := slice.Parse(path.Base(file.Path), 0)
			stat := timeline.WriteStat{FileID: name.FileID, Path: file.Path, Previous: "null", Rows: file.Rows, Size: file.Size}
			commit.Written[replacement.Slot.Dir] = append(commit.Written[replacement.Slot.Dir], stat)
		}
	}
	return commit
}

// complete writes the file that makes the change visible. It states no streaming checkpoint, since
// Hudi's writers look for theirs past a clustering.
func (tx *transaction) complete(ctx context.Context, checked *Table, change table.Change, held *lock.Lease) error {
	commit := describe(timeline.Cluster, change, checked.schema.stated)
	commit.Replaced = map[string][]string{}
	for _, replacement := range change {
		for _, file := range replacement.Removed {
			commit.Replaced[file.Slot.Dir] = append(commit.Replaced[file.Slot.Dir], fileIDOf(file))
		}
	}
	content, err := tx.timeline.Encode(commit)
	if err != nil {
		return err
	}
	now, err := tx.timeline.Read(ctx)
	if err != nil {
		return err
	}
	if other := now.WriteSince(checked.timeline, held != nil); other != nil {
		return table.Conflictf("the %s %s of another writer went on during the commit", other.Action, other.Time)
	}
	completion, err := tx.clock().After(now.Newest())
	if err == nil {
		err = tx.lease.check(ctx)
	}
	if err == nil {
		err = held.Check(ctx)
	}
	if err != nil {
		return err
	}
	name := tx.timeline.Path(timeline.Clustering, timeline.Completed, tx.instant, completion)
	if err := storage.Publish(ctx, tx.store, name, content); errors.Is(err, fs.ErrExist) {
		return table.Conflictf("another writer made %s", name)
	} else if errors.Is(err, storage.ErrUnknown) {
		return table.Uncertain(err)
	} else if err != nil {
		return err
	}
	// A run that took this one for dead says so before it looks for the commit, and this one looks
	// for that after the commit. So at least one of the two sees the other.
	ctx = context.WithoutCancel(ctx)
	if err := tx.lease.check(ctx); errors.Is(err, table.ErrConflict) {
		return tx.withdraw(ctx, name, commit, err)
	}
	return nil
}

// withdraw takes a commit back, unless the run that took over found it, and so has left its files.
func (tx *transaction) withdraw(ctx context.Context, name string, commit *timeline.Metadata, cause error) error {
	undoing, err := exists(ctx, tx.store, leaseFile(tx.instant, undoName))
	whole := !undoing
	for _, stats := range commit.Written {
		for i := 0; i < len(stats) && whole && err == nil; i++ {
			whole, err = exists(ctx, tx.store, stats[i].Path)
		}
	}
	if err == nil && whole {
		return nil
	} else if err == nil {
		err = tx.store.Remove(ctx, name)
	}
	if err != nil {
		return table.Uncertain(err)
	}
	return cause
}
