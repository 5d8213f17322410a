package hudi

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"

	"lakecomb/internal/column"
	"lakecomb/internal/hudi/metadata"
	"lakecomb/internal/hudi/slice"
	"lakecomb/internal/parquet"
	"lakecomb/internal/table"
)

// updateMetadata writes the metadata table's delta commit for a change. The table's view must be
// the newest, and the columns those that the new files were written with. It writes nothing unless
// held, which it asks once the records are ready, says that it still may.
func (t *Table) updateMetadata(ctx context.Context, x indexes, instant string, change table.Change, held func(context.Context) error) error {
	if len(x.partitions) == 0 {
		return nil
	}
	u, err := t.view.metadata.NewUpdate(ctx, instant, x.partitions, t.options.Scratch)
	if err != nil {
		return err
	}
	defer u.Close()
	sizes := map[string]map[string]int64{}
	for _, replacement := range change {
		partition := replacement.Slot.Dir
		for _, file := range replacement.Added {
			if sizes[partition] == nil {
				sizes[partition] = map[string]int64{}
			}
			sizes[partition][path.Base(file.Path)] = file.Size
			for _, c := range x.columns {
				if err := skipUnfit(u.AddFileStats(partition, path.Base(file.Path), t.statsColumn(c), statsOf(file, c), x.typed)); err != nil {
					return err
				}
			}
			if slices.Contains(x.partitions, metadata.RecordIndex) {
				if err := t.locateKeys(ctx, u, partition, file); err != nil {
					return err
				}
			}
		}
	}
	if err := u.AddFiles(sizes); err != nil {
		return err
	}
	// Records apply in the order of their instants. These would replace those of an earlier write that
	// has yet to complete, and leave out its rows.
	if earlier := t.view.claims.running(instant); slices.Contains(x.partitions, metadata.PartitionStats) && (earlier == nil || earlier.Time > instant) {
		if err := t.updatePartitionStats(ctx, u, x, change); err != nil {
			return err
		}
	}
	if err := held(ctx); err != nil {
		return err
	}
	return u.Commit(ctx, instant, t.clock())
}

// skipUnfit passes over a column with values that the index cannot hold. Hudi would have failed to
// write them, so it does not index that column.
func skipUnfit(err error) error {
	if errors.Is(err, metadata.ErrUnfit) {
		return nil
	}
	return err
}

func (t *Table) statsColumn(c int) metadata.Column {
	field := t.schema.columns[c]
	return metadata.Column{Name: field.Name, Type: field.Type, Fixed: t.schema.widths[field.ID] > 0}
}

func statsOf(file table.NewFile, c int) metadata.Stats {
	return metadata.Stats{Stats: file.Stats[c], Values: file.Rows, Size: file.Sizes[c]}
}

// locateKeys points the record index at a new file, for the keys that storage says it holds.
func (t *Table) locateKeys(ctx context.Context, u *metadata.Update, partition string, written table.NewFile) error {
	name, _ := slice.Parse(path.Base(written.Path), 0)
	at, _ := t.writersClock().Parse(name.Instant)
	locate, err := u.Locate(partition, name.FileID, at)
	if err != nil {
		return err
	}
	file, err := parquet.Open(ctx, t.store, written.Path)
	if err != nil {
		return err
	}
	defer file.Close()
	key := t.schema.columns.Select([]int{recordKeyColumn})
	reader, err := file.Bind(key, key, nil)
	for group := 0; err == nil && group < file.RowGroups(); group++ {
		var keys *column.Vector
		if keys, err = reader.Read(group, 0); err == nil {
			err = errors.Join(keys.EachString(column.Sequence(keys.Rows()), locate), ctx.Err())
		}
	}
	if err != nil {
		return fmt.Errorf("the record index: %w", err)
	}
	return nil
}

// updatePartitionStats states the exact bounds of the changed partitions. Where some file's are not
// known it states none, and the older ones stay true, since the rows are the same.
func (t *Table) updatePartitionStats(ctx context.Context, u *metadata.Update, x indexes, change table.Change) (err error) {
	added, removed := map[string][]table.NewFile{}, map[string]bool{}
	for _, replacement := range change {
		added[replacement.Slot.Dir] = append(added[replacement.Slot.Dir], replacement.Added...)
		for _, file := range replacement.Removed {
			removed[file.Path] = true
		}
	}
	kept := map[string][]slice.File{}
	for partition := range added {
		for _, s := range t.view.partitions[partition] {
			if s.Base.Name != "" && !removed[path.Join(partition, s.Base.Name)] {
				kept[partition] = append(kept[partition], s.Base)
			}
			if len(s.Logs) > 0 {
				kept[partition] = append(kept[partition], s.Logs...)
			}
		}
	}
	var known metadata.FileStats
	if len(kept) > 0 && len(x.columns) > 0 {
		if known, err = t.view.metadata.FileStats(ctx, t.schema.columns.Select(x.columns), slices.Collect(maps.Keys(kept))); err != nil {
			return err
		}
	}
	for partition, files := range added {
		for _, c := range x.columns {
			field, sum := t.schema.columns[c], metadata.Stats{Stats: table.StatsOf(table.Null(), 0)}
			for _, file := range files {
				sum.Add(field.Type, statsOf(file, c))
			}
			for _, file := range kept[partition] {
				stats, _ := known.Of(field.Name, partition, file.Name)
				sum.Add(field.Type, stats)
			}
			if !sum.Known() {
				continue
			}
			if err := skipUnfit(u.SetPartitionStats(partition, t.statsColumn(c), sum, x.typedPartitions)); err != nil {
				return err
			}
		}
	}
	return nil
}
