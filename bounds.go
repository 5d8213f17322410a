package lakecomb

import (
	"context"
	"slices"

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
