package column

import (
	"encoding/binary"
	"fmt"
	"slices"

	"lakecomb/internal/table"
)

// Cell is one value of any type, for the work that cannot be done a leaf at a time.
type Cell struct {
	table.Value
	// Items are a struct's fields, a list's elements, or a map's entries, each of which has a key and a value.
	Items []Cell
}

// NullCell is the absent value.
func NullCell() Cell { return Cell{Value: table.Null()} }

// Identity returns a text that two cells of a type share only if they hold the same. The order of a map's
// entries does not count, and floats count by their bits.
func (c Cell) Identity(t table.Type) string { return string(c.appendIdentity(nil, t)) }

func (c Cell) appendIdentity(dst []byte, t table.Type) []byte {
	if c.Null {
		return append(dst, 0)
	}
	dst = binary.AppendVarint(append(dst, 1), c.Int+int64(len(c.Bytes)+len(c.Items)))
	switch t.Kind {
	case table.List:
		for _, item := range c.Items {
			dst = item.appendIdentity(dst, t.Fields[0].Type)
		}
	case table.Map:
		var entries []string
		for _, entry := range c.Items {
			entries = append(entries, entry.Identity(table.Type{Kind: table.Struct, Fields: t.Fields}))
		}
		slices.Sort(entries)
		for _, entry := range entries {
			dst = append(dst, entry...)
		}
	default:
		for i, item := range c.Items {
			dst = item.appendIdentity(dst, t.Fields[i].Type)
		}
	}
	return append(dst, c.Bytes...)
}

// shape is a field with its place among the leaves of its column.
type shape struct {
	table.Field
	// first and end are its leaves.
	first, end int
	// def is the definition level from which it is not null. rep is the repetition level of a list's or a map's later items.
	def, rep uint8
	children []shape
}

func shapeOf(field table.Field, first int, def, rep uint8) shape {
	if !field.Required {
		def++
	}
	s := shape{Field: field, first: first, end: first, def: def, rep: rep}
	if s.repeats() {
		def++
		s.rep++
	}
	if field.Type.Scalar() {
		s.end++
	}
	for _, inner := range field.Type.Fields {
		child := shapeOf(inner, s.end, def, s.rep)
		s.children = append(s.children, child)
		s.end = child.end
	}
	return s
}

func (s *shape) repeats() bool { return s.Type.Kind == table.List || s.Type.Kind == table.Map }

// CellReader puts the cells of one column together from its leaves. It serves one thread.
type CellReader struct {
	root    shape
	vectors []*Vector
	// slots has the next slot of each leaf.
	slots []int
}

// NewCellReader takes the vectors of one column.
func NewCellReader(vectors []*Vector) *CellReader {
	return &CellReader{root: shapeOf(vectors[0].Path[0], 0, 0, 0), vectors: vectors, slots: make([]int, len(vectors))}
}

// At returns a row's cell. It shares the vectors' strings.
func (r *CellReader) At(row int) Cell {
	if r.root.children == nil {
		return Cell{Value: r.vectors[0].Value(row)}
	}
	for i, v := range r.vectors {
		r.slots[i] = v.firstSlot(row)
	}
	return r.read(&r.root)
}

func (v *Vector) firstSlot(row int) int {
	if v.MaxRep > 0 {
		return int(v.Starts[row])
	}
	return row
}

// ColumnIsNull reports whether a row is null in the whole column that the vector is a leaf of.
func (v *Vector) ColumnIsNull(row int) bool {
	return v.Def != nil && !v.Path[0].Required && v.Def[v.firstSlot(row)] == 0
}

func (r *CellReader) read(s *shape) Cell {
	v := r.vectors[s.first]
	def := v.MaxDef
	if v.Def != nil {
		def = v.Def[r.slots[s.first]]
	}
	if def < s.def || s.repeats() && def == s.def { // null or empty: one slot in each leaf
		for leaf := s.first; leaf < s.end; leaf++ {
			r.slots[leaf]++
		}
		return Cell{Value: table.Value{Null: def < s.def}}
	}
	if s.children == nil {
		r.slots[s.first]++
		return Cell{Value: v.Value(r.slots[s.first] - 1)}
	}
	if !s.repeats() {
		return r.readFields(s)
	}
	var cell Cell
	for more := true; more; {
		if s.Type.Kind == table.List {
			cell.Items = append(cell.Items, r.read(&s.children[0]))
		} else {
			cell.Items = append(cell.Items, r.readFields(s))
		}
		next := r.slots[s.first]
		more = next < len(v.Rep) && v.Rep[next] == s.rep
	}
	return cell
}

func (r *CellReader) readFields(s *shape) Cell {
	items := make([]Cell, len(s.children))
	for i := range items {
		items[i] = r.read(&s.children[i])
	}
	return Cell{Items: items}
}

// CellWriter makes the vectors of one column from cells.
type CellWriter struct {
	root   shape
	leaves []growingLeaf
	rows   int
}

