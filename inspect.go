package lakecomb

import (
	"context"

	"lakecomb/internal/flagname"
	"lakecomb/internal/inspect"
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

// Inspect is InspectWith with no options.
func (t *Table) Inspect(ctx context.Context) (*Inspection, error) {
	return t.InspectWith(ctx, InspectOptions{})
}

// InspectWith describes the table from its metadata. It reads footers only for what that lacks.
// It also works on tables that Optimize refuses.
func (t *Table) InspectWith(ctx context.Context, options InspectOptions) (*Inspection, error) {
	r, err := inspect.Run(ctx, t.handle, inspect.Options(options))
	if err != nil {
		return nil, t.named(err)
	}
	return &Inspection{
		Format:         r.Format,
		Version:        r.Version,
		TargetFileSize: r.TargetFileSize,
		SmallFileSize:  r.SmallFileSize,
		Totals:         Totals(r.Totals),
		FilesToRewrite: r.FilesToRewrite,
		BytesToRewrite: r.BytesToRewrite,
		Unsupported:    r.Unsupported,
		By:             listOf(r.By),
		ExpectedGain:   r.ExpectedGain,
		Notices:        listOf(r.Notices),

		Partitions: convertAll(
			r.Partitions,
			func(p inspect.Partition) Partition { return Partition{p.Partition, Totals(p.Totals)} },
		),
		Sizes:         convertAll(r.Sizes, func(bin inspect.SizeBin) SizeBin { return SizeBin(bin) }),
		Columns:       convertAll(r.Columns, func(c inspect.ColumnHealth) ColumnHealth { return ColumnHealth(c) }),
		Operations:    convertAll(r.Operations, func(o table.Operation) Operation { return Operation(o) }),
		Advice:        convertAll(r.Advice, t.adviceOf),
		Manifests:     (*ManifestTotals)(r.Manifests),
		OldestWaiting: (*WaitingFile)(r.OldestWaiting),
		Workload:      workloadOf(r.Workload),
		Picture:       pictureOf(r.Picture),
		PrimaryKey:    keyHealthOf(r.Keyed),
		Overdue:       overdueOf(r.Overdue),
	}, nil
}

func (t *Table) adviceOf(advice inspect.Advice) Advice {
	command := flagname.Command{
		Name: advice.Job, Table: t.given, Catalog: t.options.catalog(), Open: t.handle.Options,
		By: advice.By, Layout: advice.Layout, Order: advice.Order,
	}
	return Advice{Command: command.String(), Bytes: advice.Bytes, Gain: advice.Gain}
}

func keyHealthOf(k *inspect.Keyed) *KeyHealth {
	if k == nil {
		return nil
	}
	return &KeyHealth{
		Buckets: convertAll(k.Buckets, func(b inspect.Bucket) Bucket { return Bucket(b) }), MostSortedRuns: k.MostSortedRuns,
		Levels:         convertAll(k.Levels, func(l inspect.Level) Level { return Level(l) }),
		VersionsPerKey: k.VersionsPerKey, HiddenRecords: k.HiddenRecords, WriteOnly: k.WriteOnly,
	}
}

func overdueOf(o table.Overdue) *Overdue {
	if o == (table.Overdue{}) {
		return nil
	}
	return new(Overdue(o))
}

func workloadOf(w *inspect.Workload) *Workload {
	if w == nil {
		return nil
	}
	return &Workload{
		Queries: w.Queries, By: listOf(w.By), Layout: Layout(w.Layout), ManifestOrder: ManifestOrder(w.ManifestOrder),
		FileShareNow: w.FileShareNow, FileShare: w.FileShare, ShareRead: w.ShareRead,
	}
}

func pictureOf(p *inspect.Picture) *Picture {
	if p == nil {
		return nil
	}
	return &Picture{Now: planeOf(p.Now), Before: planeOf(p.Before), Manifests: planeOf(p.Manifests)}
}

func planeOf(p *inspect.Plane) *Plane {
	if p == nil {
		return nil
	}
	axisOf := func(a inspect.Axis) Axis {
		return Axis{a.Name, convertAll(a.Ticks, func(tick inspect.Tick) Tick { return Tick(tick) })}
	}
	return &Plane{Version: p.Version, X: axisOf(p.X), Y: axisOf(p.Y), Boxes: p.Boxes}
}
