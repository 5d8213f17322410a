package hudi

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"reflect"
	"slices"
	"strings"

	"lakecomb/internal/format/hudi/slice"
	"lakecomb/internal/format/hudi/timeline"
	"lakecomb/internal/lock"
	"lakecomb/internal/storage"
	"lakecomb/internal/table"
)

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
	if err := tx.writeMetadata(ctx, now, change, held); err != nil {
		return "", tx.blameIndexChange(ctx, err)
	}
	if err := tx.complete(ctx, now, change, held); err != nil {
		return "", err
	}
	tx.lease.stop()
	ctx = context.WithoutCancel(ctx)
	if removeRecord(ctx, tx.record) == nil {
		_ = recovery{tx.Table}.removeMarkers(ctx, tx.instant) // else the next job does
	}
	return tx.instant, nil
}

func (tx *transaction) writeMetadata(ctx context.Context, now *View, change table.Change, held lock.Held) error {
	writer := metadataWriter{now}
	indexes, err := writer.readIndexes(ctx)
	if err != nil {
		return err
	}
	if err := tx.lease.check(ctx); err != nil {
		return err
	}
	return writer.updateMetadata(ctx, indexes.changedBy(tx.action), tx.instant, change, held.Check)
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

func describeClustering(change table.Change, extra map[string]string) *timeline.Metadata {
	commit := describe(timeline.Cluster, change, extra)
	commit.Replaced = map[string][]string{}
	for _, replacement := range change {
		for _, file := range replacement.Removed {
			commit.Replaced[file.Slot.Dir] = append(commit.Replaced[file.Slot.Dir], fileIDOf(file))
		}
	}
	return commit
}

// extraEntries returns what a clustering states besides its files: the schema, and the newest value of each key
// that the writers roll forward. It states no other checkpoint, since they look for those past a clustering.
func (t *Table) extraEntries(ctx context.Context) (map[string]string, error) {
	extra := maps.Clone(t.schema.stated)
	commits := t.timeline.CompletedWrites()
	slices.SortStableFunc(commits, func(a, b *timeline.Instant) int { return strings.Compare(a.Completion, b.Completion) })
	for _, key := range t.config.rollingKeys {
		for i := len(commits) - 1; i >= 0 && extra[key] == ""; i-- {
			summary, err := t.timeline.Summary(ctx, commits[i])
			if err != nil && !errors.Is(err, timeline.ErrEmpty) {
				return nil, err
			}
			if value := summary.Extra[key]; value != "" {
				extra[key] = value
			}
		}
	}
	return extra, nil
}

// complete writes the file that makes the change visible.
func (tx *transaction) complete(ctx context.Context, checked *View, change table.Change, held lock.Held) error {
	extra, err := checked.extraEntries(ctx)
	if err != nil {
		return err
	}
	extra = withJob(extra, tx.job)
	commit := describeClustering(change, extra)
	if tx.action == timeline.Compaction {
		commit = describeCompaction(change, extra)
	}
	content, err := tx.timeline.Encode(commit)
	if err != nil {
		return err
	}
	if err := tx.store.Put(ctx, path.Join(tx.record.Path, committingName), nil); err != nil {
		return err
	}
	if err := tx.checkPresent(ctx, commit); err != nil {
		return err
	}
	now, err := tx.timeline.Read(ctx)
	if err != nil {
		return err
	}
	if err := tx.checkRollbacks(ctx, now, tx.instant); err != nil {
		return err
	}
	if other := now.WriteSince(checked.timeline, len(held) > 0); other != nil {
		return table.Conflictf("the %s %s of another writer went on during the commit", other.Action, other.Time)
	}
	completion, err := tx.clock().After(now.Newest())
	if err != nil {
		return err
	}
	if err := tx.lease.check(ctx); err != nil {
		return err
	}
	if err := held.Check(ctx); err != nil {
		return err
	}
	name := tx.timeline.Path(tx.action, timeline.Completed, tx.instant, completion)
	err = storage.Publish(ctx, tx.store, name, content)
	switch {
	case errors.Is(err, fs.ErrExist):
		return table.Conflictf("another writer made %s", name)
	case errors.Is(err, storage.ErrUnknown):
		return table.Uncertain(err)
	case err != nil:
		return err
	}
	// Whoever takes this job for dead says so before it removes a file, and this one looks for that after
	// the commit. So at least one of the two sees the other.
	ctx = context.WithoutCancel(ctx)
	if err := tx.Check(ctx); errors.Is(err, table.ErrConflict) {
		return tx.withdraw(ctx, name, commit, err)
	}
	return nil
}

// withdraw takes a commit back, unless the job that took over found it, and so has left its files.
func (tx *transaction) withdraw(ctx context.Context, name string, commit *timeline.Metadata, cause error) error {
	undoing, err := exists(ctx, tx.store, leaseFile(tx.instant, undoName))
	if err != nil {
		return table.Uncertain(err)
	}
	now, err := tx.timeline.Read(ctx)
	if err == nil && !undoing {
		err = tx.checkRollbacks(ctx, now, tx.instant)
		if err == nil {
			err = tx.checkPresent(ctx, commit)
		}
		if err == nil {
			return nil
		}
	}
	if err == nil || errors.Is(err, table.ErrConflict) {
		err = tx.store.Remove(ctx, name)
	}
	if err != nil {
		return table.Uncertain(err)
	}
	return cause
}
