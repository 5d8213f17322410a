// Package manifestsort is the job that puts a table's manifests in order. The format does the work, and this
// package words the outcome. It must not know any table format.
package manifestsort

import (
	"cmp"
	"context"

	"lakecomb/internal/commit"
	"lakecomb/internal/format"
	"lakecomb/internal/option"
	"lakecomb/internal/summary"
	"lakecomb/internal/table"
)

// Options are those of the public API, which describes them.
type Options struct {
	Order        string
	Full, DryRun bool
	Memory       int64
	TempDir      string
}

// Result is that of the public API too.
type Result struct {
	summary.Result
	Order         string
	Key           []string
	Fallback      bool
	Before, After table.ManifestShape
}

// Run sorts and commits. After a failure it removes what it wrote.
func Run(ctx context.Context, handle format.Handle, options Options) (result *Result, err error) {
	order, err := option.Orders().Parse(cmp.Or(options.Order, table.OrderAuto))
	if err != nil {
		return nil, err
	}
	handle, journal := handle.Within(options.Memory, options.TempDir).Journaled()
	defer func() { commit.UndoOnFailure(ctx, journal, err) }()
	opened, err := handle.Open(ctx)
	if err != nil {
		return nil, err
	}
	sorter, hasManifests := opened.(table.ManifestSorter)
	if !hasManifests {
		return nil, table.Unsupportedf("a %s table has no manifests", handle.Format.Name())
	}
	notices, err := commit.CheckLock(ctx, sorter, options.DryRun)
	if err != nil {
		return nil, err
	}
	report, err := sorter.SortManifests(ctx, table.ManifestRequest{Order: order, Full: options.Full, DryRun: options.DryRun})
	if err != nil {
		return nil, err
	}
	result = Describe(report)
	result.DryRun = options.DryRun
	result.Notices = append(result.Notices, notices...)
	if len(result.Groups) > 0 {
		result.Notices = append(result.Notices, opened.Settings().CommitNotices...)
	}
	return result, nil
}

// manifestRunsWorthSorting is the number of sorted runs from which planning gains clearly. Each commit
// adds one, so fewer are usual.
const manifestRunsWorthSorting = 10

// Describe words what a format did to its manifests, or would do.
func Describe(report *table.ManifestReport) *Result {
	result := &Result{
		Result: summary.Result{Version: report.Version}, Order: report.Order, Key: report.Key, Fallback: report.Fallback,
		Before: report.Before, After: report.After,
	}
	result.Committed = report.Committed
	result.BytesWritten = report.BytesWritten
	for _, files := range report.Groups {
		var group summary.Group
		for _, file := range files {
			group.Files = append(group.Files, file.Path)
			group.Bytes += file.Size
		}
		result.Groups = append(result.Groups, group)
		if report.Committed {
			result.BytesRead += group.Bytes
		}
	}
	if before := report.Before; len(report.Groups) > 0 && before.Runs >= manifestRunsWorthSorting {
		result.ExpectedGain = before.Bytes - before.Bytes/int64(before.Runs)
	}
	for _, file := range report.Waiting {
		result.Skip(file.Path, "beyond manifest-sort.max-rewrite-size; run again, or use ManifestOptions.Full", summary.Limit)
	}
	if report.Fallback {
		result.Notices = append(
			result.Notices,
			"some manifests state no bucket bounds, so this pass falls back to comparing runs by partition; those that it writes get bounds",
		)
	}
	switch {
	case len(report.Groups) > 0:
	case report.Before.Manifests == 0:
		result.Reason = "the table is empty"
	case report.Before.Runs > 1:
		result.Reason = "the manifests are in order, but for a part too small to be worth rewriting the rest; ManifestOptions.Full rewrites them all"
	default:
		result.Reason = "the manifests are already in order"
	}
	return result
}
