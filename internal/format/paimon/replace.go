package paimon

import (
	"context"
	"errors"
	"math"
	"path"
	"slices"
	"time"

	"lakecomb/internal/format/paimon/manifest"
	"lakecomb/internal/storage"
	"lakecomb/internal/table"
)

// Commit implements [table.Transaction].
func (tx transaction) Commit(ctx context.Context, change table.Change) (string, error) {
	t := tx.Table
	if t.config.keyed != nil {
		return t.commitCompactions(ctx, tx.work.Job, change)
	}
	r := &replacer{
		transaction: tx, change: change, wanted: map[fileKey]int{}, seen: map[string][]*manifest.Entry{},
		ordered: map[bucketID]bool{}, neighbours: map[string][]bucketFile{},
		deltaFiles: &storage.Journal{Store: t.store}, baseMerger: newBaseMerger(t),
	}
	for _, replacement := range change {
		p, err := bucketOf(replacement.Slot)
		if err != nil {
			return "", err
		}
		r.ordered[p] = t.config.KeepOrder != nil && p.totalBuckets > 0 && len(replacement.Removed) > 0
		for _, file := range replacement.Removed {
			r.wanted[fileKey{p, path.Base(file.Path)}] = len(r.removed)
			r.removed = append(r.removed, file)
		}
	}
	kind := kindCompact
	if len(r.removed) == 0 {
		kind = kindAppend
	}
	deltas, err := committer{t}.partitionDeltas(change)
	if err != nil {
		return "", err
	}
	indexFiles := &storage.Journal{Store: t.store}
	if r.indexes, err = t.buildIndexes(ctx, indexFiles, change); err != nil {
		return "", err
	}
	version, err := committer{t}.commit(ctx, kind, tx.work.Job, deltas, unwritable, r.propose)
	if errors.Is(err, table.ErrConflict) { // the caller may go on without some groups
		r.deltaFiles.Undo(ctx)
		r.mergedFiles.Undo(ctx)
		indexFiles.Undo(ctx)
	}
	return version, err
}

type fileKey struct {
	bucketID
	name string
}

// replacer proposes a change. It keeps what does not depend on the latest snapshot from one attempt
// to the next, so that a retry is quick enough to get in between the commits of a busy writer.
type replacer struct {
	transaction
	change  table.Change
	removed []table.DataFile
	// indexes has those of the new files, by their paths.
	indexes map[string]storedIndexes
	// wanted has the position of each removed file.
	wanted map[fileKey]int
	// seen has the entries about removed files, by the name of each manifest that was read.
	seen map[string][]*manifest.Entry

	// ordered has the changed buckets that keep their order, and neighbours all their entries, as seen does.
	ordered    map[bucketID]bool
	neighbours map[string][]bucketFile

	// delta was written for these ADDs of the removed files, and these ceilings.
	ceilings   []int64
	delta      []*manifest.Meta
	ids        []manifest.ID
	deltaFiles *storage.Journal

	baseMerger
}

func (r *replacer) propose(
	ctx context.Context,
	attempt storage.Store,
	latest *snapshot,
	metas []*manifest.Meta,
) (content, error) {
	var c content
	adds, err := r.findAdds(ctx, metas)
	if err != nil {
		return c, err
	}
	ceilings, err := r.sequenceCeilings(metas, adds)
	if err != nil {
		return c, err
	}
	c.indexManifest, err = deletionVectors{r.Table}.retireVectors(ctx, attempt, latest, r.removed)
	if err != nil {
		return c, err
	}
	ids := make([]manifest.ID, len(adds))
	for i, add := range adds {
		ids[i] = add.ID()
	}
	if r.delta == nil || !slices.Equal(ids, r.ids) ||
		!slices.Equal(ceilings, r.ceilings) { // an upgrade to another level changes an ID
		r.deltaFiles.Undo(ctx)
		entries, err := r.deltaEntries(adds, ceilings)
		if err != nil {
			return c, err
		}
		if r.delta, err = r.manifests.writeManifests(ctx, r.deltaFiles, entries); err != nil {
			return c, err
		}
		r.ids = ids
		r.ceilings = ceilings
	}
	c.delta = r.delta
	for _, file := range r.removed {
		c.addedRecords -= file.Rows
	}
	for _, replacement := range r.change {
		for _, file := range replacement.Added {
			c.addedRecords += file.Rows
		}
	}
	c.base, err = r.base(ctx, metas)
	return c, err
}

func keyOf(e *manifest.Entry) fileKey {
	return fileKey{bucketID{string(e.Partition), e.Bucket, e.TotalBuckets}, string(e.Name)}
}

