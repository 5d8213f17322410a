package inspect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"lakecomb/internal/health"
	"lakecomb/internal/manifestsort"
	"lakecomb/internal/optimize"
	"lakecomb/internal/plan"
	"lakecomb/internal/summary"
	"lakecomb/internal/table"
	"lakecomb/internal/text"
)

// dryRun plans as optimize would, from metadata.
func (in *inspector) dryRun(ctx context.Context, options optimize.Options) (*optimize.Plan, error) {
	p, err := optimize.Resolve(in.handle, in.version, options)
	if err != nil {
		return nil, err
	}
	return p, p.ChooseGroups(ctx)
}

func isRefusal(err error) bool {
	return errors.Is(err, table.ErrUnsupported) || errors.Is(err, table.ErrUsage)
}

func (in *inspector) adviseRewrite(ctx context.Context) error {
	if in.settings.Records != nil {
		return in.adviseCompaction(ctx)
	}
	report := in.report
	p, err := in.dryRun(ctx, optimize.Options{})
	if isRefusal(err) {
		report.Unsupported = err.Error()
		return nil
	}
	if err != nil {
		return err
	}
	for _, group := range p.Groups {
		report.FilesToRewrite += len(group)
		report.BytesToRewrite += group.Size()
	}
	advice := Advice{Job: "optimize"}
	if len(report.By) == 0 {
		report.By = p.By()
		return in.advise(ctx, p, advice)
	}

	clustering, err := in.dryRun(ctx, optimize.Options{By: report.By, Layout: in.layout})
	if isRefusal(err) {
		in.notice("the advice leaves the rows in their order: " + err.Error())
		return in.advise(ctx, p, advice)
	}
	if err != nil {
		return err
	}
	advice.By = report.By
	if in.layout != optimize.AutoLayout(in.settings.Layout, len(report.By), true) {
		advice.Layout = in.layout
	}
	return in.advise(ctx, clustering, advice)
}

// advise adds advice to the report, with what its plan would rewrite and gain, unless that is nothing.
func (in *inspector) advise(ctx context.Context, p *optimize.Plan, advice Advice) (err error) {
	if len(p.Groups) == 0 {
		return nil
	}
	files := slices.Concat(p.Groups...)
	if len(p.Policy.Columns) > 0 {
		if p.Policy.Bounds, err = in.version.Bounds(ctx, files, p.NarrowedColumns()); err != nil {
			return err
		}
	}
	if oldest, found := plan.Oldest(files); found {
		in.report.OldestWaiting = summary.Waiting(oldest)
	}
	advice.Bytes = files.Size()
	advice.Gain = in.gainOf(p, files)
	in.report.Advice = append(in.report.Advice, advice)
	in.report.ExpectedGain = p.Gain(p.Policy)
	return nil
}

func (in *inspector) gainOf(p *optimize.Plan, files plan.Group) string {
	var after, rewritten, best float64
	for _, group := range p.Groups {
		n := math.Ceil(float64(group.Size()) / float64(p.Spec.TargetFileSize))
		share := float64(group.Size()) / float64(max(1, in.report.Bytes))
		after += max(1, n)
		rewritten += share
		best += share * min(1, health.BestShare(n, len(p.Policy.Columns))+health.NarrowQuery)
	}
	gain := fmt.Sprintf("%s become about %s", text.Count(len(files), "file"), text.FormatNumber(int64(after)))
	if len(files) == 1 {
		gain = "1 file becomes about " + text.FormatNumber(int64(after))
	}
	names := p.By()[:len(p.Policy.Columns)]
	var now float64
	for _, column := range in.report.Columns {
		if slices.Contains(names, column.Name) {
			now += column.ShareRead / float64(len(names))
		}
	}
	// What the files that stay are read for is at most what all are now, and at least the rest of that.
	if then := best + min(now, 1-rewritten)*(1-rewritten); then < 0.9*now {
		gain += fmt.Sprintf("; a narrow filter on %s reads about %s of the table, not %s",
			strings.Join(names, " or "), text.FormatShare(then), text.FormatShare(now))
	}
	return gain
}

func (in *inspector) adviseManifests(ctx context.Context) error {
	sorter, hasManifests := in.version.Table.(table.ManifestSorter)
	if !hasManifests || in.Snapshot.Version == "" {
		return nil
	}
	advice := Advice{Job: "manifests"}
	if w := in.report.Workload; w != nil && w.ManifestOrder != table.OrderAuto {
		advice.Order = w.ManifestOrder
	}
	planned, err := sorter.SortManifests(ctx, table.ManifestRequest{Order: cmp.Or(advice.Order, table.OrderAuto), DryRun: true})
	if isRefusal(err) {
		return nil
	}
	if err != nil {
		return err
	}
	result := manifestsort.Describe(planned)
	in.report.Manifests = &result.Before
	if result.ExpectedGain <= 0 {
		return nil
	}
	for _, group := range result.Groups {
		advice.Bytes += group.Bytes
	}
	advice.Gain = fmt.Sprintf("%s are sorted by %s; planning opens up to %d of them for one partition now",
		text.Count(result.Before.Manifests, "manifest"), result.Order, result.Before.OnePartition)
	in.report.Advice = append(in.report.Advice, advice)
	in.report.ExpectedGain += result.ExpectedGain
	return nil
}
