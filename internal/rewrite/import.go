package rewrite

import (
	"context"
	"encoding/binary"
	"slices"

	"lakecomb/internal/column"
	"lakecomb/internal/parquet"
	"lakecomb/internal/storage"
	"lakecomb/internal/table"
)

// Importer copies Parquet files into a new table, whose schema and partition columns are those of
// the Source's snapshot.
type Importer struct {
	Source
	Output
	// SlotFor returns the slot for rows with these values in the partition columns.
	SlotFor func(partition []table.Value) (table.Slot, error)
}

// part is the new file of one partition.
type part struct {
	*newFile
	slot table.Slot
}

// Run writes one data file for each partition that a source file has rows of. Its columns are matched
// with the table's by name. After an error, the caller removes what was written.
func (im *Importer) Run(ctx context.Context, store storage.Store, name string) (table.Change, error) {
	file, err := parquet.Open(ctx, store, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	reader, err := file.Bind(im.Snapshot.Schema, im.Snapshot.Schema, nil)
	if err != nil {
		return nil, err
	}
	return im.copy(ctx, store, reader)
}

func (im *Importer) copy(ctx context.Context, from storage.Store, reader *parquet.Reader) (table.Change, error) {
	parts := map[string]*part{}
	var order []*part
	defer func() {
		for _, p := range order {
			p.out.Abort()
		}
	}()
	var fingerprint column.Fingerprint
	for next := 0; next < reader.RowGroups(); {
		input, end, err := im.loadFrom(ctx, from, reader, next)
		if err != nil {
			return nil, err
		}
		next = end
		fingerprint.Add(input.fingerprint)
		for _, split := range im.byPartition(input.Batch) {
			p := parts[split.key]
			if p == nil {
				if p, err = im.start(ctx, split.values); err != nil {
					return nil, err
				}
				parts[split.key], order = p, append(order, p)
			}
			groups := slices.Collect(slices.Chunk(split.rows, im.groupRows(input)))
			if err := im.writeGroups(ctx, im.Pool, p.newFile, input, groups, func(int) {}); err != nil {
				return nil, err
			}
		}
	}

	var change table.Change
	var written []table.NewFile
	var stamped []int
	for _, p := range order {
		for _, stamp := range p.draft.Stamps {
			stamped = append(stamped, stamp.Column)
		}
		file, err := p.finish()
		if err != nil {
			return nil, err
		}
		change, written = append(change, table.Replacement{Slot: p.slot, Added: []table.NewFile{file}}), append(written, file)
	}
	return change, im.verify(ctx, written, slices.Compact(slices.Sorted(slices.Values(stamped))), fingerprint, func(float64) {})
}

func (im *Importer) start(ctx context.Context, partition []table.Value) (*part, error) {
	slot, err := im.SlotFor(partition)
	if err != nil {
		return nil, err
	}
	file, err := im.create(ctx, im.Store, slot, 0, im.encoder.NewWriter)
	return &part{file, slot}, err
}

// loadFrom decodes row groups from first on, until they fill one of the largest that is written.
// It returns the first row group that it left.
func (im *Importer) loadFrom(ctx context.Context, from storage.Store, reader *parquet.Reader, first int) (*loaded, int, error) {
	input := new(loaded)
	var batches []*column.Batch
	group := first
	for ; group < reader.RowGroups() && input.footprint < maxGroupFootprint; group++ {
		var err error
		if reader, err = preloaded(from, reader, group); err != nil {
			return nil, 0, err
		}
		batch, err := readWindow(ctx, im.Pool, reader, reader.Whole(group), nil)
		if err != nil {
			return nil, 0, err
		}
		batches = append(batches, batch)
		input.fingerprint.Add(column.FingerprintOf(batch))
		input.footprint += reader.Whole(group).Footprint
		input.storedSize += float64(reader.BytesIn(group))
	}
	var err error
	input.Batch, err = join(ctx, im.Pool, column.Leaves(im.Snapshot.Schema), batches)
	return input, group, err
}

type partitionRows struct {
	key    string
	values []table.Value
	rows   []uint32
}

// byPartition splits a batch's rows, in the order in which the partitions first appear.
func (im *Importer) byPartition(batch *column.Batch) []*partitionRows {
	var vectors []*column.Vector
	for _, c := range im.Snapshot.PartitionColumns {
		vectors = append(vectors, batch.Column(c))
	}
	var splits []*partitionRows
	known := map[string]*partitionRows{}
	var key []byte
	for row := range batch.Rows {
		key = key[:0]
		for _, v := range vectors {
			if value := v.Value(row); value.Null {
				key = append(key, 0)
			} else {
				key = binary.AppendVarint(binary.AppendUvarint(key, uint64(len(value.Bytes))+1), value.Int)
				key = append(key, value.Bytes...)
			}
		}
		split := known[string(key)]
		if split == nil {
			split = &partitionRows{key: string(key)}
			for _, v := range vectors {
				value := v.Value(row)
				value.Bytes = slices.Clone(value.Bytes)
				split.values = append(split.values, value)
			}
			known[split.key], splits = split, append(splits, split)
		}
		split.rows = append(split.rows, uint32(row))
	}
	return splits
}
