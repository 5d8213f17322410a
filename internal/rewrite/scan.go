package rewrite

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"lakecomb/internal/column"
	"lakecomb/internal/parquet"
	"lakecomb/internal/table"
	"lakecomb/internal/work"
)

// open opens a data file as rows of the current schema, and checks it against what the table says of it.
func (s *Source) open(ctx context.Context, file table.DataFile, written table.Schema) (*parquet.Reader, error) {
	f, err := parquet.Open(ctx, s.Store, file.Path)
	if err != nil {
		return nil, err
	}
	var reader *parquet.Reader
	if f.Size() != file.Size || f.Rows() != file.Rows {
		err = fmt.Errorf("%s: the file has %d bytes and %d rows, but should have %d bytes and %d rows",
			file.Path, f.Size(), f.Rows(), file.Size, file.Rows)
	} else {
		reader, err = f.Bind(written, s.Snapshot.Schema, s.constants(file))
	}
	if err != nil {
		f.Close()
	}
	return reader, err
}

// constants returns a file's partition values by column. Engines take them from the metadata, and the
// files of a table that was migrated from Hive do not hold them. A new file has no slot yet, so what it
// really holds is read.
func (s *Source) constants(file table.DataFile) map[int]table.Value {
	constants := map[int]table.Value{}
	if file.Slot != nil {
		for i, c := range s.Snapshot.PartitionColumns {
			constants[c] = file.Slot.Values[i]
		}
	}
	return constants
}

// bytesPerRow is what ordering takes: the row numbers, the sort's keys and buffers, and some ranks.
const bytesPerRow = 28

// Probe reads the files' footers, so that one that is missing, truncated or beyond Lakecomb fails
// the run before anything is written. It returns the memory that rewriting each would take, by path.
func (s *Source) Probe(ctx context.Context, files []table.DataFile) (map[string]int64, error) {
	var mu sync.Mutex
	needs := make(map[string]int64, len(files))
	return needs, s.Pool.Overlap(ctx, len(files), func(ctx context.Context, i int) error {
		reader, err := s.open(ctx, files[i], s.fileSchema(files[i]))
		if err != nil {
			return err
		}
		defer reader.Close()
		mu.Lock()
		defer mu.Unlock()
		needs[files[i].Path] = footprint(reader) + bytesPerRow*files[i].Rows
		return nil
	})
}

func footprint(reader *parquet.Reader) (size int64) {
	for group := range reader.RowGroups() {
		size += reader.Footprint(group)
	}
	return size
}

// readGroup decodes a row group, without the rows at the given positions in it.
func readGroup(ctx context.Context, pool *work.Pool, reader *parquet.Reader, group int, deleted []uint32) (*column.Batch, error) {
	batch := &column.Batch{Rows: int(reader.RowsIn(group)), Vectors: make([]*column.Vector, reader.Leaves())}
	var kept []uint32
	if len(deleted) > 0 {
		kept = slices.DeleteFunc(column.Sequence(batch.Rows), func(row uint32) bool {
			gone := len(deleted) > 0 && deleted[0] == row
			if gone {
				deleted = deleted[1:]
			}
			return gone
		})
		batch.Rows = len(kept)
	}
	return batch, pool.Each(ctx, len(batch.Vectors), func(leaf int) (err error) {
		if batch.Vectors[leaf], err = reader.Read(group, leaf); err == nil && kept != nil {
			batch.Vectors[leaf] = batch.Vectors[leaf].Take(kept)
		}
		return err
	})
}

// piece is a decoded row group, and its place among the files being scanned.
type piece struct {
	*column.Batch
	file, group, groups int
	footprint           int64
}

// scan decodes the live rows of files and hands each row group to visit, on the pool's threads and
// in no fixed order. It reports what share of the files' bytes each stands for.
func (s *Source) scan(ctx context.Context, files []table.DataFile, written func(table.DataFile) table.Schema,
	report func(float64), visit func(piece),
) error {
	total := float64(table.TotalSize(files))
	// Row groups of all files share the bound on how many are in memory at once.
	inFlight := make(chan struct{}, s.Pool.Threads())
	return s.Pool.Overlap(ctx, len(files), func(ctx context.Context, i int) error {
		reader, err := s.open(ctx, files[i], written(files[i]))
		if err != nil {
			return err
		}
		defer reader.Close()
		deleted, err := s.deletedByGroup(ctx, files[i], reader)
		if err != nil {
			return err
		}
		return s.Pool.Overlap(ctx, reader.RowGroups(), func(ctx context.Context, group int) error {
			inFlight <- struct{}{}
			defer func() { <-inFlight }()
			batch, err := readGroup(ctx, s.Pool, reader, group, deleted[group])
			if err != nil {
				return err
			}
			return s.Pool.Each(ctx, 1, func(int) error {
				visit(piece{batch, i, group, reader.RowGroups(), reader.Footprint(group)})
				report(float64(files[i].Size) / total * float64(reader.RowsIn(group)) / float64(max(1, files[i].Rows)))
				return nil
			})
		})
	})
}

// deletedByGroup returns the deleted positions within each row group.
func (s *Source) deletedByGroup(ctx context.Context, file table.DataFile, reader *parquet.Reader) ([][]uint32, error) {
	byGroup := make([][]uint32, reader.RowGroups())
	if file.Deletes == "" {
		return byGroup, nil
	}
	deleted, err := s.Table.DeletedRows(ctx, file)
	var first int64
	for group := range byGroup {
		for ; len(deleted) > 0 && int64(deleted[0]) < first+reader.RowsIn(group); deleted = deleted[1:] {
			byGroup[group] = append(byGroup[group], deleted[0]-uint32(first))
		}
		first += reader.RowsIn(group)
	}
	return byGroup, err
}

func (s *Source) fileSchema(file table.DataFile) table.Schema {
	return s.Snapshot.FileSchemas[file.SchemaID]
}

// Fingerprint hashes the snapshot's live rows.
func (s *Source) Fingerprint(ctx context.Context) (column.Fingerprint, error) {
	var mu sync.Mutex
	var sum column.Fingerprint
	err := s.scan(ctx, s.Snapshot.Files, s.fileSchema, func(float64) {}, func(p piece) {
		f := column.FingerprintOf(p.Batch)
		mu.Lock()
		defer mu.Unlock()
		sum.Add(f)
	})
	return sum, err
}
