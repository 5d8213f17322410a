package rewrite

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync"

	"lakecomb/internal/column"
	"lakecomb/internal/datafile"
	"lakecomb/internal/storage"
	"lakecomb/internal/table"
	"lakecomb/internal/work"
)

// newFile is a data file that is being written, with what the table's format adds to its rows.
type newFile struct {
	datafile.Writer
	draft table.Draft
	out   storage.Writer

	mu        sync.Mutex
	keys      table.KeyIndex // nil if the format keeps none
	keyColumn int
}

func (o *Output) create(ctx context.Context, store storage.Store, slot table.Slot, rows table.RowCount,
	start func(io.Writer) (datafile.Writer, error),
) (*newFile, error) {
	draft, err := o.Drafter.NewFile(ctx, slot)
	if err != nil {
		return nil, err
	}
	out, err := store.Create(ctx, draft.Path)
	if err != nil {
		return nil, err
	}
	w, err := start(out)
	if err != nil {
		out.Abort()
		return nil, err
	}
	f := o.wrap(w, rows)
	f.draft, f.out = draft, out
	return f, nil
}

func (o *Output) wrap(w datafile.Writer, rows table.RowCount) *newFile {
	f := &newFile{Writer: w, keyColumn: o.settings.KeyColumn}
	if o.settings.NewKeyIndex != nil {
		f.keys = o.settings.NewKeyIndex(rows)
	}
	return f
}

func (f *newFile) stampOf(column int) *table.Stamp {
	for i := range f.draft.Stamps {
		if f.draft.Stamps[i].Column == column {
			return &f.draft.Stamps[i]
		}
	}
	return nil
}

// stamped returns a stamp's values for some rows of a batch, of which the first has that place in its file.
func stamped(leaf column.Leaf, stamp *table.Stamp, batch *column.Batch, rows []uint32, first int64) (*column.Vector, error) {
	if stamp.Make == nil {
		return column.Constant(leaf, table.Value{Bytes: []byte(stamp.Text)}, len(rows)), nil
	}
	v := &column.Vector{Leaf: leaf}
	words := make([]int64, len(rows))
	var text []byte
	var at int
	cell := func(c int) table.Value { return batch.Column(c).Value(int(rows[at])) }
	for at = range rows {
		var err error
		if text, err = stamp.Make(text[:0], first+int64(at), cell); err != nil {
			return nil, err
		}
		words[at] = v.Heap.Add(text)
	}
	v.SetValues(words, len(words))
	return v, nil
}

// complete returns some rows of a batch with their stamps, and hands their keys to the index. The first has that place in the file.
func (f *newFile) complete(ctx context.Context, pool *work.Pool, batch *column.Batch, rows []uint32, first int64,
) (column.Selection, error) {
	selection := column.Selection{Vectors: slices.Clone(batch.Vectors), Rows: slices.Repeat([][]uint32{rows}, len(batch.Vectors))}
	if len(f.draft.Stamps) == 0 && f.keys == nil {
		return selection, nil
	}
	return selection, pool.Each(ctx, len(batch.Vectors), func(leaf int) (err error) {
		v := batch.Vectors[leaf]
		if stamp := f.stampOf(v.Column); stamp != nil {
			if selection.Vectors[leaf], err = stamped(v.Leaf, stamp, batch, rows, first); err != nil {
				return err
			}
			selection.Rows[leaf] = column.Sequence(len(rows))
		}
		return f.index(selection.Vectors[leaf], selection.Rows[leaf])
	})
}

func (f *newFile) indexes(leaf column.Leaf) bool { return f.keys != nil && leaf.Column == f.keyColumn }

// index hands some rows of a vector to the key index, if they are its keys.
func (f *newFile) index(v *column.Vector, rows []uint32) error {
	if !f.indexes(v.Leaf) {
		return nil
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := v.EachString(rows, f.keys.Add); err != nil {
		return fmt.Errorf("column %q: %w", v.Path[0].Name, err)
	}
	return nil
}

// seal writes the footer.
func (f *newFile) seal() (table.NewFile, error) {
	if f.keys != nil {
		f.AddEntries(f.keys.Entries())
	}
	return f.Finish()
}

func (f *newFile) finish() (table.NewFile, error) {
	file, err := f.seal()
	if err != nil {
		return file, err
	}
	file.Path = f.draft.Path
	return file, f.out.Finish()
}
