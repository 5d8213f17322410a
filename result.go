package lakecomb

import (
	"time"

	"lakecomb/internal/summary"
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
	// ExpectedGain estimates the bytes that the plan saves a narrow query, with up to 4 MiB for each file
	// that it need not open.
	ExpectedGain int64 `json:"expected_gain"`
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
	// Cause is what keeps the job from the file: "idle" for a partition that is not idle yet, "limit" for one of the job's,
	// "writers" for their work, "logs" for SkipLogs, or "unsupported". It is empty if a rewrite is not worth it.
	Cause string `json:"cause,omitempty"`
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
	// Versions are those that the steps made, in order.
	Versions []string `json:"versions,omitempty"`
	// Scheduled names the plan that was stored in the table, if that is all that was asked.
	Scheduled string `json:"scheduled,omitempty"`
	// Job, in a dry run with a dispatcher, names one that an earlier run left to be finished or removed.
	Job string `json:"job,omitempty"`
	// Packed lists the files that the layout Stitch cannot copy, and so packs.
	Packed []Skipped `json:"packed,omitempty"`
	// OldestWaiting is the oldest file that a limit on this run left for a later one, if there is any.
	OldestWaiting *WaitingFile `json:"oldest_waiting,omitempty"`
}

// WaitingFile is a file that is due for a rewrite.
type WaitingFile struct {
	Path       string    `json:"path"`
	Created    time.Time `json:"created"`
	AgeSeconds float64   `json:"age_seconds"`
}

// Totals sums up some data files.
type Totals struct {
	Files      int   `json:"files"`
	SmallFiles int   `json:"small_files"`
	Bytes      int64 `json:"bytes"`
	// Rows leaves out DeletedRows, which are still stored but no longer count.
	Rows        int64 `json:"rows"`
	DeletedRows int64 `json:"deleted_rows"`
	// UncountedFiles are those whose rows are not in Rows, since only the files themselves tell.
	UncountedFiles int `json:"uncounted_files,omitempty"`
	// LogFiles and LogBytes are the logs of a merge-on-read table. The other fields count its file slices by their base files.
	LogFiles int   `json:"log_files,omitempty"`
	LogBytes int64 `json:"log_bytes,omitempty"`
}

func resultOf(r summary.Result) Result {
	return Result{
		Committed: r.Committed, Version: r.Version, DryRun: r.DryRun, Reason: r.Reason,
		BytesRead: r.BytesRead, BytesWritten: r.BytesWritten, ExpectedGain: r.ExpectedGain,
		Groups:  convertAll(r.Groups, func(g summary.Group) Group { return Group(g) }),
		Skipped: skippedOf(r.Skipped), Notices: listOf(r.Notices),
	}
}

func skippedOf(files []summary.Skipped) []Skipped {
	return convertAll(files, func(file summary.Skipped) Skipped { return Skipped(file) })
}

// convertAll and listOf never return nil, which JSON would show as null.
func convertAll[From, To any](items []From, convert func(From) To) []To {
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

func listOf(items []string) []string { return append([]string{}, items...) }
