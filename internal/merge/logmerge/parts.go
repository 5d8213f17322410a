package logmerge

import (
	"context"
	"math/bits"

	"lakecomb/internal/column"
	"lakecomb/internal/datafile"
	"lakecomb/internal/spill"
)

const (
	// maxParts keeps the blocks of a temporary file large. A part that is still too large is split again.
	maxParts = 128
	// maxDepth ends the splitting where one key's records alone are too many. It allows two million parts.
	maxDepth = 3
	// partFill is how much of the memory a part is meant to take.
	partFill = 0.8
)

// mergeInParts splits the logs and the data file by the hashes of their keys, into parts whose logs fit in memory.
func (m *Merger) mergeInParts(ctx context.Context, logs, base Stream, need int64, depth int) error {
	file := &spill.File{Dir: m.TempDir}
	defer file.Close()
	parts := min(maxParts, 1+int(float64(need)/(partFill*float64(m.Memory))))
	ofLogs, err := m.split(ctx, file, logs, parts, depth)
	if err != nil {
		return err
	}
	ofBase, err := m.split(ctx, file, base, parts, depth)
	if err != nil {
		return err
	}
	for part := range parts {
		var need int64
		for _, b := range ofLogs[part] {
			need += b.footprint + recordBytes*int64(b.rows)
		}
		if err := m.merge(ctx, m.eachBlock(file, ofLogs[part]), m.joined(file, ofBase[part]), need, depth+1); err != nil {
			return err
		}
	}
	return nil
}

// split returns the blocks of each part, in their order.
func (m *Merger) split(ctx context.Context, file *spill.File, from Stream, parts, depth int) ([][]block, error) {
	blocks := make([][]block, parts)
	err := from(ctx, func(records *datafile.Records) error {
		rows := make([][]uint32, parts)
		err := eachIdentity(records.Vectors[m.Shape.Key], nil, func(row uint32, id identity) error {
			part, _ := bits.Mul64(bits.RotateLeft64(id.key.Short(), 20*depth), uint64(parts))
			rows[part] = append(rows[part], row)
			return nil
		})
		if err != nil {
			return err
		}
		stored, err := writeBlocks(ctx, m.Pool, file, records, rows)
		for part, b := range stored {
			if b.rows > 0 {
				blocks[part] = append(blocks[part], b)
			}
		}
		return err
	})
	return blocks, err
}

// readBlocks reads some blocks on all threads.
func (m *Merger) readBlocks(ctx context.Context, file *spill.File, blocks []block) ([]*datafile.Records, error) {
	read := make([]*datafile.Records, len(blocks))
	return read, m.Pool.Each(ctx, len(blocks), func(i int) (err error) {
		read[i], err = blocks[i].read(file, m.Leaves)
		return err
	})
}

// eachBatch goes through blocks, as many at a time as make a batch.
func (m *Merger) eachBatch(ctx context.Context, file *spill.File, blocks []block, visit func([]*datafile.Records) error) error {
	for len(blocks) > 0 {
		n := 1
		for size := blocks[0].footprint; n < len(blocks) && size+blocks[n].footprint <= m.BatchBytes; n++ {
			size += blocks[n].footprint
		}
		read, err := m.readBlocks(ctx, file, blocks[:n])
		if err != nil {
			return err
		}
		if err := visit(read); err != nil {
			return err
		}
		blocks = blocks[n:]
	}
	return nil
}

// eachBlock is the stream of a part's logs, whose blocks may differ in their columns.
func (m *Merger) eachBlock(file *spill.File, blocks []block) Stream {
	return func(ctx context.Context, visit func(*datafile.Records) error) error {
		return m.eachBatch(ctx, file, blocks, func(read []*datafile.Records) error {
			for _, records := range read {
				if err := visit(records); err != nil {
					return err
				}
			}
			return nil
		})
	}
}

// joined is the stream of a part's rows, in batches that are worth a row group.
func (m *Merger) joined(file *spill.File, blocks []block) Stream {
	return func(ctx context.Context, visit func(*datafile.Records) error) error {
		return m.eachBatch(ctx, file, blocks, func(read []*datafile.Records) error {
			all := &datafile.Records{Vectors: make([]*column.Vector, len(m.Leaves))}
			for _, records := range read {
				all.Rows += records.Rows
				all.Footprint += records.Footprint
				all.Positions = append(all.Positions, records.Positions...)
			}
			err := m.Pool.Each(ctx, len(m.Leaves), func(leaf int) (err error) {
				parts := make([]*column.Vector, len(read))
				for i, records := range read {
					parts[i], records.Vectors[leaf] = records.Vectors[leaf], nil
				}
				all.Vectors[leaf], err = column.Concat(m.Leaves[leaf], parts)
				return err
			})
			if err != nil {
				return err
			}
			return visit(all)
		})
	}
}
