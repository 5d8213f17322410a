package rewrite

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"sync"

	"lakecomb/internal/datafile/parquet"
	"lakecomb/internal/table"
)

// open opens a data file as rows of the current schema, and checks it against what the table says of it.
func (s *Source) open(ctx context.Context, file table.DataFile, written table.Schema) (*parquet.Reader, error) {
	f, err := parquet.Open(ctx, s.Store, file.Path)
	if errors.Is(err, fs.ErrNotExist) && file.Slot != nil && s.Snapshot.FindMisplaced != nil {
		err = cmp.Or(s.Snapshot.FindMisplaced(ctx, file), err)
	}
	if err != nil {
		return nil, err
	}
	var reader *parquet.Reader
	switch {
	case file.Rows < 0 && f.Size() != file.Size:
		err = fmt.Errorf("%s: the file has %d bytes, but should have %d", file.Path, f.Size(), file.Size)
	case file.Rows >= 0 && (f.Size() != file.Size || f.Rows() != file.Rows):
		err = fmt.Errorf("%s: the file has %d bytes and %d rows, but should have %d bytes and %d rows",
			file.Path, f.Size(), f.Rows(), file.Size, file.Rows)
	default:
		reader, err = f.Bind(written, s.Snapshot.Schema, s.constants(file))
	}
	if err == nil && file.Slot != nil {
		err = checkFile(s.Snapshot.CheckFile, file, reader)
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	return reader, nil
}

// checkFile applies one of a snapshot's checks, if it has that one.
func checkFile(check func(table.DataFile, table.Footer) error, file table.DataFile, reader *parquet.Reader) error {
	if check == nil {
		return nil
	}
	schema, err := reader.Schema()
	if err != nil {
		return err
	}
	return check(file, table.Footer{Schema: schema, OldDates: reader.OldDates})
}

// constants returns the columns that are not read from a file. Engines may take partition values from
// the metadata, and then the files of a table that was migrated from Hive do not hold them. A new file
// has no slot yet, so what it really holds is read.
func (s *Source) constants(file table.DataFile) map[int]table.Value {
	constants := map[int]table.Value{}
	if file.Slot == nil {
		return constants
	}
	for _, c := range s.Snapshot.Stamped {
		constants[c] = table.Null()
	}
	if !s.Snapshot.PartitionsInFiles {
		for i, c := range s.Snapshot.PartitionColumns {
			constants[c] = file.Slot.Values[i]
		}
	}
	return constants
}

// AddBounds gives files the bounds that their footers state of some columns.
func (s *Source) AddBounds(ctx context.Context, bounds table.Bounds, files []table.DataFile, columns []int) error {
	var mu sync.Mutex
	return s.Pool.Requests(ctx, len(files), func(ctx context.Context, i int) error {
		if files[i].Logs != nil { // they may hold any value
			return nil
		}
		reader, err := s.open(ctx, files[i], s.fileSchema(files[i]))
		if err != nil {
			return err
		}
		defer reader.Close()
		stats := slices.Repeat([]table.Stats{table.UnknownStats()}, len(columns))
		for n, column := range columns {
			for group := range reader.RowGroups() {
				stats[n].Add(s.Snapshot.Schema[column].Type, reader.Stats(group, column))
			}
			stats[n].Min.Bytes, stats[n].Max.Bytes, stats[n].Nulls = bytes.Clone(
				stats[n].Min.Bytes,
			), bytes.Clone(
				stats[n].Max.Bytes,
			), -1
		}
		mu.Lock()
		defer mu.Unlock()
		bounds[files[i].Path] = stats
		return nil
	})
}

// CountRows fills in the rows of the snapshot's Parquet files that the metadata does not count.
func (s *Source) CountRows(ctx context.Context) error {
	files := s.Snapshot.Files
	return s.Pool.Requests(ctx, len(files), func(ctx context.Context, i int) error {
		if files[i].Rows >= 0 || files[i].Logs != nil || path.Ext(files[i].Path) != ".parquet" {
			return nil
		}
		f, err := parquet.Open(ctx, s.Store, files[i].Path)
		if err == nil {
			files[i].Rows = f.Rows()
			f.Close()
		}
		return err
	})
}
