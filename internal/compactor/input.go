package compactor

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"slices"

	"lakecomb/internal/datafile"
	"lakecomb/internal/merge"
	"lakecomb/internal/table"
)

// open opens a file as records of the current schema. With keysOnly, all their other columns are null.
func (s *Source) open(ctx context.Context, file table.DataFile, keysOnly bool, batchBytes int64) (datafile.Reader, error) {
	constants := map[int]table.Value{}
	for i, c := range s.Snapshot.PartitionColumns {
		constants[c] = file.Slot.Values[i]
	}
	for c := 0; keysOnly && c < len(s.Records.Schema); c++ {
		if !slices.Contains(s.Records.Key, c) {
			constants[c] = table.Null()
		}
	}
	binding := datafile.Binding{
		Written: slices.Concat(s.Snapshot.FileSchemas[file.SchemaID], s.Records.Schema[s.Records.SequenceColumn():]),
		Wanted:  s.Records.Schema, Constants: constants, Times: s.Snapshot.Times,
	}
	stored := datafile.Input{Path: file.Path, Size: file.Size, Rows: file.Rows, Binding: binding}
	reader, err := datafile.NewReader(ctx, s.Store, s.Pool, stored, datafile.BatchSize{Bytes: batchBytes, PerRow: rowOverhead})
	if errors.Is(err, fs.ErrNotExist) && s.Snapshot.FindMisplaced != nil {
		err = cmp.Or(s.Snapshot.FindMisplaced(ctx, file), err)
	}
	return reader, err
}

// input reads one file of a merge. It opens it when it is first asked, and closes it at its end.
type input struct {
	source     *Source
	file       table.DataFile
	keysOnly   bool
	batchBytes int64
	// report, if set, learns how many of the file's bytes have been read.
	report func(bytes float64)

	reader   datafile.Reader
	position int64
	// deleted has the positions that are yet to come.
	deleted []uint32
}

func (in *input) next(ctx context.Context) (_ *merge.Records, err error) {
	if in.reader == nil {
		if in.deleted, err = in.source.Deletions.DeletedRows(ctx, in.file); err != nil {
			return nil, err
		}
		if in.reader, err = in.source.open(ctx, in.file, in.keysOnly, in.batchBytes); err != nil {
			return nil, err
		}
	}
	batch, err := in.reader.Next(ctx)
	if err != nil || batch == nil {
		in.close()
		return nil, err
	}
	records := &merge.Records{Batch: batch.Batch, Position: in.position}
	records.Footprint = batch.Footprint + rowOverhead*int64(batch.Rows)
	in.position += int64(batch.Rows)
	for ; len(in.deleted) > 0 && int64(in.deleted[0]) < in.position; in.deleted = in.deleted[1:] {
		records.Deleted = append(records.Deleted, in.deleted[0]-uint32(records.Position))
	}
	if in.report != nil {
		in.report(float64(in.file.Size) * float64(batch.Rows) / float64(in.file.Rows))
	}
	return records, nil
}

func (in *input) close() {
	if in.reader != nil {
		in.reader.Close()
		in.reader = nil
	}
}
