// Package column holds rows in memory as typed vectors, one for each leaf of the schema, and
// gathers, joins and hashes them. It must not know any file or table format.
package column

import (
	"bytes"
	"slices"
	"strings"

	"lakecomb/internal/simd"
	"lakecomb/internal/table"
)

// Leaf is a scalar at the end of a path through a schema.
type Leaf struct {
	// Column is the position of the top-level column.
	Column int
	// Path runs from that column down to the scalar.
	Path []table.Field
	Type table.Type
	// MaxDef is the definition level of a value that is present: one for each optional field on
	// the path, and one for each list or map. MaxRep counts the lists and maps alone.
	MaxDef, MaxRep uint8
}

// Name returns the names along the path, with dots between them.
func (l Leaf) Name() string { return strings.Join(table.Schema(l.Path).Names(), ".") }

// ID returns that of the leaf's own field.
func (l Leaf) ID() int { return l.Path[len(l.Path)-1].ID }

// InStruct reports whether the leaf lies in a struct, and in nothing but structs.
func (l Leaf) InStruct() bool {
	above := l.Path[:len(l.Path)-1]
	return len(above) > 0 && !slices.ContainsFunc(above, func(f table.Field) bool { return f.Type.Kind != table.Struct })
}

// Leaves returns a schema's leaves, depth first.
func Leaves(schema table.Schema) []Leaf {
	var leaves []Leaf
	var descend func(leaf Leaf, field table.Field)
	descend = func(leaf Leaf, field table.Field) {
		leaf.Path = append(slices.Clip(leaf.Path), field)
		leaf.Type = field.Type
		if !field.Required {
			leaf.MaxDef++
		}
		if field.Type.Kind == table.List || field.Type.Kind == table.Map {
			leaf.MaxDef++
			leaf.MaxRep++
		}
		if field.Type.Scalar() {
			leaves = append(leaves, leaf)
		}
		for _, child := range field.Type.Fields {
			descend(leaf, child)
		}
	}
	for i, field := range schema {
		descend(Leaf{Column: i}, field)
	}
	return leaves
}

// Vector holds one leaf of some rows. It has a slot for each value and for each null or empty
// list on the way to one, so a leaf outside any list has exactly one slot a row.
type Vector struct {
	Leaf
	// Def holds each slot's definition level. It is nil if every slot has a value.
	Def []uint8
	// Rep holds each slot's repetition level, and Starts each row's first slot and then the number
	// of slots. Both are nil outside lists.
	Rep    []uint8
	Starts []uint32
	// Words has a word for each slot, which means nothing if the slot has no value. It is the value
	// itself if the type fits table.Value.Int; else an index into Dict, or without one a reference.
	Words Words
	// Dict holds references. After [Concat] its strings are distinct and in ascending order.
	Dict []int64
	Heap Heap
}

// Batch is some rows: a vector for each leaf of their schema.
type Batch struct {
	Rows    int
	Vectors []*Vector
}

// Column returns the vector of a scalar top-level column.
func (b *Batch) Column(column int) *Vector {
	return b.Vectors[slices.IndexFunc(b.Vectors, func(v *Vector) bool { return v.Column == column })]
}

// Leaves returns the vectors of some top-level columns, in that order.
func (b *Batch) Leaves(columns ...int) (vectors []*Vector) {
	for _, column := range columns {
		first, _ := slices.BinarySearchFunc(b.Vectors, column, func(v *Vector, column int) int { return v.Column - column })
		for i := first; i < len(b.Vectors) && b.Vectors[i].Column == column; i++ {
			vectors = append(vectors, b.Vectors[i])
		}
	}
	return vectors
}

// Take returns a batch of the given rows. It shares b's strings.
func (b *Batch) Take(rows []uint32) *Batch {
	taken := &Batch{Rows: len(rows)}
	for _, v := range b.Vectors {
		taken.Vectors = append(taken.Vectors, v.Take(rows))
	}
	return taken
}

