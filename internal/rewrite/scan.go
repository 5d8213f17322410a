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

// readWindow decodes a window, without the rows at the given positions in it.
func readWindow(ctx context.Context, pool *work.Pool, reader *parquet.Reader, w parquet.Window, deleted []uint32) (*column.Batch, error) {
	batch := &column.Batch{Rows: int(w.To - w.From), Vectors: make([]*column.Vector, reader.Leaves())}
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
		if batch.Vectors[leaf], err = reader.ReadWindow(w, leaf); err == nil && kept != nil {
			batch.Vectors[leaf] = batch.Vectors[leaf].Take(kept)
		}
		return err
	})
}

// portion is some consecutive windows of a file, or with none the whole of it.
type portion struct {
	table.DataFile
	windows []parquet.Window
}

func whole(files []table.DataFile) []portion {
	portions := make([]portion, len(files))
	for i, file := range files {
		portions[i].DataFile = file
	}
	return portions
}

// reading says how to scan.
type reading struct {
	// written gives the schema that a file was written with, if that is not the one that the table states.
	written func(table.DataFile) table.Schema
	// leaves, unless it is nil, are the only ones to read.
	leaves []int
	// windowSize, unless it is zero, bounds the pieces of a whole file. They are else its row groups.
	windowSize int64
}

// piece is a decoded window.
type piece struct {
	*column.Batch
	parquet.Window
	reader *parquet.Reader
	// file is the position of its portion, and window its own among that portion's windows.
	file, window, windows int
	// storedSize is its share of the file's bytes.
	storedSize float64
}

// readAhead bounds the stored bytes that wait in memory to be decoded, when they come from a distant store.
const readAhead = 64 << 20

// scan decodes the live rows of portions and hands each piece to visit, on the pool's threads and
// in no fixed order.
func (s *Source) scan(ctx context.Context, portions []portion, how reading, visit func(piece)) error {
	if how.written == nil {
		how.written = s.fileSchema
	}
	// Windows of all files share the bound on how many are in memory at once.
	inFlight := make(chan struct{}, s.Pool.Threads())
	ahead := semaphore.NewWeighted(readAhead)
	return s.Pool.Requests(ctx, len(portions), func(ctx context.Context, i int) error {
		file, windows := portions[i].DataFile, portions[i].windows
		reader, err := s.open(ctx, file, how.written(file))
		if err != nil {
			return err
		}
		defer reader.Close()
		if windows == nil {
			if windows, err = windowsOf(reader, how.windowSize); err != nil {
				return err
			}
		}
		if how.leaves != nil {
			reader = reader.Only(how.leaves)
		}
		deleted, err := s.deletedIn(ctx, file, reader, windows)
		if err != nil {
			return err
		}
		return s.Pool.Requests(ctx, len(windows), func(ctx context.Context, n int) (err error) {
			reader, w := reader, windows[n]
			if s.Store.Requests() > 0 && !w.Partial() {
				size := min(reader.BytesIn(w.Group), readAhead/2)
				if err := ahead.Acquire(ctx, size); err != nil {
					return err
				}
				defer ahead.Release(size)
				if reader, err = reader.Preloaded(w.Group, w.Group+1, false); err != nil {
					return err
				}
			}
			inFlight <- struct{}{}
			defer func() { <-inFlight }()
			batch, err := readWindow(ctx, s.Pool, reader, w, deleted[n])
			if err != nil {
				return err
			}
			return s.Pool.Each(ctx, 1, func(int) error {
				visit(piece{batch, w, reader, i, n, len(windows), float64(file.Size) * float64(w.To-w.From) / float64(max(1, reader.Rows()))})
				return nil
			})
		})
	})
}

// windowsOf cuts a file into windows of at most size, or with zero into its row groups.
func windowsOf(reader *parquet.Reader, size int64) (windows []parquet.Window, _ error) {
	for group := range reader.RowGroups() {
		if size == 0 {
			windows = append(windows, reader.Whole(group))
			continue
		}
		more, err := reader.Windows(group, size, bytesPerRow)
		if err != nil {
			return nil, err
		}
		windows = append(windows, more...)
	}
	return windows, nil
}

// deletedIn returns the deleted positions within each window.
func (s *Source) deletedIn(ctx context.Context, file table.DataFile, reader *parquet.Reader, windows []parquet.Window) ([][]uint32, error) {
	byWindow := make([][]uint32, len(windows))
	if file.Deletes == "" {
		return byWindow, nil
	}
	deleted, err := s.Table.DeletedRows(ctx, file)
	group, groupStart := 0, int64(0)
	for i, w := range windows {
		for ; group < w.Group; group++ {
			groupStart += reader.RowsIn(group)
		}
		for ; len(deleted) > 0 && int64(deleted[0]) < groupStart+w.To; deleted = deleted[1:] {
			if at := int64(deleted[0]) - groupStart - w.From; at >= 0 {
				byWindow[i] = append(byWindow[i], uint32(at))
			}
		}
	}
	return byWindow, err
}

func (s *Source) fileSchema(file table.DataFile) table.Schema {
	return s.Snapshot.FileSchemas[file.SchemaID]
}

// Fingerprint hashes the snapshot's live rows.
func (s *Source) Fingerprint(ctx context.Context) (column.Fingerprint, error) {
	var mu sync.Mutex
	var sum column.Fingerprint
	err := s.scan(ctx, whole(s.Snapshot.Files), reading{windowSize: maxGroupFootprint}, func(p piece) {
		f := column.FingerprintOf(p.Batch)
		mu.Lock()
		defer mu.Unlock()
		sum.Add(f)
	})
	return sum, err
}
