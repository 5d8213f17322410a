package hudi

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"lakecomb/internal/column"
	"lakecomb/internal/datafile"
	"lakecomb/internal/format/hudi/bloom"
	"lakecomb/internal/format/hudi/metadata"
	"lakecomb/internal/format/hudi/slice"
	"lakecomb/internal/table"
	"lakecomb/internal/work"
)

// metadataWriter keeps the metadata table right through a commit.
type metadataWriter struct{ *View }

// commitMetadata writes the metadata table's delta commit for an instant. The table's view must be the newest.
// It writes nothing unless held, which it asks once the records are ready, says that it still may.
func (w metadataWriter) commitMetadata(
	ctx context.Context, x indexes, instant string, held func(context.Context) error, fill func(*metadata.Update) error,
) error {
	if len(x.partitions) == 0 {
		return nil
	}
	u, err := w.files.metadata.NewUpdate(ctx, instant, x.partitions, w.options.Scratch)
	if err != nil {
		return err
	}
	defer u.Close()
	if err := fill(u); err != nil {
		return err
	}
	if err := held(ctx); err != nil {
		return err
	}
	return u.Commit(ctx, instant, w.clock())
}

// updateMetadata commits the records for a change. The table's columns must be those that the new files were written with.
func (w metadataWriter) updateMetadata(
	ctx context.Context, x indexes, instant string, change table.Change, held func(context.Context) error,
) error {
	return w.commitMetadata(ctx, x, instant, held, func(u *metadata.Update) error {
		sizes := map[string]map[string]int64{}
		added := map[string][]metadata.Stats{}
		for _, replacement := range change {
			partition := replacement.Slot.Dir
			for _, file := range replacement.Added {
				if sizes[partition] == nil {
					sizes[partition] = map[string]int64{}
				}
				sizes[partition][path.Base(file.Path)] = file.Size
				stats, err := w.indexFile(ctx, u, x, partition, file)
				if err != nil {
					return err
				}
				added[partition] = addStats(added[partition], w.indexedColumns(x), stats)
			}
		}
		if err := u.AddFiles(sizes); err != nil {
			return err
		}
		// Records apply in the order of their instants. These would replace those of an earlier write that
		// has yet to complete, and leave out its rows.
		if earlier := w.files.pending.running(
			instant,
		); !x.has(metadata.PartitionStats) ||
			earlier != nil && earlier.Time < instant {
			return nil
		}
		return w.updatePartitionStats(ctx, u, x, change, added)
	})
}

// indexFile adds the records for a new file, and returns its statistics. One without rows has none, as in Hudi.
func (w metadataWriter) indexFile(
	ctx context.Context, u *metadata.Update, x indexes, partition string, file table.NewFile,
) (stats []metadata.Stats, err error) {
	if file.Rows == 0 {
		return nil, nil
	}
	for _, c := range x.columns {
		stats = append(stats, metadata.Stats{Stats: file.Stats[c], Values: file.Rows, Size: file.Sizes[c]})
	}
	if len(x.nested) > 0 || x.has(metadata.RecordIndex) || x.has(metadata.BloomFilters) {
		nested, err := w.indexContent(ctx, u, x, partition, file.Path)
		if err != nil {
			return nil, err
		}
		stats = append(stats, nested...)
	}
	for i, indexed := range w.indexedColumns(x) {
		if err := skipUnfit(u.AddFileStats(partition, path.Base(file.Path), indexed, stats[i], x.typed)); err != nil {
			return nil, err
		}
	}
	return stats, nil
}

// indexContent adds the records for what storage says that a new file holds, and returns the statistics of its nested fields.
func (w metadataWriter) indexContent(
	ctx context.Context,
	u *metadata.Update,
	x indexes,
	partition, name string,
) ([]metadata.Stats, error) {
	file, err := datafile.Describe(ctx, w.store, name, datafile.KindOf(name))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	reader, err := file.Bind(
		datafile.Binding{Written: w.schema.columns, Wanted: w.schema.columns, Times: w.config.settings.Encoding.Times},
	)
	if err != nil {
		return nil, err
	}
	base, _ := slice.Parse(path.Base(name), 0)
	if entries := file.Entries(); x.has(metadata.BloomFilters) && entries[bloom.FilterEntry] != "" {
		if err := u.AddBloomFilter(partition, base, entries[bloom.KindEntry], entries[bloom.FilterEntry]); err != nil {
			return nil, err
		}
	}
	if x.has(metadata.RecordIndex) {
		if err := w.locateKeys(ctx, u, x, partition, base, reader); err != nil {
			return nil, fmt.Errorf("the record index: %w", err)
		}
	}
	return w.nestedStats(ctx, reader, x.nested)
}

