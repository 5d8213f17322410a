package rewrite

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"lakecomb/internal/column"
	"lakecomb/internal/parquet"
	"lakecomb/internal/table"
	"lakecomb/internal/work"
)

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
	reader      *parquet.Reader
	file, group int
}

// readAhead bounds the stored bytes that wait in memory to be decoded, when they come from a distant store.
const readAhead = 64 << 20

// scan decodes the live rows of files and hands each row group to visit, on the pool's threads and
// in no fixed order. It reports what share of the files' bytes each stands for.
func (s *Source) scan(ctx context.Context, files []table.DataFile, written func(table.DataFile) table.Schema,
	report func(float64), visit func(piece),
) error {
	total := float64(table.TotalSize(files))
	// Row groups of all files share the bound on how many are in memory at once.
	inFlight := make(chan struct{}, s.Pool.Threads())
	ahead := semaphore.NewWeighted(readAhead)
	return s.Pool.Requests(ctx, len(files), func(ctx context.Context, i int) error {
		reader, err := s.open(ctx, files[i], written(files[i]))
		if err != nil {
			return err
		}
		defer reader.Close()
		deleted, err := s.deletedByGroup(ctx, files[i], reader)
		if err != nil {
			return err
		}
		return s.Pool.Requests(ctx, reader.RowGroups(), func(ctx context.Context, group int) (err error) {
			reader := reader
			if s.Store.Requests() > 0 {
				size := min(reader.BytesIn(group), readAhead/2)
				if err := ahead.Acquire(ctx, size); err != nil {
					return err
				}
				defer ahead.Release(size)
				if reader, err = reader.Preloaded(group, group+1, false); err != nil {
					return err
				}
			}
			inFlight <- struct{}{}
			defer func() { <-inFlight }()
			batch, err := readGroup(ctx, s.Pool, reader, group, deleted[group])
			if err != nil {
				return err
			}
			return s.Pool.Each(ctx, 1, func(int) error {
				visit(piece{batch, reader, i, group})
				report(float64(files[i].Size) / total * float64(reader.RowsIn(group)) / float64(max(1, reader.Rows())))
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
