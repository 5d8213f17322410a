package rewrite

import (
	"context"
	"io"
	"math"

	"lakecomb/internal/layout"
	"lakecomb/internal/table"
	"lakecomb/internal/work"
)

// A row group is the unit that readers skip and split by, and that Lakecomb holds in memory twice.
// Larger ones than these compress no better.
const (
	maxGroupRows      = 1 << 19
	maxGroupFootprint = 128 << 20
)

// groupRows returns the most rows for a row group of the input.
func (o *Output) groupRows(input *decodedRows) int {
	groups := max(
		input.storedSize/float64(o.settings.Encoding.RowGroupSize),
		float64(input.footprint)/float64(o.groupFootprint),
		1,
	)
	return max(1, min(maxGroupRows, int(float64(input.Rows)/groups)))
}

// bounded cuts up the row groups whose strings take far more room written out than the input's
// average: where long ones come together, or a dictionary too large to write had made them small.
func (o *Output) bounded(input *decodedRows, groups layout.File) (cut layout.File) {
	for _, rows := range groups {
		if int64(len(rows))*input.longestRow() <= o.groupFootprint {
			cut = append(cut, rows)
			continue
		}
		sizes := input.plainSizes()
		total := 0.0
		for _, row := range rows {
			total += float64(sizes[row])
		}
		share := total / max(1, math.Round(total/float64(o.groupFootprint)))
		start, sum := 0, 0.0
		for i, row := range rows {
			sum += float64(sizes[row])
			if sum >= share || i == len(rows)-1 {
				cut = append(cut, rows[start:i+1])
				start = i + 1
				sum = 0
			}
		}
	}
	return cut
}

// writeGroups encodes row groups on all threads, and writes each as soon as those before it are out.
func (o *Output) writeGroups(ctx context.Context, pool *work.Pool, f *newFile, input *decodedRows,
	groups layout.File, wrote func(rows int),
) error {
	batch, groups := input.Batch, o.bounded(input, groups)
	written := make([]chan struct{}, len(groups)+1)
	for i := range written {
		written[i] = make(chan struct{})
	}
	close(written[0])
	firstRows := []int64{f.Rows()}
	for g, rows := range groups {
		firstRows = append(firstRows, firstRows[g]+int64(len(rows)))
	}
	return pool.Overlap(ctx, len(groups), func(ctx context.Context, g int) error {
		rows, err := f.complete(ctx, pool, batch, groups[g], firstRows[g])
		if err != nil {
			return err
		}
		block, err := o.encoder.Encode(ctx, pool, rows)
		if err != nil {
			return err
		}
		select {
		case <-written[g]:
		case <-ctx.Done():
			return ctx.Err()
		}
		if err := f.Write(block); err != nil {
			return err
		}
		close(written[g+1])
		wrote(len(groups[g]))
		return nil
	})
}

func (rw *Rewriter) writeFiles(
	ctx context.Context,
	slot table.Slot,
	input *decodedRows,
	files []layout.File,
	wrote func(rows int),
) ([]table.NewFile, error) {
	written := make([]table.NewFile, len(files))
	return written, rw.Pool.Overlap(ctx, len(files), func(ctx context.Context, i int) error {
		f, err := rw.create(ctx, rw.Store, slot, rowsIn(files[i]), rw.encoder.NewWriter)
		if err != nil {
			return err
		}
		defer f.out.Abort()
		err = rw.writeGroups(ctx, rw.Pool, f, input, files[i], wrote)
		if err == nil {
			written[i], err = f.finish()
		}
		return err
	})
}

func rowsIn(file layout.File) (rows table.RowCount) {
	for _, group := range file {
		rows.Least += int64(len(group))
	}
	return rows
}

// measure encodes rows as a file that goes nowhere. It returns the size of the pages, and of the rest.
func (rw *Rewriter) measure(ctx context.Context, input *decodedRows, rows []uint32) (pages, overhead float64, err error) {
	w, err := rw.encoder.NewWriter(io.Discard)
	if err != nil {
		return 0, 0, err
	}
	f := rw.wrap(w, table.RowCount{Least: int64(len(rows))})
	if err := rw.writeGroups(ctx, rw.Pool, f, input, layout.File{rows}, func(int) {}); err != nil {
		return 0, 0, err
	}
	size := w.Size()
	file, err := f.seal()
	return float64(size), float64(file.Size - size), err
}
