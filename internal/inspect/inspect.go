// Package inspect has the jobs that only read: the report on a table's health, what a query reads, and the
// fingerprint. It must not know any table format.
package inspect

import (
	"cmp"
	"context"
	"math/bits"
	"slices"
	"strings"

	"lakecomb/internal/column"
	"lakecomb/internal/compactor"
	"lakecomb/internal/dispatch"
	"lakecomb/internal/format"
	"lakecomb/internal/plan"
	"lakecomb/internal/rewrite"
	"lakecomb/internal/table"
)

// Options are those of the public API, which describes them.
type Options struct {
	By, Queries []string
	Picture     bool
	Before      string
}

// inspector is one call of Run.
type inspector struct {
	rewrite.Source
	handle   format.Handle
	version  format.Version
	settings table.Settings
	options  Options
	report   *Report
	// layout is that of report.By.
	layout string
}

// Run describes a table from its metadata. It reads footers only for what that lacks.
func Run(ctx context.Context, handle format.Handle, options Options) (*Report, error) {
	version, err := handle.Read(ctx, "")
	if err != nil {
		return nil, err
	}
	in := &inspector{
		Source:   sourceOf(handle, version),
		handle:   handle,
		version:  version,
		settings: version.Table.Settings(),
		options:  options,
	}
	in.report = &Report{Format: handle.Format.Name(), Version: in.Snapshot.Version, Notices: slices.Clone(in.Snapshot.Notices)}
	for _, step := range []func(context.Context) error{
		in.CountRows,
		in.count,
		in.countRuns,
		in.studyQueries,
		in.chooseColumns,
		in.measureColumns,
		in.adviseRewrite, in.adviseLogs,
		in.adviseManifests,
		in.findOverdue,
		in.findOperations,
		in.draw,
	} {
		if err := step(ctx); err != nil {
			return nil, err
		}
	}
	return in.report, nil
}

// sourceOf has a list of files of its own, since their rows are counted in it.
func sourceOf(handle format.Handle, version format.Version) rewrite.Source {
	snapshot := *version.Snapshot()
	snapshot.Files = slices.Clone(snapshot.Files)
	source := rewrite.SourceOf(handle, version)
	source.Snapshot = &snapshot
	return source
}

func (in *inspector) count(context.Context) error {
	report := in.report
	settings := in.settings
	files := slices.Clone(in.Snapshot.Files)
	report.TargetFileSize, report.SmallFileSize = settings.TargetFileSize, plan.PolicyOf(
		settings,
		settings.TargetFileSize,
	).SmallFileSize
	partitionType := in.Snapshot.Schema.Select(in.Snapshot.PartitionColumns)
	slices.SortFunc(files, func(a, b table.DataFile) int {
		return cmp.Or(
			partitionType.CompareRows(a.Slot.Values, b.Slot.Values),
			strings.Compare(a.Slot.Partition, b.Slot.Partition),
		)
	})
	var bins [63]SizeBin
	first := len(bins)
	last := -1
	for _, file := range files {
		if n := len(report.Partitions); n == 0 || report.Partitions[n-1].Partition != file.Slot.Partition {
			report.Partitions = append(report.Partitions, Partition{Partition: file.Slot.Partition})
		}
		report.Partitions[len(report.Partitions)-1].Add(file, report.SmallFileSize)
		report.Add(file, report.SmallFileSize)
		bin := min(max(10, bits.Len64(uint64(file.Size))), len(bins)-1)
		bins[bin].Files, bins[bin].Bytes, first, last = bins[bin].Files+1, bins[bin].Bytes+file.Size, min(
			first,
			bin,
		), max(
			last,
			bin,
		)
	}
	for bin := first; bin <= last; bin++ {
		report.Sizes = append(report.Sizes, SizeBin{Under: 1 << bin, Files: bins[bin].Files, Bytes: bins[bin].Bytes})
	}
	return nil
}

func (in *inspector) findOverdue(ctx context.Context) (err error) {
	chores, hasChores := in.version.View.(table.Chores)
	if !hasChores {
		return nil
	}
	// What keeps expire from running, such as another expiry, is no reason to withhold the rest of the report.
	if in.report.Overdue, err = chores.Overdue(ctx); err != nil && !isRefusal(err) {
		in.notice("what is overdue for expire is not known: " + err.Error())
	}
	return ctx.Err()
}

func (in *inspector) findOperations(ctx context.Context) (err error) {
	if announcer, announces := in.version.View.(table.Announcer); announces {
		if in.report.Operations, err = announcer.Operations(ctx); err != nil {
			return err
		}
	}
	jobs, err := dispatch.Stored(ctx, in.handle)
	in.report.Operations = append(in.report.Operations, jobs...)
	return err
}

func (in *inspector) notice(message string) {
	if !slices.Contains(in.report.Notices, message) {
		in.report.Notices = append(in.report.Notices, message)
	}
}

// Fingerprint hashes every row of a version, and returns which version that was.
func Fingerprint(ctx context.Context, handle format.Handle, version string) (string, column.Fingerprint, error) {
	read, err := handle.Read(ctx, version)
	if err != nil {
		return "", column.Fingerprint{}, err
	}
	if read.Table.Settings().Records != nil {
		source := compactor.SourceOf(handle, read)
		sum, err := source.Fingerprint(ctx)
		return read.Snapshot().Version, sum, err
	}
	if err := read.Snapshot().Unreadable; err != nil {
		return "", column.Fingerprint{}, err
	}
	source := rewrite.SourceOf(handle, read)
	sum, err := source.Fingerprint(ctx, format.Scratch{Memory: handle.Memory(), TempDir: handle.Options.Scratch.TempDir})
	return read.Snapshot().Version, sum, err
}