// findAdds returns the live entry of each removed file, and fails if one has none.
func (r *replacer) findAdds(ctx context.Context, metas []*manifest.Meta) ([]*manifest.Entry, error) {
	unseen := slices.DeleteFunc(slices.Clone(metas), func(m *manifest.Meta) bool {
		_, seen := r.seen[m.Name]
		return seen
	})
	found := make([][]*manifest.Entry, len(unseen))
	neighbours := make([][]bucketFile, len(unseen))
	err := r.pool.Overlap(ctx, len(unseen), func(ctx context.Context, i int) error {
		return r.manifests.entries(ctx, unseen[i], func(e *manifest.Entry) error {
			key := keyOf(e)
			if _, wanted := r.wanted[key]; wanted {
				found[i] = append(found[i], e.Clone())
			}
			if r.ordered[key.bucketID] {
				neighbours[i] = append(neighbours[i], bucketFile{key.bucketID, e.ID(), e.Kind == manifest.Delete, e.MinSequence})
			}
			return nil
		})
	})
	if err != nil {
		return nil, err
	}
	for i, meta := range unseen {
		r.seen[meta.Name], r.neighbours[meta.Name] = found[i], neighbours[i]
	}

	var entries []*manifest.Entry
	deleted := map[manifest.ID]bool{}
	for _, meta := range metas {
		for _, e := range r.seen[meta.Name] {
			entries = append(entries, e)
			deleted[e.ID()] = deleted[e.ID()] || e.Kind == manifest.Delete
		}
	}
	adds := make([]*manifest.Entry, len(r.removed))
	for _, e := range entries {
		if !deleted[e.ID()] {
			adds[r.wanted[keyOf(e)]] = e
		}
	}
	var missing []string
	for i, add := range adds {
		if add == nil {
			missing = append(missing, r.removed[i].Path)
		}
	}
	if len(missing) > 0 {
		return nil, table.Lostf(missing, "another writer removed %s", missing[0])
	}
	return adds, nil
}

// sequenceCeilings returns, for each replacement, the highest sequence number that a new file may begin with.
func (r *replacer) sequenceCeilings(metas []*manifest.Meta, adds []*manifest.Entry) ([]int64, error) {
	var entries []bucketFile
	for _, meta := range metas {
		entries = append(entries, r.neighbours[meta.Name]...)
	}
	buckets := liveInOrder(entries)
	ceilings := slices.Repeat([]int64{math.MaxInt64}, len(r.change))
	for i, replacement := range r.change {
		old := adds[:len(replacement.Removed)]
		adds = adds[len(old):]
		if len(old) == 0 || !r.ordered[keyOf(old[0]).bucketID] {
			continue
		}
		var err error
		if ceilings[i], err = sequenceCeiling(buckets[keyOf(old[0]).bucketID], old, replacement.Removed[0].Path); err != nil {
			return nil, err
		}
	}
	return ceilings, nil
}

// deltaEntries returns a DELETE for each of adds, and an ADD for each new file.
func (r *replacer) deltaEntries(adds []*manifest.Entry, ceilings []int64) ([]*manifest.Entry, error) {
	var entries []*manifest.Entry
	now := wallClock(time.Now())
	for n, replacement := range r.change {
		old := adds[:len(replacement.Removed)]
		adds = adds[len(old):]
		var sequence manifest.Range
		for _, add := range old {
			e, err := add.Deletion()
			if err != nil {
				return nil, err
			}
			entries = append(entries, e)
			sequence.Include(add.MinSequence, add.MaxSequence)
		}
		p, err := bucketOf(replacement.Slot)
		if err != nil {
			return nil, err
		}
		next := sequence.Min
		level := r.levelFor(replacement.Slot, old)
		for i, added := range replacement.Added {
			file := manifest.NewFile{
				Partition: []byte(p.partition), Bucket: p.bucket, TotalBuckets: p.totalBuckets, Name: path.Base(added.Path),
				Size: added.Size, Rows: added.Rows, SchemaID: r.schema.ID, Created: now, Compacted: len(old) > 0,
				Level: level, MinSequence: next, MaxSequence: next + added.Rows - 1,
			}
			next += added.Rows
			if sequence.Known && p.totalBuckets > 0 {
				// The new files take exactly the old ones' range of numbers, and so their place in the bucket.
				file.MinSequence = min(file.MinSequence, sequence.Max, ceilings[n])
				file.MaxSequence = min(file.MaxSequence, sequence.Max)
				if i == len(replacement.Added)-1 {
					file.MaxSequence = sequence.Max
				}
			}
			file.Stats, file.StatsColumns = valueStats(r.schema.columns, r.config.statsModes, r.config.denseStats, added.Stats)
			file.ExternalPath = externalPathOf(added.Path)
			r.indexes[added.Path].addTo(&file)
			if r.config.tracksRows {
				track(&file, r.schema.columns, added)
			}
			e, err := file.Entry()
			if err != nil {
				return nil, err
			}
			entries = append(entries, e)
		}
	}
	return entries, nil
}
