package lakecomb

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"lakecomb/internal/health"
	"lakecomb/internal/plan"
	"lakecomb/internal/table"
)

// command returns a command line that opens the table as this handle does.
func (t *Table) command(name string, flags ...string) string {
	words, o := []string{"lakecomb", name, table.ShellWord(t.given)}, t.options
	add := func(flag, value string) {
		if value != "" {
			words = append(words, flag, table.ShellWord(value))
		}
	}
	if len(o.CatalogOptions) > 0 || strings.Contains(o.Catalog, ":") {
		words = append(words, "--catalog …")
	} else {
		add("--catalog", o.Catalog)
	}
	add("--branch", o.Branch)
	add("--lock", string(o.Lock))
	for _, key := range slices.Sorted(maps.Keys(o.Options)) {
		add("-o", key+"="+o.Options[key])
	}
	if len(o.Properties) > 0 {
		words = append(words, "--props …")
	}
	for i := 0; i < len(flags); i += 2 {
		add(flags[i], flags[i+1])
	}
	return strings.Join(words, " ")
}

// dryRun plans as Optimize would, from metadata.
func (in *inspector) dryRun(ctx context.Context, options OptimizeOptions) (*run, error) {
	r, err := resolve(in.Source, options)
	if err == nil {
		err = r.choose(ctx)
	}
	return r, err
}

func (in *inspector) adviseRewrite(ctx context.Context) error {
	report := in.report
	r, err := in.dryRun(ctx, OptimizeOptions{})
	if errors.Is(err, ErrUnsupported) || errors.Is(err, ErrUsage) {
		report.Unsupported = err.Error()
		return nil
	} else if err != nil {
		return err
	}
	for _, group := range r.plan.Groups {
		report.FilesToRewrite, report.BytesToRewrite = report.FilesToRewrite+len(group), report.BytesToRewrite+group.Size()
	}
	var flags []string
	if len(report.By) == 0 {
		report.By = append(report.By, r.by()...)
	} else if clustering, err := in.dryRun(ctx, OptimizeOptions{By: report.By, Layout: in.layout}); err == nil {
		r, flags = clustering, []string{"--by", strings.Join(report.By, ",")}
		if in.layout != "" && in.layout != autoLayout(Layout(in.Table.Settings().Layout), len(report.By), true) {
			flags = append(flags, "--layout", string(in.layout))
		}
	} else if errors.Is(err, ErrUnsupported) || errors.Is(err, ErrUsage) {
		in.notice("the advice leaves the rows in their order: " + err.Error())
	} else {
		return err
	}
	if len(r.plan.Groups) == 0 {
		return nil
	}

	files := slices.Concat(r.plan.Groups...)
	if len(r.policy.Columns) > 0 {
		if r.policy.Bounds, err = in.Table.Bounds(ctx, files, r.job.By[:len(r.policy.Columns)]); err != nil {
			return err
		}
	}
	if oldest, found := plan.Oldest(files); found {
		report.OldestWaiting = waiting(oldest)
	}
	report.ExpectedGain = r.plan.Gain(r.policy)
	report.Advice = append(report.Advice, Advice{in.table.command("optimize", flags...), files.Size(), in.gainOf(r, files)})
	return nil
}

func (in *inspector) gainOf(r *run, files plan.Group) string {
	var after, rewritten, best float64
	for _, group := range r.plan.Groups {
		n, share := math.Ceil(float64(group.Size())/float64(r.job.TargetFileSize)), float64(group.Size())/float64(max(1, in.report.Bytes))
		after, rewritten = after+max(1, n), rewritten+share
		best += share * min(1, health.BestShare(n, len(r.policy.Columns))+health.NarrowQuery)
	}
	gain := fmt.Sprintf("%s become about %s", table.Count(len(files), "file"), table.FormatNumber(int64(after)))
	if len(files) == 1 {
		gain = "1 file becomes about " + table.FormatNumber(int64(after))
	}
	names := r.by()[:len(r.policy.Columns)]
	var now float64
	for _, column := range in.report.Columns {
		if slices.Contains(names, column.Name) {
			now += column.ShareRead / float64(len(names))
		}
	}
	// What the files that stay are read for is at most what all are now, and at least the rest of that.
	if then := best + min(now, 1-rewritten)*(1-rewritten); then < 0.9*now {
		gain += fmt.Sprintf("; a narrow filter on %s reads about %s of the table, not %s",
			strings.Join(names, " or "), table.FormatShare(then), table.FormatShare(now))
	}
	return gain
}

func (in *inspector) adviseManifests(ctx context.Context) error {
	sorter, ok := in.Table.(table.ManifestSorter)
	if !ok || in.Snapshot.Version == "" {
		return nil
	}
	request, order := table.ManifestRequest{Order: table.OrderAuto, DryRun: true}, ""
	if w := in.report.Workload; w != nil && w.ManifestOrder != OrderAuto {
		order = string(w.ManifestOrder)
		request.Order = order
	}
	report, err := sorter.SortManifests(ctx, request)
	if errors.Is(err, ErrUnsupported) || errors.Is(err, ErrUsage) {
		return nil
	} else if err != nil {
		return err
	}
	result := describeManifests(report, true)
	in.report.Manifests = &result.Before
	if gain := result.ExpectedGain; gain > 0 {
		advice := Advice{Command: in.table.command("manifests", "--order", order)}
		for _, group := range result.Groups {
			advice.Bytes += group.Bytes
		}
		advice.Gain = fmt.Sprintf("%s are sorted by %s; planning opens up to %d of them for one partition now",
			table.Count(result.Before.Manifests, "manifest"), result.Order, result.Before.OnePartition)
		in.report.Advice, in.report.ExpectedGain = append(in.report.Advice, advice), in.report.ExpectedGain+gain
	}
	return nil
}
