package rewrite

import (
	"context"
	"slices"

	"lakecomb/internal/column"
	"lakecomb/internal/format"
	"lakecomb/internal/layout"
	"lakecomb/internal/spill"
	"lakecomb/internal/table"
)

func hasLogs(file table.DataFile) bool { return file.Logs != nil }

// readingReporter returns what reports the stored bytes of some files that have been read.
func (rw *Rewriter) readingReporter(files []table.DataFile) func(bytes float64) {
	report := rw.reporter(files, Reading)
	total := float64(max(1, table.TotalSize(files)))
	return func(bytes float64) { report(bytes / total) }
}

// compact writes the rows of a data file and its logs as one new file, even if there are none.
func (rw *Rewriter) compact(ctx context.Context, file table.DataFile) ([]table.NewFile, error) {
	files := []table.DataFile{file}
	// The new file's keys are about as many as the old one's, if that has any.
	out, err := rw.create(ctx, rw.Store, *file.Slot, rw.probes[file.Path].rowsAfterLogs(), rw.encoder.NewWriter)
	if err != nil {
		return nil, err
	}
	defer out.out.Abort()
	room := format.Scratch{Memory: rw.shareFor(files), TempDir: rw.tempDir}
	want, err := rw.applyLogs(ctx, file, room, !rw.NoVerify, rw.readingReporter(files),
		func(ctx context.Context, rows *decodedRows) error {
			groups := slices.Collect(slices.Chunk(column.Sequence(rows.Rows), rw.groupRows(rows)))
			return rw.writeGroups(ctx, rw.Pool, out, rows, groups, func(int) {})
		})
	if err != nil {
		return nil, err
	}
	written, err := out.finish()
	added := []table.NewFile{written}
	rw.reporter(files, Writing)(1)
	if err != nil || rw.NoVerify {
		return added, err
	}
	return added, rw.verify(ctx, added, rw.Snapshot.Stamped, want, rw.reporter(files, Verifying))
}

// withLogs is inMemory for files of which some have logs. Their merged rows wait in a temporary file,
// since only the merge tells how many there are.
func (rw *Rewriter) withLogs(ctx context.Context, files []table.DataFile, out *rollingWriter) (column.Fingerprint, error) {
	file := &spill.File{Dir: rw.tempDir}
	defer file.Close()
	room := format.Scratch{Memory: rw.shareFor(files), TempDir: rw.tempDir}
	var want column.Fingerprint
	var blocks []spillBlock
	var plain []table.DataFile
	for _, data := range files {
		if data.Logs == nil {
			plain = append(plain, data)
			continue
		}
		sum, err := rw.applyLogs(
			ctx,
			data,
			room,
			!rw.NoVerify,
			func(float64) {},
			func(ctx context.Context, rows *decodedRows) error {
				more, err := rw.spillRows(ctx, file, rows, [][]uint32{column.Sequence(rows.Rows)})
				blocks = append(blocks, more...)
				return err
			},
		)
		if err != nil {
			return want, err
		}
		want.Add(sum)
	}
	batches, err := rw.batchesOf(ctx, plain, rw.budget.batch, !rw.NoVerify)
	if err != nil {
		return want, err
	}
	for _, b := range rw.batchesFromDisk(file, blocks, rw.budget.batch) {
		b.first = batches.rows()
		batches = append(batches, b)
	}
	order := rw.orderThroughDisk
	if batches.need() <= room.Memory {
		order = rw.orderInMemory
	}
	ofPlain, err := order(ctx, files, batches, out)
	want.Add(ofPlain)
	return want, err
}

// orderInMemory writes the rows of some batches, which are those of the files.
func (rw *Rewriter) orderInMemory(
	ctx context.Context,
	files []table.DataFile,
	batches batchList,
	out *rollingWriter,
) (column.Fingerprint, error) {
	all := new(decodedRows)
	var read []*column.Batch
	for _, b := range batches {
		input, err := b.read(ctx, nil)
		if err != nil {
			return all.fingerprint, err
		}
		all.fingerprint.Add(input.fingerprint)
		all.footprint += input.footprint
		all.storedSize += input.storedSize
		read = append(read, input.Batch)
	}
	rw.reporter(files, Reading)(1)
	var err error
	if all.Batch, err = join(ctx, rw.Pool, column.Leaves(rw.Snapshot.Schema), read); err != nil {
		return all.fingerprint, err
	}
	return all.fingerprint, rw.writeOrdered(ctx, all, out)
}

// writeOrdered lays out all the rows of a group.
func (rw *Rewriter) writeOrdered(ctx context.Context, input *decodedRows, out *rollingWriter) error {
	if input.Rows == 0 {
		return nil
	}
	order, err := layout.New(ctx, rw.Pool, rw.Layout, input.Rows, rw.keysOf(input.Batch))
	if err != nil {
		return err
	}
	out.rows = int64(input.Rows)
	return out.add(ctx, orderedRows{input, order, last})
}
