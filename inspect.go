package lakecomb

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"lakecomb/internal/plan"
	"lakecomb/internal/table"
)

// Inspection is the state of a table's files.
type Inspection struct {
	Format string `json:"format"`
	// Version is empty if nothing was ever committed.
	Version        string `json:"version"`
	TargetFileSize int64  `json:"target_file_size"`
	SmallFileSize  int64  `json:"small_file_size"`
	Totals
	// Partitions are in the order of their values. A table without partitions has one, with no name.
	Partitions []Partition `json:"partitions"`
	// FilesToRewrite and BytesToRewrite are what Optimize would take with no options.
	FilesToRewrite int   `json:"files_to_rewrite"`
	BytesToRewrite int64 `json:"bytes_to_rewrite"`
	// Unsupported is the reason why Optimize would refuse the table, if it would.
	Unsupported string `json:"unsupported,omitempty"`
}

// Partition sums up the files of one partition.
type Partition struct {
	Partition string `json:"partition"`
	Totals
}

// Inspect describes the table from its metadata, and from the footers of files whose rows that does
// not count. It also works on tables that Optimize refuses.
func (t *Table) Inspect(ctx context.Context) (*Inspection, error) {
	source, err := t.source(ctx, t.store, table.Scratch{}, "")
	if err != nil {
		return nil, t.named(err)
	}
	if err := source.CountRows(ctx); err != nil {
		return nil, t.named(err)
	}
	snapshot, settings := source.Snapshot, source.Table.Settings()
	policy := plan.PolicyOf(settings, settings.TargetFileSize)
	report := &Inspection{
		Format: t.format.name, Version: snapshot.Version, Partitions: []Partition{},
		TargetFileSize: settings.TargetFileSize, SmallFileSize: policy.SmallFileSize,
	}
	if r, err := resolve(source, OptimizeOptions{}); err != nil {
		report.Unsupported = err.Error()
	} else if err := r.choose(ctx); err != nil {
		return nil, t.named(err)
	} else {
		for _, group := range r.plan.Groups {
			report.FilesToRewrite += len(group)
			report.BytesToRewrite += group.Size()
		}
	}

	partitionType := snapshot.Schema.Select(snapshot.PartitionColumns)
	slices.SortFunc(snapshot.Files, func(a, b table.DataFile) int {
		return cmp.Or(partitionType.CompareRows(a.Slot.Values, b.Slot.Values), strings.Compare(a.Slot.Partition, b.Slot.Partition))
	})
	for _, file := range snapshot.Files {
		if n := len(report.Partitions); n == 0 || report.Partitions[n-1].Partition != file.Slot.Partition {
			report.Partitions = append(report.Partitions, Partition{Partition: file.Slot.Partition})
		}
		report.Partitions[len(report.Partitions)-1].count(1, file, policy.SmallFileSize)
		report.count(1, file, policy.SmallFileSize)
	}
	return report, nil
}
