package lakecomb

import (
	"cmp"
	"context"
	"errors"
	"math/bits"
	"slices"
	"strings"

	"lakecomb/internal/health"
	"lakecomb/internal/plan"
	"lakecomb/internal/rewrite"
	"lakecomb/internal/table"
)

// InspectOptions say what [Table.InspectWith] looks at.
type InspectOptions struct {
	// By names the columns that the advice and the picture are about. The default is those that suit
	// the queries, else the table's clustering columns, else those that it was last clustered by.
	By []string
	// Queries are SQL conditions that stand for the table's workload. They cause a sample of rows to be read.
	Queries []string
	// Picture asks for one. Before is its earlier version, by default the one before the newest.
	Picture bool
	Before  string
}

// inspector is one call of InspectWith.
type inspector struct {
	rewrite.Source
	table   *Table
	options InspectOptions
	report  *Inspection
	// layout is that of report.By.
	layout Layout
}

// Inspect is InspectWith with no options.
func (t *Table) Inspect(ctx context.Context) (*Inspection, error) {
	return t.InspectWith(ctx, InspectOptions{})
}

// InspectWith describes the table from its metadata. It reads footers only for what that lacks.
// It also works on tables that Optimize refuses.
func (t *Table) InspectWith(ctx context.Context, options InspectOptions) (*Inspection, error) {
	source, err := t.source(ctx, t.store, table.Scratch{}, "")
	if err != nil {
		return nil, t.named(err)
	}
	in := &inspector{Source: source, table: t, options: options, report: &Inspection{
		Format: t.format.name, Version: source.Snapshot.Version, Partitions: []Partition{}, Sizes: []SizeBin{}, By: []string{},
		Columns: []ColumnHealth{}, Operations: []Operation{}, Advice: []Advice{}, Notices: append([]string{}, source.Snapshot.Notices...),
	}}
	for _, step := range []func(context.Context) error{
		in.CountRows, in.count, in.studyQueries, in.chooseColumns, in.measureColumns, in.adviseRewrite, in.adviseManifests, in.findOperations, in.draw,
	} {
		if err := step(ctx); err != nil {
			return nil, t.named(err)
		}
	}
	return in.report, nil
}

func (in *inspector) count(context.Context) error {
	report, settings, files := in.report, in.Table.Settings(), slices.Clone(in.Snapshot.Files)
	report.TargetFileSize, report.SmallFileSize = settings.TargetFileSize, plan.PolicyOf(settings, settings.TargetFileSize).SmallFileSize
	partitionType := in.Snapshot.Schema.Select(in.Snapshot.PartitionColumns)
	slices.SortFunc(files, func(a, b table.DataFile) int {
		return cmp.Or(partitionType.CompareRows(a.Slot.Values, b.Slot.Values), strings.Compare(a.Slot.Partition, b.Slot.Partition))
	})
	var bins [63]SizeBin
	first, last := len(bins), -1
	for _, file := range files {
		if n := len(report.Partitions); n == 0 || report.Partitions[n-1].Partition != file.Slot.Partition {
			report.Partitions = append(report.Partitions, Partition{Partition: file.Slot.Partition})
		}
		report.Partitions[len(report.Partitions)-1].count(1, file, report.SmallFileSize)
		report.count(1, file, report.SmallFileSize)
		bin := min(max(10, bits.Len64(uint64(file.Size))), len(bins)-1)
		bins[bin].Files, bins[bin].Bytes, first, last = bins[bin].Files+1, bins[bin].Bytes+file.Size, min(first, bin), max(last, bin)
	}
	for bin := first; bin <= last; bin++ {
		report.Sizes = append(report.Sizes, SizeBin{Under: 1 << bin, Files: bins[bin].Files, Bytes: bins[bin].Bytes})
	}
	return nil
}

// maxColumns bounds the columns that are measured unasked, since each costs memory for each file.
const maxColumns = 32

// plainColumns returns the first columns that have an order, and describe the rows themselves.
func plainColumns(snapshot *table.Snapshot) (columns []int) {
	for c, field := range snapshot.Schema {
		if field.Type.Scalar() && c >= snapshot.Own && len(columns) < maxColumns {
			columns = append(columns, c)
		}
	}
	return columns
}

