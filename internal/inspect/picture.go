package inspect

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"lakecomb/internal/health"
	"lakecomb/internal/table"
)

func (in *inspector) draw(ctx context.Context) error {
	if !in.options.Picture {
		return nil
	}
	picture := new(Picture)
	in.report.Picture = picture
	columns := in.pictured()
	if len(columns) == 0 || len(in.Snapshot.Files) == 0 {
		return nil
	}
	picture.Manifests = in.drawManifests()
	now, err := in.spans(ctx, in.version, columns)
	if err != nil {
		return err
	}
	fields := in.Snapshot.Schema.Select(columns)
	x := health.NewScale(fields[0].Type, now[0])
	planeOf := func(version string, spans [][]health.Span) *Plane { return newStack(version, fields[0], x, spans[0]) }
	if len(columns) > 1 {
		y := health.NewScale(fields[1].Type, now[1])
		planeOf = func(version string, spans [][]health.Span) *Plane { return newPlane(version, fields, x, y, spans) }
	}
	picture.Now = planeOf(in.Snapshot.Version, now)

	version := cmp.Or(in.options.Before, in.Snapshot.Previous)
	if version == "" {
		return nil
	}
	var before [][]health.Span
	earlier, err := in.handle.Read(ctx, version)
	if err == nil {
		before, err = in.spans(ctx, earlier, columns)
	}
	if err == nil {
		picture.Before = planeOf(earlier.Snapshot().Version, before)
	} else if in.options.Before == "" && ctx.Err() == nil {
		in.notice("there is no picture of the version before: " + err.Error())
		return nil
	}
	return err
}

// pictured returns up to two columns: those that were chosen, or else those that are best clustered.
func (in *inspector) pictured() (columns []int) {
	best := slices.SortedStableFunc(
		slices.Values(in.report.Columns),
		func(a, b ColumnHealth) int { return cmp.Compare(a.ShareRead, b.ShareRead) },
	)
	names := slices.Clone(in.report.By)
	if len(names) == 0 {
		for _, column := range best {
			names = append(names, column.Name)
		}
	}
	for _, name := range names {
		if c := slices.Index(in.Snapshot.Schema.Names(), name); len(columns) < 2 && !slices.Contains(columns, c) {
			columns = append(columns, c)
		}
	}
	return columns
}

func (in *inspector) drawManifests() *Plane {
	lister, ok := in.version.View.(table.ManifestLister)
	if !ok {
		return nil
	}
	fields := table.Schema{
		{Name: "bucket", Type: table.Type{Kind: table.Int64}},
		{Name: "no partitions", Type: table.Type{Kind: table.Int64}},
	}
	if len(in.Snapshot.PartitionColumns) > 0 {
		fields[1] = in.Snapshot.Schema[in.Snapshot.PartitionColumns[0]]
	}
	// Each bucket and each partition gets the same room.
	var buckets, partitions []health.Span
	for i, file := range in.Snapshot.Files {
		if slot := file.Slot; i == 0 || slot != in.Snapshot.Files[i-1].Slot {
			buckets = append(buckets, health.Span{Min: table.Value{Int: slot.Bucket}, Max: table.Value{Int: slot.Bucket}})
			if len(slot.Values) > 0 {
				partitions = append(partitions, health.Span{Min: slot.Values[0], Max: slot.Values[0]})
			}
		}
	}
	distinct := func(t table.Type, spans []health.Span) *health.Scale {
		slices.SortFunc(spans, func(a, b health.Span) int { return t.Compare(a.Min, b.Min) })
		return health.NewScale(t, slices.CompactFunc(spans, func(a, b health.Span) bool { return t.Compare(a.Min, b.Min) == 0 }))
	}
	spans := make([][]health.Span, 2)
	for _, m := range lister.ManifestBounds() {
		spans[0] = append(spans[0], health.Span{Min: m.Buckets.Min, Max: m.Buckets.Max})
		spans[1] = append(spans[1], health.Span{Min: m.Partitions.Min, Max: m.Partitions.Max})
	}
	return newPlane(in.Snapshot.Version, fields, distinct(fields[0].Type, buckets), distinct(fields[1].Type, partitions), spans)
}

func newPlane(version string, fields table.Schema, x, y *health.Scale, spans [][]health.Span) *Plane {
	plane := &Plane{
		Version: version,
		X:       newAxis(fields[0], x),
		Y:       newAxis(fields[1], y),
		Boxes:   make([][4]float32, len(spans[0])),
	}
	for i := range plane.Boxes {
		left, right := x.Place(spans[0][i])
		bottom, top := y.Place(spans[1][i])
		plane.Boxes[i] = [4]float32{float32(left), float32(right), float32(bottom), float32(top)}
	}
	return plane
}

// newStack gives each span a row, in the order of their values. A second column that the files are not
// clustered by would make them look as if they overlapped.
func newStack(version string, field table.Field, x *health.Scale, spans []health.Span) *Plane {
	plane := &Plane{Version: version, X: newAxis(field, x), Boxes: make([][4]float32, len(spans))}
	for i := range plane.Boxes {
		left, right := x.Place(spans[i])
		plane.Boxes[i] = [4]float32{float32(left), float32(right)}
	}
	slices.SortFunc(plane.Boxes, func(a, b [4]float32) int { return slices.Compare(a[:], b[:]) })
	for i := range plane.Boxes {
		plane.Boxes[i][2], plane.Boxes[i][3] = float32(i)/float32(len(spans)), float32(i+1)/float32(len(spans))
	}
	return plane
}

func newAxis(field table.Field, scale *health.Scale) Axis {
	axis := Axis{Name: field.Name}
	for _, position := range []float64{0, 0.5, 1} {
		if v, at := scale.Near(position); !v.Null && (len(axis.Ticks) == 0 || at-axis.Ticks[len(axis.Ticks)-1].At > 0.3) {
			axis.Ticks = append(axis.Ticks, Tick{at, field.Type.Format(v)})
		}
	}
	// Times that fall on different days need no clock.
	day := func(tick Tick) string { date, _, _ := strings.Cut(tick.Label, " "); return date }
	if days := slices.CompactFunc(
		slices.Clone(axis.Ticks),
		func(a, b Tick) bool { return day(a) == day(b) },
	); field.Type.Kind == table.Timestamp &&
		len(days) == len(axis.Ticks) {
		for i, tick := range axis.Ticks {
			axis.Ticks[i].Label = day(tick)
		}
	}
	return axis
}