type growingLeaf struct {
	*Vector
	def, rep []uint8
	words    []int64
	inBytes  bool
	// codes has the places in Dict of the strings so far, as long as those are few.
	codes map[string]int64
}

// maxCodes is the most distinct strings that a growing leaf keeps in a dictionary.
const maxCodes = 1024

// wordOf stores a string.
func (l *growingLeaf) wordOf(value []byte) int64 {
	if l.codes == nil {
		return l.Heap.Add(value)
	}
	if code, known := l.codes[string(value)]; known {
		return code
	}
	ref := l.Heap.Add(value)
	if len(l.Dict) == maxCodes || len(value) > longLength {
		lookUp(l.words, l.Dict)
		l.codes, l.Dict = nil, nil
		return ref
	}
	l.codes[string(value)] = int64(len(l.Dict))
	l.Dict = append(l.Dict, ref)
	return int64(len(l.Dict) - 1)
}

// Expect prepares a new writer for that many cells, of which many may have the same strings.
func (w *CellWriter) Expect(rows int) {
	for i := range w.leaves {
		leaf := &w.leaves[i]
		leaf.words = make([]int64, 0, rows)
		leaf.def = make([]uint8, 0, rows)
		if leaf.inBytes {
			leaf.codes = map[string]int64{}
		}
	}
}

// NewCellWriters returns a writer for each column of a schema.
func NewCellWriters(schema table.Schema) []*CellWriter {
	writers := make([]*CellWriter, len(schema))
	for i, field := range schema {
		writers[i] = NewCellWriter(field, i)
	}
	return writers
}

// NewCellWriter starts the column at a position of its schema.
func NewCellWriter(field table.Field, position int) *CellWriter {
	w := &CellWriter{root: shapeOf(field, 0, 0, 0)}
	for _, leaf := range Leaves(table.Schema{field}) {
		leaf.Column = position
		w.leaves = append(w.leaves, growingLeaf{Vector: &Vector{Leaf: leaf}, inBytes: leaf.Type.InBytes()})
	}
	return w
}

// Rows returns the number of cells so far.
func (w *CellWriter) Rows() int { return w.rows }

// Append copies a cell. It fails on a null where the type allows none.
func (w *CellWriter) Append(cell Cell) error {
	w.rows++
	return w.write(&w.root, &cell, 0)
}

func (w *CellWriter) write(s *shape, cell *Cell, rep uint8) error {
	switch {
	case cell.Null && s.Required:
		return fmt.Errorf("column %q: a null is where the table allows none", w.root.Name)
	case cell.Null:
		w.writeAbsent(s, s.def-1, rep)
	case s.children == nil:
		leaf := &w.leaves[s.first]
		word := cell.Int
		if leaf.inBytes {
			word = leaf.wordOf(cell.Bytes)
		}
		leaf.words = append(leaf.words, word)
		leaf.addSlot(s.def, rep)
	case !s.repeats():
		return w.writeFields(s, cell, rep)
	case len(cell.Items) == 0:
		w.writeAbsent(s, s.def, rep)
	default:
		return w.writeItems(s, cell, rep)
	}
	return nil
}

func (w *CellWriter) writeItems(s *shape, cell *Cell, rep uint8) (err error) {
	for i := 0; i < len(cell.Items) && err == nil; i++ {
		if s.Type.Kind == table.List {
			err = w.write(&s.children[0], &cell.Items[i], rep)
		} else {
			err = w.writeFields(s, &cell.Items[i], rep)
		}
		rep = s.rep
	}
	return err
}

func (w *CellWriter) writeFields(s *shape, cell *Cell, rep uint8) error {
	for i := range s.children {
		if err := w.write(&s.children[i], &cell.Items[i], rep); err != nil {
			return err
		}
	}
	return nil
}

func (w *CellWriter) writeAbsent(s *shape, def, rep uint8) {
	for leaf := s.first; leaf < s.end; leaf++ {
		w.leaves[leaf].addSlot(def, rep)
	}
}

func (l *growingLeaf) addSlot(def, rep uint8) {
	l.def = append(l.def, def)
	if l.MaxRep > 0 {
		l.rep = append(l.rep, rep)
	}
}

// Finish returns a vector for each leaf. The writer must not be used afterwards.
func (w *CellWriter) Finish() (vectors []*Vector) {
	for _, leaf := range w.leaves {
		present := len(leaf.words)
		leaf.SetLevels(leaf.def, leaf.rep)
		leaf.SetValues(append(leaf.words, make([]int64, len(leaf.def)-present)...), present)
		vectors = append(vectors, leaf.Vector)
	}
	return vectors
}

// FinishBatch returns the rows of a schema's writers.
func FinishBatch(writers []*CellWriter) *Batch {
	batch := &Batch{Rows: writers[0].rows}
	for _, w := range writers {
		batch.Vectors = append(batch.Vectors, w.Finish()...)
	}
	return batch
}
