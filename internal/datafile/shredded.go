package datafile

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"lakecomb/internal/column"
	"lakecomb/internal/datafile/rowrange"
	"lakecomb/internal/datafile/variant"
	"lakecomb/internal/table"
	"lakecomb/internal/work"
)

// shreddedFile reads the shredded variants of a file as plain ones.
type shreddedFile struct {
	// File has the leaves of stored that the wanted ones need. whole has all.
	File
	whole File
	name  string
	// stored is wanted with a struct for each shredded variant.
	stored, wanted table.Schema
	// leaves are those of wanted that a batch has.
	leaves []column.Leaf
}

// withShredding replaces the variants that have a shredded type, which goes by their field IDs.
func withShredding(schema table.Schema, shredded map[int]table.Type) table.Schema {
	schema = slices.Clone(schema)
	for i, field := range schema {
		if t, found := shredded[field.ID]; found && field.Type.Kind == table.Variant {
			schema[i].Type = t
		} else if field.Type.Kind != table.Variant {
			schema[i].Type.Fields = withShredding(field.Type.Fields, shredded)
		}
	}
	return schema
}

func (f shreddedFile) Leaves() int { return len(f.leaves) }

// storedLeaves returns the positions of all the stored leaves of the columns that some leaves are in.
func (f shreddedFile) storedLeaves(leaves ...column.Leaf) (positions []int) {
	for i, stored := range column.Leaves(f.stored) {
		if slices.ContainsFunc(leaves, func(leaf column.Leaf) bool { return leaf.Column == stored.Column }) {
			positions = append(positions, i)
		}
	}
	return positions
}

func (f shreddedFile) Only(positions []int) File {
	leaves := make([]column.Leaf, len(positions))
	for i, position := range positions {
		leaves[i] = f.leaves[position]
	}
	f.File, f.leaves = f.whole.Only(f.storedLeaves(leaves...)), leaves
	return f
}

func (f shreddedFile) Preloaded(group int) (_ File, err error) {
	f.File, err = f.File.Preloaded(group)
	return f, err
}

// rebuiltRatio is about how much more memory rows take while they are in both forms.
const rebuiltRatio = 3

func (f shreddedFile) RowRanges(group int, limit, rowBytes int64) ([]rowrange.Range, error) {
	ranges, err := f.File.RowRanges(group, limit/rebuiltRatio, rowBytes)
	for i := range ranges {
		ranges[i].Footprint *= rebuiltRatio
	}
	return ranges, err
}

func (f shreddedFile) BulkOf(leaf int, from int64) (largest rowrange.Bulk, _ error) {
	for _, stored := range f.storedLeaves(f.leaves[leaf]) {
		bulk, err := f.whole.BulkOf(stored, from)
		if err != nil {
			return bulk, err
		}
		largest = rowrange.Bulk{
			Chunk: max(largest.Chunk, bulk.Chunk),
			Page:  max(largest.Page, bulk.Page),
			Value: max(largest.Value, bulk.Value),
		}
	}
	return largest, nil
}

func (f shreddedFile) Read(ctx context.Context, pool *work.Pool, rows rowrange.Range) (*column.Batch, error) {
	stored, err := f.File.Read(ctx, pool, rows)
	if err != nil {
		return nil, err
	}
	columns := make([][]*column.Vector, len(f.wanted))
	err = pool.Each(ctx, len(columns), func(c int) (err error) {
		columns[c] = stored.Leaves(c)
		if len(columns[c]) > 0 && !reflect.DeepEqual(f.stored[c], f.wanted[c]) {
			columns[c], err = f.unshredColumn(c, columns[c])
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	batch := &column.Batch{Rows: stored.Rows}
	for _, leaf := range f.leaves {
		i := slices.IndexFunc(columns[leaf.Column], func(v *column.Vector) bool { return v.Name() == leaf.Name() })
		batch.Vectors = append(batch.Vectors, columns[leaf.Column][i])
	}
	return batch, nil
}

func (f shreddedFile) unshredColumn(c int, vectors []*column.Vector) ([]*column.Vector, error) {
	reader := column.NewCellReader(vectors)
	writer := column.NewCellWriter(f.wanted[c], c)
	for row := range vectors[0].Rows() {
		cell, err := unshred(f.stored[c].Type, f.wanted[c].Type, reader.At(row))
		if err == nil {
			err = writer.Append(cell)
		}
		if err != nil {
			return nil, fmt.Errorf("%s: column %q: %w", f.name, f.wanted[c].Name, err)
		}
	}
	return writer.Finish(), nil
}

// unshred goes down a cell to its variants.
func unshred(stored, wanted table.Type, cell column.Cell) (_ column.Cell, err error) {
	if wanted.Kind == table.Variant && stored.Kind != table.Variant {
		return variant.Unshred(stored, cell)
	}
	for i := 0; i < len(cell.Items) && err == nil; i++ {
		switch wanted.Kind {
		case table.List:
			cell.Items[i], err = unshred(stored.Fields[0].Type, wanted.Fields[0].Type, cell.Items[i])
		case table.Map:
			entry := cell.Items[i].Items
			entry[1], err = unshred(stored.Fields[1].Type, wanted.Fields[1].Type, entry[1])
		default:
			cell.Items[i], err = unshred(stored.Fields[i].Type, wanted.Fields[i].Type, cell.Items[i])
		}
	}
	return cell, err
}
