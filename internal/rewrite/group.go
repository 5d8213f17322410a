package rewrite

import (
	"context"
	"slices"

	"lakecomb/internal/column"
	"lakecomb/internal/table"
)

// rewriteGroup takes files that are all of one slot.
func (rw *Rewriter) rewriteGroup(ctx context.Context, group []table.DataFile) (table.Replacement, error) {
	result := table.Replacement{Slot: *group[0].Slot, Removed: group}
	if rw.Compact {
		var err error
		result.Added, err = rw.compact(ctx, group[0])
		return result, err
	}
	for _, files := range rw.segments(group) {
		rewrite := rw.reencode
		if rw.shapes[files[0].Path] != "" {
			rewrite = rw.stitch
		}
		added, err := rewrite(ctx, files)
		if err != nil {
			return result, err
		}
		result.Added = append(result.Added, added...)
	}
	return result, nil
}

func (rw *Rewriter) reporter(files []table.DataFile, phase Phase) func(share float64) {
	size := table.TotalSize(files)
	return func(share float64) {
		if rw.Progress != nil {
			rw.Progress(size, phase, share)
		}
	}
}

func (rw *Rewriter) reencode(ctx context.Context, files []table.DataFile) ([]table.NewFile, error) {
	out := &rollingWriter{Rewriter: rw, slot: *files[0].Slot, report: rw.reporter(files, Writing)}
	defer out.abort()
	rewrite := rw.inMemory
	if slices.ContainsFunc(files, hasLogs) {
		rewrite = rw.withLogs
	} else if rw.need(files) > rw.budget.rows {
		rewrite = rw.throughDisk
	}
	fingerprint, err := rewrite(ctx, files, out)
	if err == nil {
		err = out.finishFile()
	}
	if err != nil || rw.NoVerify || fingerprint.Rows == 0 && len(out.done) == 0 {
		return out.done, err
	}
	return out.done, rw.verify(ctx, out.done, rw.Snapshot.Stamped, fingerprint, rw.reporter(files, Verifying))
}

// inMemory writes the files' rows, and returns their fingerprint unless that is not needed.
func (rw *Rewriter) inMemory(ctx context.Context, files []table.DataFile, out *rollingWriter) (column.Fingerprint, error) {
	input, err := rw.decode(ctx, whole(files), nil, !rw.NoVerify, rw.readingReporter(files))
	if err != nil {
		return column.Fingerprint{}, err
	}
	return input.fingerprint, rw.writeOrdered(ctx, input, out)
}

func (rw *Rewriter) keysOf(batch *column.Batch) []*column.Vector {
	keys := make([]*column.Vector, len(rw.By))
	for i, c := range rw.By {
		keys[i] = batch.Column(c)
	}
	return keys
}
