package logmerge

import (
	"bytes"
	"context"
	"encoding/binary"

	"lakecomb/internal/column"
	"lakecomb/internal/datafile"
	"lakecomb/internal/spill"
	"lakecomb/internal/table"
	"lakecomb/internal/work"
)

// block is some records in a temporary file, as sections that each follow their length:
//
//	effects | positions | a section for each leaf, which is empty if the records lack it
type block struct {
	at        spill.Extent
	rows      int
	footprint int64
}

func appendSection(dst, section []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(section))), section...)
}

// writeBlocks writes a block for each list of rows that is not empty.
func writeBlocks(
	ctx context.Context,
	pool *work.Pool,
	file *spill.File,
	from *datafile.Records,
	rows [][]uint32,
) ([]block, error) {
	// sections and footprints are by leaf, and then by list.
	sections := make([][][]byte, len(from.Vectors))
	footprints := make([][]int64, len(from.Vectors))
	err := pool.Each(ctx, len(from.Vectors), func(leaf int) error {
		sections[leaf] = make([][]byte, len(rows))
		footprints[leaf] = make([]int64, len(rows))
		if from.Vectors[leaf] == nil {
			return nil
		}
		var marshaler column.Marshaler
		var room []byte
		marshaler.Start(from.Vectors[leaf])
		for i := range rows {
			room, footprints[leaf][i] = marshaler.Append(room[:0], rows[i])
			sections[leaf][i] = bytes.Clone(room)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	blocks := make([]block, len(rows))
	return blocks, pool.Each(ctx, len(rows), func(i int) (err error) {
		b := &blocks[i]
		b.rows = len(rows[i])
		if b.rows == 0 {
			return nil
		}
		size := 8 * b.rows
		for leaf := range sections {
			size += binary.MaxVarintLen32 + len(sections[leaf][i])
		}
		data := appendAnnotations(make([]byte, 0, size), from, rows[i])
		for leaf := range sections {
			data = appendSection(data, sections[leaf][i])
			b.footprint += footprints[leaf][i] + column.VectorBytes
			sections[leaf][i] = nil
		}
		b.at, err = file.Append(spill.AppendBlock(nil, data, true))
		return err
	})
}

// appendAnnotations appends the sections of the effects and the positions.
func appendAnnotations(dst []byte, from *datafile.Records, rows []uint32) []byte {
	var effects, positions []byte
	for _, row := range rows {
		if from.Effects != nil {
			effects = append(effects, byte(from.Effects[row]))
		}
		if from.Positions != nil {
			positions = binary.LittleEndian.AppendUint32(positions, from.Positions[row])
		}
	}
	return appendSection(appendSection(dst, effects), positions)
}

func (b block) read(file *spill.File, leaves []column.Leaf) (*datafile.Records, error) {
	data, err := file.Block(nil, b.at, new([]byte))
	if err != nil {
		return nil, err
	}
	next := func() (section []byte) {
		length, n := binary.Uvarint(data)
		section, data = data[n:n+int(length)], data[n+int(length):]
		return section
	}
	records := &datafile.Records{Rows: b.rows, Footprint: b.footprint, Vectors: make([]*column.Vector, len(leaves))}
	for _, effect := range next() {
		records.Effects = append(records.Effects, table.Effect(effect))
	}
	for positions := next(); len(positions) > 0; positions = positions[4:] {
		records.Positions = append(records.Positions, binary.LittleEndian.Uint32(positions))
	}
	for i, leaf := range leaves {
		section := next()
		if len(section) == 0 {
			continue
		}
		if leaf.Type.InBytes() { // the vector keeps its bytes, and should not keep the rest of the block
			section = bytes.Clone(section)
		}
		if records.Vectors[i], err = column.Unmarshal(leaf, section); err != nil {
			return nil, err
		}
	}
	return records, nil
}
