package hudi

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"

	"lakecomb/internal/format/hudi/metadata"
	"lakecomb/internal/table"
)

// fileStats reads the metadata table's statistics of some columns, if it has any.
func (v *View) fileStats(ctx context.Context, columns []int, partitions []string) (metadata.FileStats, error) {
	if v.files.metadata == nil || !v.config.has(metadata.ColumnStats) {
		return nil, nil
	}
	return v.files.metadata.FileStats(ctx, v.schema.statsColumns(columns), partitions)
}

// Bounds implements [table.View].
func (v *View) Bounds(ctx context.Context, files []table.DataFile, columns []int) (table.Bounds, error) {
	partitions := map[string]bool{}
	for _, file := range files {
		partitions[file.Slot.Dir] = true
	}
	stats, err := v.fileStats(ctx, columns, slices.Collect(maps.Keys(partitions)))
	bounds := table.Bounds{}
	for i := 0; i < len(files) && len(stats) > 0; i++ {
		for _, column := range columns {
			field := v.schema.columns[column]
			found, _ := stats.Of(field.Name, files[i].Slot.Dir, path.Base(files[i].Path))
			for _, log := range files[i].Logs.All() {
				if log.Path != files[i].Path {
					more, _ := stats.Of(field.Name, files[i].Slot.Dir, path.Base(log.Path))
					found.Add(field.Type, more)
				}
			}
			bounds[files[i].Path] = append(bounds[files[i].Path], found.Stats)
		}
	}
	return bounds, err
}

// Scan implements [table.Table]. It skips by partition, and by the metadata table's statistics.
// As in Hudi, a slice is read whole if its base file or any of its logs may match.
func (t *Table) Scan(ctx context.Context, version string, where table.Condition) (*table.Scan, error) {
	view, err := t.viewAt(ctx, version)
	if err != nil {
		return nil, err
	}
	snapshot := view.snapshot
	stats, err := view.fileStats(ctx, where.Columns(), slices.Collect(maps.Keys(view.files.partitions)))
	if err != nil {
		return nil, err
	}
	scan := &table.Scan{Snapshot: snapshot, Skipped: map[string]table.Rule{}, Prunable: func(int) bool { return true }}
	for _, file := range snapshot.Files {
		ofPartition := func(column int) table.Stats {
			if i := slices.Index(snapshot.PartitionColumns, column); i >= 0 {
				return table.StatsOf(file.Slot.Values[i], 1)
			}
			return table.UnknownStats()
		}
		mayMatch := func(name string) bool {
			return where.MayMatch(2, func(column int) table.Stats {
				found, _ := stats.Of(snapshot.Schema[column].Name, file.Slot.Dir, path.Base(name))
				if found.Nulls > 0 { // as of a file of two rows, since only the shares matter
					found.Nulls = 1 + found.Nulls/cmp.Or(found.Values, found.Nulls+1)
				}
				return found.Stats
			})
		}
		if !where.MayMatch(1, ofPartition) {
			scan.Skipped[file.Path] = table.ByPartition
		} else if !mayMatch(file.Path) && !slices.ContainsFunc(file.Logs.All(), func(log table.LogFile) bool { return mayMatch(log.Path) }) {
			scan.Skipped[file.Path] = table.ByStatistics
		}
	}
	return scan, nil
}
