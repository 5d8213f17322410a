package rewrite

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"sync"

	"lakecomb/internal/column"
	"lakecomb/internal/datafile"
	"lakecomb/internal/table"
)

// verify reads new files back from storage. They must hold the rows that were read, and each must
// have the statistics that the commit will state. Those alone vouch for the stamped columns.
func (s *Source) verify(
	ctx context.Context,
	written []table.NewFile,
	stamped []int,
	want column.Fingerprint,
	report func(float64),
) error {
	schema := s.Snapshot.Schema
	files := make([]table.DataFile, len(written))
	stats := make([][]table.Stats, len(written))
	for i, file := range written {
		files[i] = table.DataFile{Path: file.Path, Size: file.Size, Rows: file.Rows}
		stats[i] = slices.Repeat([]table.Stats{table.StatsOf(table.Null(), 0)}, len(schema))
	}
	total := float64(table.TotalSize(files))
	var mu sync.Mutex
	var wrongFooter error
	var got column.Fingerprint
	err := s.scan(
		ctx,
		whole(files),
		scanOptions{written: func(table.DataFile) table.Schema { return schema }},
		func(p decodedRange) {
			report(p.storedSize / total)
			wrongFilter := datafile.ProbeFilters(p.reader, p.Range, p.Batch)
			found := map[int]table.Stats{}
			for i, v := range p.Vectors {
				if len(v.Path) == 1 {
					found[v.Column] = v.Stats()
				}
				if slices.Contains(stamped, v.Column) {
					p.Vectors[i] = column.Constant(v.Leaf, table.Null(), p.Rows)
				}
			}
			f := column.FingerprintOf(p.Batch)
			mu.Lock()
			defer mu.Unlock()
			got.Add(f)
			wrongFooter = cmp.Or(wrongFooter, wrongFilter)
			for c, more := range found {
				stats[p.file][c].Add(schema[c].Type, more)
				if !p.reader.Stats(p.Group, c).Covers(schema[c].Type, more) {
					wrongFooter = fmt.Errorf(
						"%s: the footer's statistics of column %q are wrong",
						files[p.file].Path,
						schema[c].Name,
					)
				}
			}
		},
	)
	if err = cmp.Or(err, wrongFooter); err != nil {
		return fmt.Errorf("verification failed, so nothing was committed: %w", err)
	}
	if len(written) == 0 {
		return fmt.Errorf("verification failed, so nothing was committed: read %v, but wrote no file", want)
	}
	if got != want {
		return fmt.Errorf("verification failed, so nothing was committed: read %v, but %s and the files with it hold %v",
			want, written[0].Path, got)
	}
	for i, file := range written {
		for c, field := range schema {
			if t := field.Type; t.Scalar() && !file.Stats[c].Equal(t, stats[i][c].Sealed(t)) {
				return fmt.Errorf(
					"verification failed, so nothing was committed: %s: the statistics of column %q are wrong",
					file.Path,
					field.Name,
				)
			}
		}
	}
	return nil
}
