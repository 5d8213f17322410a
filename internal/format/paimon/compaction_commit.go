package paimon

import (
	"context"
	"errors"
	"path"
	"slices"

	"lakecomb/internal/format/paimon/manifest"
	"lakecomb/internal/storage"
	"lakecomb/internal/table"
)

// NewRecordFile implements [table.RecordDrafter].
func (tx transaction) NewRecordFile(file table.RecordFile) string {
	kind := tx.config.keyed.kindOf(file)
	return tx.newPath(file.Slot, kind.prefix, kind.encoding)
}

// compactionCommit proposes the results of some compactions. Like a replacer, it keeps what it can for the next attempt.
type compactionCommit struct {
	*Table
	baseMerger
	change table.Change
	// buckets has the place of each replacement, and watched the partitions of those.
	buckets []bucketID
	watched map[string]bool
	// seen has the entries of the watched partitions, by the name of each manifest that was read.
	seen map[string][]*manifest.Entry

	// made has the manifests of the change, once they are written to files.
	made  *content
	files *storage.Journal
	// indexes has those of the new data files, by their paths.
	indexes map[string]storedIndexes
}

func (t *Table) commitCompactions(ctx context.Context, job table.Job, change table.Change) (string, error) {
	c := &compactionCommit{
		Table: t, baseMerger: newBaseMerger(t), change: change, watched: map[string]bool{},
		seen: map[string][]*manifest.Entry{}, files: &storage.Journal{Store: t.store},
	}
	for _, replacement := range change {
		bucket, err := bucketOf(replacement.Slot)
		if err != nil {
			return "", err
		}
		c.buckets = append(c.buckets, bucket)
		c.watched[bucket.partition] = true
	}
	deltas, err := committer{t}.partitionDeltas(change)
	if err != nil {
		return "", err
	}
	if c.indexes, err = t.buildIndexes(ctx, c.files, change); err != nil {
		return "", err
	}
	kind := kindCompact
	if len(change[0].Removed) == 0 {
		kind = kindAppend
	}
	version, err := committer{t}.commit(ctx, kind, job, deltas, c.checkSchema, c.propose)
	if errors.Is(err, table.ErrConflict) { // the caller may go on without some buckets
		c.files.Undo(ctx)
		c.mergedFiles.Undo(ctx)
	}
	return version, err
}

// checkSchema fails if the columns or the options that decide a merge may have changed.
func (c *compactionCommit) checkSchema(latest *tableSchema) error {
	if slices.ContainsFunc(c.change, func(r table.Replacement) bool { return r.Compacted.SchemaID != latest.ID }) {
		return table.Conflictf("another writer changed the table's columns or options")
	}
	return nil
}

func (c *compactionCommit) propose(
	ctx context.Context,
	attempt storage.Store,
	latest *snapshot,
	metas []*manifest.Meta,
) (proposed content, err error) {
	live, err := c.liveEntries(ctx, metas)
	if err != nil {
		return proposed, err
	}
	for i, replacement := range c.change {
		if err := checkUnchanged(replacement, c.buckets[i], live[c.buckets[i].partition]); err != nil {
			return proposed, err
		}
	}
	indexManifest, err := deletionVectors{c.Table}.markRows(ctx, attempt, latest, c.change)
	if err != nil {
		return proposed, err
	}
	if c.made == nil {
		if c.made, err = c.writeManifests(ctx, live); err != nil {
			return proposed, err
		}
	}
	proposed = *c.made
	proposed.indexManifest = indexManifest
	proposed.base, err = c.base(ctx, metas)
	return proposed, err
}

// partitionEntries has the live entries of a partition by their bucket's number.
type partitionEntries map[int64][]*manifest.Entry

// liveEntries returns those of the watched partitions.
func (c *compactionCommit) liveEntries(ctx context.Context, metas []*manifest.Meta) (map[string]partitionEntries, error) {
	found := make([][]*manifest.Entry, len(metas))
	err := c.pool.Overlap(ctx, len(metas), func(ctx context.Context, i int) error {
		var seen bool
		if found[i], seen = c.seen[metas[i].Name]; seen {
			return nil
		}
		return c.manifests.entries(ctx, metas[i], func(e *manifest.Entry) error {
			if c.watched[string(e.Partition)] {
				found[i] = append(found[i], e.Clone())
			}
			return nil
		})
	})
	if err != nil {
		return nil, err
	}
	deleted := map[manifest.ID]bool{}
	for i, entries := range found {
		c.seen[metas[i].Name] = entries
		for _, e := range entries {
			deleted[e.ID()] = deleted[e.ID()] || e.Kind == manifest.Delete
		}
	}
	live := map[string]partitionEntries{}
	for partition := range c.watched {
		live[partition] = partitionEntries{}
	}
	for _, e := range slices.Concat(found...) {
		if buckets := live[string(e.Partition)]; !deleted[e.ID()] {
			buckets[e.Bucket] = append(buckets[e.Bucket], e)
		}
	}
	return live, nil
}

// checkUnchanged fails if others have done more to a bucket than add files to level 0. Paimon's own check lets
// more pass, and can then commit a lookup that is out of date.
func checkUnchanged(replacement table.Replacement, bucket bucketID, partition partitionEntries) error {
	if len(replacement.Removed) == 0 { // an append
		return nil
	}
	lost := table.Lostf([]string{replacement.Removed[0].Path}, "another writer compacted or replaced %s", replacement.Slot.Dir)
	compaction := replacement.Compacted
	planned := map[string]int64{}
	for _, file := range compaction.Planned {
		planned[path.Base(file.Path)] = int64(file.Keyed.Level)
	}
	found := 0
	for _, e := range partition[bucket.bucket] {
		level, known := planned[string(e.Name)] // a new file must have the zero level too
		if e.Level != level || e.TotalBuckets != bucket.totalBuckets {
			return lost
		}
		if known {
			found++
		}
	}
	if found != len(planned) {
		return lost
	}
	if compaction.Buckets == 0 {
		return nil
	}
	for number, entries := range partition {
		if number != bucket.bucket && slices.ContainsFunc(entries, func(e *manifest.Entry) bool {
			return e.TotalBuckets != compaction.Buckets || e.MaxSequence >= compaction.FirstSequence
		}) {
			return lost
		}
	}
	return nil
}
