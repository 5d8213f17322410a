package lakecomb

import (
	"context"
	"slices"

	"lakecomb/internal/rewrite"
	"lakecomb/internal/table"
)

// measure returns the bounds of files in some columns, from the table's metadata. For a clustered
// file that has none there, it reads the footer.
func (r *run) measure(ctx context.Context, files []table.DataFile, columns []int) (table.Bounds, error) {
	bounds, err := r.job.Table.Bounds(ctx, files, columns)
	if err != nil || r.job.Snapshot.Unwritable != nil {
		return bounds, err
	}
	unknown := slices.DeleteFunc(slices.Clone(files), func(file table.DataFile) bool {
		stats := bounds[file.Path]
		return file.Mark == 0 || file.Partial != "" || stats != nil && !slices.ContainsFunc(stats, func(s table.Stats) bool { return s.Min.Null })
	})
	return bounds, r.job.AddBounds(ctx, bounds, unknown, columns)
}

// maxFooters bounds the files that an inspection opens, for a table whose metadata has no statistics.
const maxFooters = 2000

// bounds returns those of files in some columns, from the table's metadata. If that has none, it
// returns a sample of the files, with the bounds in their footers.
func (in *inspector) bounds(ctx context.Context, source rewrite.Source, files []table.DataFile, columns []int) ([]table.DataFile, table.Bounds, error) {
	bounds, err := source.Table.Bounds(ctx, files, columns)
	if err != nil || len(bounds) > 0 || source.Snapshot.Unreadable != nil {
		return files, bounds, err
	}
	files = spread(files, maxFooters)
	if err := source.AddBounds(ctx, bounds, files, columns); err != nil && ctx.Err() == nil {
		in.notice("some files count as spanning every value: " + err.Error())
	}
	return files, bounds, ctx.Err()
}
