package lakecomb

import (
	"bytes"
	"fmt"
	"slices"

	"lakecomb/internal/rewrite"
	"lakecomb/internal/table"
)

// Result is what a job that rewrites files did, or in a dry run would do.
type Result struct {
	Committed bool `json:"committed"`
	// Version is the new version, or without a commit the one that was read. An empty table has none.
	Version string `json:"version"`
	DryRun  bool   `json:"dry_run"`
	// BytesRead and BytesWritten are the sizes of the files replaced and of the new ones.
	// A dry run has neither.
	BytesRead    int64 `json:"bytes_read"`
	BytesWritten int64 `json:"bytes_written"`
	// Groups is the plan. The files of a group are rewritten together.
	Groups []Group `json:"groups"`
	// Skipped lists the files that could use a rewrite but do not get one.
	Skipped []Skipped `json:"skipped"`
	// Reason says why there is nothing to do, if there are no groups.
	Reason string `json:"reason,omitempty"`
	// Notices are things that the user may want to act on.
	Notices []string `json:"notices"`
}

// Group is files that are rewritten together.
type Group struct {
	// Partition is as in "dt=2026-01-01", or empty if there is none.
	Partition string `json:"partition"`
	// Files are relative to the table, in the planner's order.
	Files []string `json:"files"`
	Bytes int64    `json:"bytes"`
}

// Skipped is a file that was left alone, and why.
type Skipped struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// OptimizeResult is the outcome of [Table.Optimize].
type OptimizeResult struct {
	Result
	// Layout is never Auto, but what that came to.
	Layout         Layout   `json:"layout"`
	By             []string `json:"by"`
	TargetFileSize int64    `json:"target_file_size"`
	// Verified reports that the new files were read back and held the same rows.
	Verified bool `json:"verified"`
	// Before and After cover the chosen partitions. Without a commit they are the same.
	Before Totals `json:"before"`
	After  Totals `json:"after"`
}

// Totals sums up some data files.
type Totals struct {
	Files      int   `json:"files"`
	SmallFiles int   `json:"small_files"`
	Bytes      int64 `json:"bytes"`
	// Rows leaves out DeletedRows, which are still stored but no longer count.
	Rows        int64 `json:"rows"`
	DeletedRows int64 `json:"deleted_rows"`
}

// count adds a file, or with a sign of -1 takes it away.
func (t *Totals) count(sign int, file table.DataFile, smallFileSize int64) {
	t.Files += sign
	if file.Size < smallFileSize {
		t.SmallFiles += sign
	}
	t.Bytes += int64(sign) * file.Size
	t.Rows += int64(sign) * (file.Rows - file.Deleted)
	t.DeletedRows += int64(sign) * file.Deleted
}

func newResult(version string, dryRun bool) Result {
	return Result{Version: version, DryRun: dryRun, Groups: []Group{}, Skipped: []Skipped{}, Notices: []string{}}
}

func (r *run) describePlan() *OptimizeResult {
	result := &OptimizeResult{
		Result: newResult(r.job.Snapshot.Version, r.options.DryRun), TargetFileSize: r.job.TargetFileSize,
		Layout: Layout(r.job.Layout), By: r.job.Snapshot.Schema.Select(r.job.By).Names(),
	}
	for _, file := range r.files {
		result.Before.count(1, file, r.policy.SmallFileSize)
	}
	result.After = result.Before
	for _, files := range r.plan.Groups {
		group := Group{Partition: files[0].Slot.Partition, Bytes: files.Size()}
		for _, file := range files {
			group.Files = append(group.Files, file.Path)
		}
		result.Groups = append(result.Groups, group)
	}
	for _, skip := range r.plan.Skipped {
		result.Skipped = append(result.Skipped, Skipped{skip.File.Path, skip.Reason})
	}
	if len(result.Groups) == 0 {
		result.Reason = r.whyNothing()
	} else if r.plan.Large > 0 && len(r.job.By) > 0 {
		r.notice("left %s of %s or more alone; --full clusters those too", table.Count(r.plan.Large, "file"), table.FormatSize(r.policy.SmallFileSize))
	}
	result.Notices = append(result.Notices, r.notices...)
	return result
}

func (r *run) whyNothing() string {
	for _, skip := range r.plan.Skipped {
		if skip.Waiting {
			return fmt.Sprintf("every file that could be rewritten is held back, such as %s: %s", skip.File.Path, skip.Reason)
		}
	}
	small := table.FormatSize(r.policy.SmallFileSize)
	switch {
	case len(r.job.Snapshot.Files) == 0:
		return "the table is empty"
	case len(r.files) == 0:
		return "no partition matches"
	case len(r.plan.Skipped) == 0:
		return fmt.Sprintf("no file is smaller than %s, and larger ones count as already in shape; --full rewrites every file", small)
	}
	return fmt.Sprintf("no small files can be merged, so the table counts as already in shape (%s under %s: %s); --full rewrites every file",
		table.Count(len(r.plan.Skipped), "file"), small, r.plan.Skipped[0].Reason)
}

func (r *run) describeChange(result *OptimizeResult, change table.Change) {
	result.Committed, result.Verified = true, !r.options.NoVerify
	for _, replacement := range change {
		for _, file := range replacement.Removed {
			result.BytesRead += file.Size
			result.After.count(-1, file, r.policy.SmallFileSize)
		}
		for _, file := range replacement.Added {
			result.BytesWritten += file.Size
			result.After.count(1, table.DataFile{Size: file.Size, Rows: file.Rows}, r.policy.SmallFileSize)
		}
	}
	if slices.ContainsFunc(change, func(c table.Replacement) bool { return !rewrite.WellSized(c.Added, float64(r.job.TargetFileSize)) }) {
		result.Notices = append(result.Notices, "some files are not within 25% of the target size, which is small beside their rows or footers")
	}
	for _, column := range r.job.By {
		field := r.job.Snapshot.Schema[column]
		limit, advice := r.job.Table.Settings().StatsLimit(column)
		if slices.ContainsFunc(change, func(c table.Replacement) bool { return boundsAlike(c.Added, column, field.Type, limit) }) {
			result.Notices = append(result.Notices, fmt.Sprintf(
				"the table's statistics cannot tell files apart by column %q, so engines will open them all; %s", field.Name, advice))
		}
	}
}

// boundsAlike reports whether files hold different values of a column, but have the same bounds when
// those are cut to limit characters.
func boundsAlike(files []table.NewFile, column int, t table.Type, limit int) bool {
	all := table.StatsOf(table.Null(), 0)
	for _, file := range files {
		all.Add(t, file.Stats[column])
	}
	if len(files) < 2 || t.Compare(all.Min, all.Max) == 0 {
		return false
	}
	return limit == 0 || t.Kind == table.String && bytes.Equal(t.Prefix(all.Min.Bytes, limit), t.Prefix(all.Max.Bytes, limit))
}
