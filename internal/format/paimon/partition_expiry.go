package paimon

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"lakecomb/internal/format/paimon/manifest"
	"lakecomb/internal/option"
	"lakecomb/internal/storage"
	"lakecomb/internal/table"
	"lakecomb/internal/text"
)

// ExpiredPartitions implements [table.Chores].
func (v *View) ExpiredPartitions() (*table.PartitionExpiry, error) {
	o := &option.Reader{Stored: v.schema.Options}
	lifetime := o.Duration(0, "partition.expiration-time")
	most := o.Number(100, "partition.expiration-max-num")
	if o.Err != nil || lifetime == 0 || len(v.schema.partitionColumns) == 0 {
		return &table.PartitionExpiry{Reason: "the table has no partition.expiration-time"}, o.Err
	}
	timeOf, err := v.partitionTimes(o)
	if err != nil {
		return nil, err
	}
	expiry := &table.PartitionExpiry{Reason: fmt.Sprintf("no partition is older than %s (partition.expiration-time)", lifetime)}
	cutoff := wallTime(time.Now(), time.Local).Add(-lifetime)
	var dropped table.Change
	var timeless []string
	for _, slots := range byPartition(table.BySlot(v.snapshot.Files)) {
		name := slots[0][0].Slot.Partition
		switch at, timed := timeOf(slices.Concat(slots...)); {
		case !timed:
			timeless = append(timeless, name)
		case !at.Before(cutoff):
		case len(expiry.Partitions) >= most:
			expiry.Left++
		default:
			expiry.Partitions = append(expiry.Partitions, name)
			for _, files := range slots {
				dropped = append(dropped, table.Replacement{Slot: *files[0].Slot, Removed: files})
			}
		}
	}
	if len(timeless) > 0 {
		expiry.Notices = append(expiry.Notices, fmt.Sprintf(
			"partition.timestamp-pattern and partition.timestamp-formatter give no time for %s, such as %s, so those never expire",
			text.Count(len(timeless), "partition"),
			timeless[0],
		))
	}
	if expiry.Left > 0 {
		notice := text.Count(expiry.Left, "partition") + " more could go; run again, or raise partition.expiration-max-num"
		expiry.Notices = append(expiry.Notices, notice)
	}
	expiry.Drop = func(ctx context.Context) (string, error) { return v.dropPartitions(ctx, dropped) }
	return expiry, nil
}

// partitionTimes returns how the table tells the wall-clock time of a partition from its files.
func (v *View) partitionTimes(o *option.Reader) (func([]table.DataFile) (time.Time, bool), error) {
	switch {
	case v.branch.server != nil:
		return nil, table.Unsupportedf("partitions cannot be expired where a catalog keeps its own list of them")
	case o.Flag(false, optListsPartitions) && v.options.Catalog.Partitions == nil:
		return nil, table.Redirectf("a catalog keeps its own list of the partitions (%s); name its Hive metastore "+
			"with OpenOptions.Catalog", optListsPartitions)
	case o.Flag(false, "chain-table.enabled"):
		return nil, table.Unsupportedf(
			"the partitions of a chain table (chain-table.enabled) cannot be expired: later ones build on them",
		)
	}
	switch strategy := o.Word("values-time", "partition.expiration-strategy"); strategy {
	case "update-time":
		return func(files []table.DataFile) (time.Time, bool) {
			newest := slices.MaxFunc(files, func(a, b table.DataFile) int { return a.Created.Compare(b.Created) })
			return wallTime(newest.Created, time.Local), wallClock(newest.Created) != 0
		}, nil
	case "values-time":
		clock, err := newPartitionClock(o, v.config.paths)
		return func(files []table.DataFile) (time.Time, bool) { return clock.timeOf(files[0].Slot.Values) }, err
	default:
		return nil, table.Unsupportedf("partition.expiration-strategy=%s is not supported", strategy)
	}
}

// partitionDrop proposes an overwrite with nothing.
type partitionDrop struct {
	*View
	// partitions has the binary rows of those that go, and files the paths that they were seen with.
	partitions, files map[string]bool
}