// eachVector reads one leaf of a file from start to end.
func (w metadataWriter) eachVector(ctx context.Context, file datafile.File, leaf int, visit func(*column.Vector) error) error {
	reader := datafile.InOrder(file.Only([]int{leaf}), w.store, work.NewPool(1), datafile.BatchSize{Bytes: datafile.NoLimit})
	for {
		batch, err := reader.Next(ctx)
		if err != nil || batch == nil {
			return err
		}
		if err := visit(batch.Vectors[0]); err != nil {
			return err
		}
	}
}

func (w metadataWriter) nestedStats(ctx context.Context, file datafile.File, leaves []int) ([]metadata.Stats, error) {
	stats := slices.Repeat([]metadata.Stats{noRows()}, len(leaves))
	for i, leaf := range leaves {
		err := w.eachVector(ctx, file, leaf, func(v *column.Vector) error {
			stats[i].Add(v.Type, metadata.Stats{Stats: v.Stats().Clipped(v.Type).Sealed(v.Type), Values: int64(v.Rows())})
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return stats, nil
}

func noRows() metadata.Stats { return metadata.Stats{Stats: table.StatsOf(table.Null(), 0)} }

// addStats widens the statistics of some columns, of which there may be none yet.
func addStats(sum []metadata.Stats, columns []metadata.Column, more []metadata.Stats) []metadata.Stats {
	if sum == nil {
		sum = slices.Repeat([]metadata.Stats{noRows()}, len(columns))
	}
	for i := range more {
		sum[i].Add(columns[i].Type, more[i])
	}
	return sum
}

// skipUnfit passes over a column with values that the index cannot hold. Hudi would have failed to
// write them, so it does not index that column.
func skipUnfit(err error) error {
	if errors.Is(err, metadata.ErrUnfit) {
		return nil
	}
	return err
}

// locateKeys points the record index at a new file.
func (w metadataWriter) locateKeys(
	ctx context.Context, u *metadata.Update, x indexes, partition string, base slice.File, reader datafile.File,
) error {
	at, _ := w.writersClock().Parse(base.Instant)
	locate, err := u.Locate(partition, base.FileID, at, x.keysByPartition)
	if err != nil {
		return err
	}
	return w.eachVector(ctx, reader, recordKeyColumn, func(keys *column.Vector) error {
		return keys.EachString(column.Sequence(keys.Rows()), locate)
	})
}

// updatePartitionStats states the exact bounds of the partitions that have new files, whose own are given. Where some
// file's are not known it states none, and the older ones stay true, since the rows are the same.
func (w metadataWriter) updatePartitionStats(
	ctx context.Context, u *metadata.Update, x indexes, change table.Change, added map[string][]metadata.Stats,
) (err error) {
	columns := w.indexedColumns(x)
	kept := w.keptFiles(change)
	var known metadata.FileStats
	if len(kept) > 0 && len(columns) > 0 {
		if known, err = w.files.metadata.FileStats(ctx, columns, slices.Collect(maps.Keys(kept))); err != nil {
			return err
		}
	}
	for partition, sums := range added {
		for i, indexed := range columns {
			for _, name := range kept[partition] {
				stats, _ := known.Of(indexed.Name, partition, name)
				sums[i].Add(indexed.Type, stats)
			}
			if !sums[i].Known() || sums[i].Values == 0 {
				continue
			}
			if err := skipUnfit(u.SetPartitionStats(partition, indexed, sums[i], x.typedPartitions)); err != nil {
				return err
			}
		}
	}
	return nil
}

// keptFiles returns the names of the base files and logs that a change leaves in its partitions, but for those
// that are known to have no rows.
func (w metadataWriter) keptFiles(change table.Change) map[string][]string {
	changed, removed := map[string]bool{}, map[string]bool{}
	for _, replacement := range change {
		changed[replacement.Slot.Dir] = true
		for _, file := range replacement.Removed {
			removed[file.Path] = true
			for _, log := range file.Logs.All() {
				removed[log.Path] = true
			}
		}
	}
	kept := map[string][]string{}
	for partition := range changed {
		for _, s := range w.files.partitions[partition] {
			files := s.Logs
			if s.Base.Name != "" && s.rows != 0 {
				files = append([]slice.File{s.Base}, files...)
			}
			for _, file := range files {
				if !removed[path.Join(partition, file.Name)] {
					kept[partition] = append(kept[partition], file.Name)
				}
			}
		}
	}
	return kept
}