func (in *inspector) chooseColumns(context.Context) error {
	schema, names := in.Snapshot.Schema, in.options.By
	switch {
	case len(names) > 0:
	case in.report.Workload != nil && len(in.report.Workload.By) > 0:
		names, in.layout = in.report.Workload.By, in.report.Workload.Layout
	case len(in.Table.Settings().ClusterBy) == 0:
		names, in.layout = lastClustering(in.Snapshot)
	}
	columns, err := schema.FindAll(names)
	in.report.By = append(in.report.By, schema.Select(columns).Names()...)
	return err
}

// lastClustering finds the layout and the columns, up to three, that the newest mark stands for.
func lastClustering(snapshot *table.Snapshot) ([]string, Layout) {
	var newest table.DataFile
	for _, file := range snapshot.Files {
		if file.Mark > table.Merged && file.Created.After(newest.Created) {
			newest = file
		}
	}
	names, lists := snapshot.Schema.Select(plainColumns(snapshot)).Names(), [][]string{nil}
	for i := 0; newest.Mark != 0 && i < len(lists) && len(lists[i]) < 3; i++ {
		for _, name := range names {
			by := append(slices.Clip(lists[i]), name)
			for _, layout := range []Layout{Sort, KD, Hilbert, ZOrder} {
				if table.MarkOf(string(layout), by) == newest.Mark {
					return by, layout
				}
			}
			lists = append(lists, by)
		}
	}
	return nil, Auto
}

// maxSpans bounds the files times the columns that are measured.
const maxSpans = 2 << 20

// spans returns each file's span in some columns, by column. If there are too many,
// it returns those of a sample.
func (in *inspector) spans(ctx context.Context, source rewrite.Source, columns []int) ([][]health.Span, error) {
	files, bounds, err := in.bounds(ctx, source, spread(source.Snapshot.Files, maxSpans/max(1, len(columns))), columns)
	if err != nil {
		return nil, err
	}
	if len(files) < len(source.Snapshot.Files) {
		in.notice("the bounds are those of a sample of " + table.Count(len(files), "file"))
	}
	spans := make([][]health.Span, len(columns))
	for i, column := range columns {
		spans[i] = health.Spans(files, bounds, i)
		for n, at := 0, slices.Index(source.Snapshot.PartitionColumns, column); at >= 0 && n < len(files); n++ {
			spans[i][n].Min, spans[i][n].Max = files[n].Slot.Values[at], files[n].Slot.Values[at]
		}
	}
	return spans, nil
}

// spread returns at most n items, evenly apart.
func spread[T any](items []T, n int) []T {
	picked := make([]T, min(n, len(items)))
	for i := range picked {
		picked[i] = items[i*len(items)/len(picked)]
	}
	return picked
}

func (in *inspector) notice(text string) {
	if !slices.Contains(in.report.Notices, text) {
		in.report.Notices = append(in.report.Notices, text)
	}
}

func (in *inspector) measureColumns(ctx context.Context) error {
	if len(in.Snapshot.Files) == 0 {
		return nil
	}
	schema, columns := in.Snapshot.Schema, plainColumns(in.Snapshot)
	for _, name := range slices.Concat(in.report.By, in.Table.Settings().ClusterBy) {
		if c := slices.Index(schema.Names(), name); c >= 0 && schema[c].Type.Scalar() && !slices.Contains(columns, c) {
			columns = append(columns, c)
		}
	}
	spans, err := in.spans(ctx, in.Source, columns)
	if errors.Is(err, ErrUnsupported) {
		in.notice("overlap is not measured: " + err.Error())
		return nil
	} else if err != nil {
		return err
	}
	in.report.Columns = make([]ColumnHealth, len(columns))
	return in.Pool.Each(ctx, len(columns), func(i int) error {
		field := schema[columns[i]]
		o, scale := health.Measure(field.Type, spans[i]), float64(len(in.Snapshot.Files))/float64(len(spans[i]))
		in.report.Columns[i] = ColumnHealth{
			Name: field.Name, Depth: 1 + (o.Depth-1)*scale, MaxDepth: 1 + int(float64(o.MaxDepth-1)*scale),
			ShareRead: min(1, o.Share+health.NarrowQuery),
		}
		return nil
	})
}

func (in *inspector) findOperations(ctx context.Context) error {
	operations, err := in.table.storedJobs(ctx)
	if announcer, ok := in.Table.(table.Announcer); ok && err == nil {
		var more []table.Operation
		more, err = announcer.Operations(ctx)
		operations = append(more, operations...)
	}
	for _, operation := range operations {
		in.report.Operations = append(in.report.Operations, Operation(operation))
	}
	return err
}
