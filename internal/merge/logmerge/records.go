package logmerge

import (
	"context"

	"lakecomb/internal/column"
	"lakecomb/internal/datafile"
	"lakecomb/internal/table"
)

// heldRecords are all the records of some logs, numbered in their order. They came in pieces, and a leaf's
// vector has only the records of those pieces that have the leaf.
type heldRecords struct {
	vectors   []*column.Vector
	effects   []table.Effect
	positions []uint32
	footprint int64
	// pieceOf is by record. missing is by leaf and piece: how many earlier records the leaf's vector lacks, or absent.
	pieceOf []uint32
	missing [][]uint32
}

const absent = ^uint32(0)

func (m *Merger) load(ctx context.Context, logs Stream) (*heldRecords, error) {
	held := &heldRecords{vectors: make([]*column.Vector, len(m.Leaves)), missing: make([][]uint32, len(m.Leaves))}
	var pieces []*datafile.Records
	err := logs(ctx, func(piece *datafile.Records) error {
		for range piece.Rows {
			held.pieceOf = append(held.pieceOf, uint32(len(pieces)))
		}
		held.effects = append(held.effects, piece.Effects...)
		held.positions = append(held.positions, piece.Positions...)
		held.footprint += piece.Footprint
		pieces = append(pieces, piece)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return held, m.Pool.Each(ctx, len(m.Leaves), func(leaf int) (err error) {
		var parts []*column.Vector
		var lacking uint32
		for _, piece := range pieces {
			if piece.Vectors[leaf] == nil {
				held.missing[leaf] = append(held.missing[leaf], absent)
				lacking += uint32(piece.Rows)
				continue
			}
			held.missing[leaf] = append(held.missing[leaf], lacking)
			parts = append(parts, piece.Vectors[leaf])
			piece.Vectors[leaf] = nil
		}
		held.vectors[leaf], err = column.Concat(m.Leaves[leaf], parts)
		return err
	})
}

// rowOf returns where a leaf's vector has a record, if it does.
func (h *heldRecords) rowOf(leaf int, record uint32) (uint32, bool) {
	missing := h.missing[leaf][h.pieceOf[record]]
	return record - missing, missing != absent
}

// value is null if the record lacks the leaf.
func (h *heldRecords) value(leaf int, record uint32) table.Value {
	row, has := h.rowOf(leaf, record)
	if !has {
		return table.Null()
	}
	return h.vectors[leaf].Value(int(row))
}