// ValuesAt returns what one row holds in some scalar vectors, with memory of its own.
func ValuesAt(vectors []*Vector, row int) []table.Value {
	values := make([]table.Value, len(vectors))
	for i, v := range vectors {
		values[i] = v.Value(row)
		values[i].Bytes = bytes.Clone(values[i].Bytes)
	}
	return values
}

// SetLevels gives the vector its levels. It keeps the slices that it needs.
func (v *Vector) SetLevels(def, rep []uint8) {
	v.Def = nil
	v.Rep = nil
	v.Starts = nil
	if bytes.Count(def, []byte{v.MaxDef}) < len(def) {
		v.Def = def
	}
	if v.MaxRep == 0 {
		return
	}
	v.Rep = rep
	v.Starts = rowStarts(rep)
}

// rowStarts has no branch on a level, since the lengths of lists cannot be predicted.
func rowStarts(rep []uint8) []uint32 {
	starts := make([]uint32, bytes.Count(rep, []byte{0})+1)
	row := 0
	for slot, level := range rep {
		starts[row] = uint32(slot)
		row += oneIf(level == 0)
	}
	starts[row] = uint32(len(rep))
	return starts
}

// oneIf compiles to no branch.
func oneIf(condition bool) int {
	if condition {
		return 1
	}
	return 0
}

// SetValues gives the vector its words, after its levels. The slice has a place for each slot, and
// the present values at its start. It is used as scratch space.
func (v *Vector) SetValues(words []int64, present int) {
	if present == 0 {
		v.Words = makeWords(len(words), 0, 0)
		return
	}
	// A slot without a value repeats a neighbour, which keeps the words narrow and the references valid.
	def, maxDef := v.Def, v.MaxDef
	for slot := len(def) - 1; slot >= 0; slot-- {
		words[slot] = words[present-oneIf(present > 0)]
		present -= oneIf(def[slot] == maxDef)
	}
	v.Words = NewWords(words)
}

// Rows returns the number of rows.
func (v *Vector) Rows() int {
	if v.MaxRep > 0 {
		return len(v.Starts) - 1
	}
	return v.Words.Len()
}

// IsNull reports whether a slot has no value.
func (v *Vector) IsNull(slot int) bool { return v.Def != nil && v.Def[slot] != v.MaxDef }

// AllNull reports whether no slot has a value.
func (v *Vector) AllNull() bool {
	return v.Words.Len() == 0 || v.Def != nil && bytes.IndexByte(v.Def, v.MaxDef) < 0
}

// Value returns what a slot holds. It is for single values, never for a loop over a table's rows.
func (v *Vector) Value(slot int) table.Value {
	if v.IsNull(slot) {
		return table.Null()
	}
	return v.ValueOf(v.Words.At(slot))
}

// ValueOf returns the value that a word stands for.
func (v *Vector) ValueOf(word int64) table.Value {
	if v.Type.InBytes() {
		return table.Value{Bytes: v.Bytes(word)}
	}
	return table.Value{Int: word}
}

// Bytes returns the string that a word stands for.
func (v *Vector) Bytes(word int64) []byte {
	if v.Dict != nil {
		word = v.Dict[word]
	}
	return v.Heap.Bytes(word)
}

// Len returns the length of the string that a word stands for.
func (v *Vector) Len(word int64) int {
	if v.Dict != nil {
		word = v.Dict[word]
	}
	return v.Heap.Len(word)
}

// Slots returns the slots of the given rows. Outside lists those are the rows themselves;
// inside, they are collected in *room.
func (v *Vector) Slots(rows []uint32, room *[]uint32) []uint32 {
	if v.MaxRep == 0 {
		return rows
	}
	if simd.Consecutive(rows) {
		first, end := v.Starts[rows[0]], v.Starts[rows[len(rows)-1]+1]
		*room = Resize(*room, int(end-first))
		countFrom(*room, first)
		return *room
	}
	slots := (*room)[:0]
	for _, row := range rows {
		for slot := v.Starts[row]; slot < v.Starts[row+1]; slot++ {
			slots = append(slots, slot)
		}
	}
	*room = slots
	return slots
}