func (v *View) dropPartitions(ctx context.Context, dropped table.Change) (string, error) {
	d := partitionDrop{View: v, partitions: map[string]bool{}, files: map[string]bool{}}
	for _, replacement := range dropped {
		bucket, err := bucketOf(replacement.Slot)
		if err != nil {
			return "", err
		}
		d.partitions[bucket.partition] = true
		for _, file := range replacement.Removed {
			d.files[file.Path] = true
		}
	}
	allowed := func(latest *tableSchema) error {
		if latest.ID != v.schema.ID {
			return table.Conflictf("another writer changed the table's columns or options")
		}
		return uncommittable(latest)
	}
	version, err := committer{v.Table}.commit(ctx, kindOverwrite, table.Job{Command: "expire"}, nil, allowed, d.propose)
	if err != nil {
		return "", err
	}
	return version, v.unlist(ctx, dropped)
}

const optListsPartitions = "metastore.partitioned-table"

// unlist takes dropped partitions off the catalog's list, if it keeps one. That list is of all branches together, so a
// table with several keeps its entries.
func (v *View) unlist(ctx context.Context, dropped table.Change) error {
	if o := (&option.Reader{Stored: v.schema.Options}); !o.Flag(false, optListsPartitions) {
		return nil
	}
	ctx = context.WithoutCancel(ctx)
	branches, err := v.store.List(ctx, "branch")
	var last []string
	for i := 0; err == nil && len(branches) == 0 && i < len(dropped); i++ {
		values := make([]string, len(v.config.paths.fields))
		for n, field := range v.config.paths.fields {
			values[n] = v.config.paths.name(field.Type, dropped[i].Slot.Values[n])
		}
		if !slices.Equal(values, last) { // the buckets of a partition follow one another
			err = v.options.Catalog.Partitions.Drop(ctx, values)
		}
		last = values
	}
	if err != nil {
		return fmt.Errorf("the partitions are dropped, but the catalog may still list them: %w", err)
	}
	return nil
}

func (d partitionDrop) propose(
	ctx context.Context,
	attempt storage.Store,
	latest *snapshot,
	metas []*manifest.Meta,
) (content, error) {
	c := content{base: metas}
	var mu sync.Mutex
	var entries []*manifest.Entry
	slots := slotCache{rules: &d.config.paths}
	err := d.manifests.live(ctx, metas, func(_ int, e *manifest.Entry) error {
		if !d.partitions[string(e.Partition)] {
			return nil
		}
		file, err := slots.dataFile(e)
		if err != nil {
			return err
		}
		if !d.files[file.Path] {
			return table.Conflictf("another writer added to the partition %s", file.Slot.Partition)
		}
		deletion, err := e.Deletion()
		mu.Lock()
		defer mu.Unlock()
		entries = append(entries, deletion)
		c.addedRecords -= e.Rows
		return err
	})
	if err != nil {
		return c, err
	}
	if len(entries) == 0 {
		return c, table.Conflictf("another writer dropped the partitions")
	}
	if c.delta, err = d.manifests.writeManifests(ctx, attempt, entries); err != nil {
		return c, err
	}
	c.indexManifest, err = d.withoutIndexes(ctx, attempt, latest)
	return c, err
}

// withoutIndexes returns the name of an index manifest that has nothing of the partitions.
func (d partitionDrop) withoutIndexes(ctx context.Context, attempt storage.Store, latest *snapshot) (string, error) {
	vectors := deletionVectors{d.Table}
	v, err := vectors.vectorsOf(ctx, latest)
	if err != nil {
		return "", err
	}
	kept := slices.DeleteFunc(
		slices.Clone(v.index.Files),
		func(file *manifest.IndexFile) bool { return d.partitions[string(file.Partition)] },
	)
	if len(kept) == len(v.index.Files) {
		return latest.IndexManifest, nil
	}
	return vectors.writeIndexManifest(ctx, attempt, v.index, kept)
}
