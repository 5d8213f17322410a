package rewrite

import (
	"context"
	"slices"
	"sync"

	"lakecomb/internal/column"
	"lakecomb/internal/table"
	"lakecomb/internal/work"
)

// loaded is the live rows of a group, in the order of its files.
type loaded struct {
	*column.Batch
	// fingerprint is taken as the rows are decoded, so that it also vouches for the joining.
	fingerprint column.Fingerprint
	// storedSize and footprint estimate the rows' bytes in the input files and in memory.
	storedSize float64
	footprint  int64
}

func (s *Source) load(ctx context.Context, files []table.DataFile, hash bool, report func(float64)) (*loaded, error) {
	input := new(loaded)
	var mu sync.Mutex
	batches := make([][]*column.Batch, len(files))
	err := s.scan(ctx, files, s.fileSchema, report, func(p piece) {
		var f column.Fingerprint
		if hash {
			f = column.FingerprintOf(p.Batch)
		}
		mu.Lock()
		defer mu.Unlock()
		if batches[p.file] == nil {
			batches[p.file] = make([]*column.Batch, p.reader.RowGroups())
		}
		batches[p.file][p.group] = p.Batch
		input.fingerprint.Add(f)
		input.footprint += p.reader.Footprint(p.group)
		input.storedSize += float64(files[p.file].Size) * float64(p.Rows) / float64(max(1, p.reader.Rows()))
	})
	if err != nil {
		return nil, err
	}
	input.Batch, err = join(ctx, s.Pool, s.Snapshot.Schema, slices.Concat(batches...))
	return input, err
}

// join makes one batch of many. It empties them a leaf at a time, so the rows are never held twice.
func join(ctx context.Context, pool *work.Pool, schema table.Schema, batches []*column.Batch) (*column.Batch, error) {
	leaves := column.Leaves(schema)
	joined := &column.Batch{Vectors: make([]*column.Vector, len(leaves))}
	for _, batch := range batches {
		joined.Rows += batch.Rows
	}
	return joined, pool.Each(ctx, len(leaves), func(leaf int) (err error) {
		parts := make([]*column.Vector, len(batches))
		for i, batch := range batches {
			parts[i], batch.Vectors[leaf] = batch.Vectors[leaf], nil
		}
		joined.Vectors[leaf], err = column.Concat(leaves[leaf], parts)
		return err
	})
}
