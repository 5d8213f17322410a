package paimon

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"lakecomb/internal/column"
	"lakecomb/internal/format/paimon/fileindex"
	"lakecomb/internal/table"
)

// probe is a row of a new file with its value, which the file's index must find.
type probe struct {
	row   int64
	value table.Value
}

// probesPerIndex rows are taken at even steps through a file, and then its last.
const probesPerIndex = 32

// appendProbes takes rows from a batch that begins at a position of its file. It reads them as cells, which no builder does.
func (x columnIndex) appendProbes(probes []probe, vectors []*column.Vector, position, fileRows int64) []probe {
	cells := column.NewCellReader(vectors)
	step := max(1, fileRows/probesPerIndex)
	end := position + int64(vectors[0].Rows())
	take := func(row int64) {
		cell := cells.At(int(row - position))
		if x.mapKey != nil {
			i := slices.IndexFunc(cell.Items, func(entry column.Cell) bool { return string(entry.Items[0].Bytes) == *x.mapKey })
			if i < 0 {
				cell = column.NullCell()
			} else {
				cell = cell.Items[i].Items[1]
			}
		}
		cell.Bytes = bytes.Clone(cell.Bytes)
		probes = append(probes, probe{row, cell.Value})
	}
	for row := (position + step - 1) / step * step; row < end; row += step {
		take(row)
	}
	if end == fileRows {
		take(end - 1)
	}
	return probes
}

// verify reads stored indexes back, and looks each probe up as a query would.
func (x *indexer) verify(ctx context.Context, stored storedIndexes, probes [][]probe) error {
	container, err := stored.read(ctx, x.store)
	if err != nil {
		return err
	}
	return x.pool.Each(ctx, len(probes), func(i int) error { return x.config.indexes[i].check(container, probes[i]) })
}

func (x columnIndex) check(container []byte, probes []probe) error {
	found, err := fileindex.Find(container, x.Name)
	i := slices.IndexFunc(found, func(index fileindex.Index) bool { return index.Kind == x.Kind })
	if err != nil || i < 0 {
		return err
	}
	for _, p := range probes {
		rows, err := found[i].Select(x.Type, table.Test{Value: p.value, Null: p.value.Null, Equal: !p.value.Null})
		if err != nil {
			return err
		}
		if rows != nil && !rows.Contains(uint32(p.row)) {
			return fmt.Errorf("the %s index of %q does not find row %d", x.Kind, x.Name, p.row)
		}
	}
	return nil
}