// GatherLevels returns the levels at the given slots, in dst's memory. Nil levels stay nil.
func GatherLevels(dst, levels []uint8, slots []uint32) []uint8 {
	if levels == nil {
		return nil
	}
	dst = Resize(dst, len(slots))
	if simd.Consecutive(slots) {
		copy(dst, levels[slots[0]:])
		return dst
	}
	for i, slot := range slots {
		dst[i] = levels[slot]
	}
	return dst
}

// Take returns a vector of the given rows. It shares v's strings.
func (v *Vector) Take(rows []uint32) *Vector {
	slots := v.Slots(rows, new([]uint32))
	words := make([]int64, len(slots))
	v.Words.Gather(words, slots)
	taken := &Vector{Leaf: v.Leaf, Words: NewWords(words), Dict: v.Dict, Heap: v.Heap}
	taken.SetLevels(GatherLevels(nil, v.Def, slots), GatherLevels(nil, v.Rep, slots))
	return taken
}

// Slice returns the rows from one up to another, in v's memory.
func (v *Vector) Slice(from, to int) *Vector {
	if v.MaxRep > 0 {
		from, to = int(v.Starts[from]), int(v.Starts[to])
	}
	within := func(levels []uint8) []uint8 {
		if levels == nil {
			return nil
		}
		return levels[from:to]
	}
	sliced := &Vector{Leaf: v.Leaf, Words: v.Words.slice(from, to), Dict: v.Dict, Heap: v.Heap}
	sliced.SetLevels(within(v.Def), within(v.Rep))
	return sliced
}

// Sequence returns the rows 0 to n-1.
func Sequence(n int) []uint32 {
	rows := Alloc[uint32](n)
	countFrom(rows, 0)
	return rows
}

func countFrom(dst []uint32, first uint32) {
	for i := range dst {
		dst[i] = first + uint32(i)
	}
}

// Constant returns a vector of rows that all hold one value. In a nested column that must be null.
func Constant(leaf Leaf, value table.Value, rows int) *Vector {
	v := &Vector{Leaf: leaf}
	switch {
	case value.Null:
		v.SetLevels(make([]uint8, rows), make([]uint8, rows))
	case leaf.Type.InBytes():
		v.Dict = []int64{v.Heap.Add(value.Bytes)}
	}
	v.Words = makeWords(rows, value.Int, value.Int)
	return v
}

// FromValues returns a vector of a top-level scalar column.
func FromValues(leaf Leaf, values []table.Value) *Vector {
	v := &Vector{Leaf: leaf}
	def := make([]uint8, len(values))
	words := make([]int64, 0, len(values))
	for i, value := range values {
		if value.Null {
			continue
		}
		def[i] = leaf.MaxDef
		if leaf.Type.InBytes() {
			value.Int = v.Heap.Add(value.Bytes)
		}
		words = append(words, value.Int)
	}
	v.SetLevels(def, nil)
	v.SetValues(words[:len(values)], len(words))
	return v
}

// EachString hands visit the strings of some rows of a top-level column, and nil for a null.
func (v *Vector) EachString(rows []uint32, visit func([]byte) error) (err error) {
	if v.Def != nil { // the word of a null may stand for no string
		for i := 0; i < len(rows) && err == nil; i++ {
			err = visit(v.Value(int(rows[i])).Bytes)
		}
		return err
	}
	var words [blockLen]int64
	for block := range slices.Chunk(rows, blockLen) {
		v.Words.Gather(words[:len(block)], block)
		v.fetch(words[:len(block)], func(spans [][]byte) {
			for i := 0; i < len(spans) && err == nil; i++ {
				err = visit(spans[i][lengthBytes:])
			}
		})
		if err != nil {
			return err
		}
	}
	return nil
}
