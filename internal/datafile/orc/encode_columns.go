package orc

import (
	"lakecomb/internal/column"
	"lakecomb/internal/table"
)

// leafEncoder holds one thread's buffers.
type leafEncoder struct {
	*Encoder
	compressor compressor
	dict       column.Dictionary
	runs       runWriter

	v     *column.Vector
	leaf  *writtenLeaf
	chunk *Chunk
	// def and rep are those of the gathered slots; def is nil if all have a value. words is of the slots that have one.
	def, rep []uint8
	words    []int64
	// slotStarts has the first slot of each stride, and then the number of slots.
	slotStarts []int

	// column is the one at work. It has an entry of positions and a summary for each stride.
	column    *encodedColumn
	positions [][]int64
	summaries []summary
	// starts has the first of the column's values in each stride, and then the number of values.
	starts []int

	gathered          column.Gathered
	numbers           []int64
	bits, plain, room []byte
}

func (w *leafEncoder) gather(rows []uint32) {
	w.def, w.rep, w.words = w.gathered.Gather(w.v, rows)
	w.slotStarts = w.slotStarts[:0]
	slots := len(rows)
	if w.rep == nil {
		for slot := 0; slot < slots; slot += w.stride {
			w.slotStarts = append(w.slotStarts, slot)
		}
	}
	row := 0
	for slot, level := range w.rep {
		if level == 0 && row%w.stride == 0 {
			w.slotStarts = append(w.slotStarts, slot)
		}
		if level == 0 {
			row++
		}
	}
	w.slotStarts = append(w.slotStarts, max(slots, len(w.rep)))
}

// levels are those at which a slot is an entry of a column, and at which that entry is not null.
type levels struct{ entry, present, rep uint8 }

func (w *leafEncoder) encodeColumns() error {
	var at levels
	for depth, field := range w.v.Path {
		at.present = at.entry
		if !field.Required {
			at.present++
		}
		if depth >= w.leaf.own {
			if err := w.encodeColumn(w.leaf.columns[depth-w.leaf.own], field.Type, at); err != nil {
				return err
			}
		}
		at.entry = at.present
		if field.Type.Kind == table.List || field.Type.Kind == table.Map {
			at.entry++
			at.rep++
		}
	}
	return nil
}

func (w *leafEncoder) encodeColumn(id int, t table.Type, at levels) error {
	strides := len(w.slotStarts) - 1
	w.column = &encodedColumn{id: id}
	w.chunk.columns = append(w.chunk.columns, w.column)
	w.positions = make([][]int64, strides)
	w.summaries = make([]summary, strides)
	err := w.encodePresence(at)
	switch {
	case err != nil:
	case t.Scalar():
		err = w.encodeValues()
	case t.Kind == table.Struct:
		w.column.encoding.count(encodingKind, directV1)
	default:
		err = w.encodeLengths(at)
	}
	if err != nil {
		return err
	}
	return w.encodeRowIndex(t.Scalar())
}

func (w *leafEncoder) defAt(slot int) uint8 {
	if w.def == nil {
		return w.v.MaxDef
	}
	return w.def[slot]
}

func (w *leafEncoder) startsEntry(slot int, at levels) bool {
	return w.defAt(slot) >= at.entry && (w.rep == nil || w.rep[slot] <= at.rep)
}

// encodePresence counts the column's values in each stride, and writes which entries have one unless all do.
func (w *leafEncoder) encodePresence(at levels) error {
	w.starts = append(w.starts[:0], 0)
	w.numbers = w.numbers[:0]
	entryStarts := []int{0}
	hasNulls := false
	for i := range w.summaries {
		values, entries := w.slotStarts[i+1]-w.slotStarts[i], 0
		if w.def != nil || w.rep != nil {
			values = 0
			for slot := w.slotStarts[i]; slot < w.slotStarts[i+1]; slot++ {
				if !w.startsEntry(slot, at) {
					continue
				}
				present := 0
				if w.defAt(slot) >= at.present {
					present = 1
				}
				w.numbers = append(w.numbers, int64(present))
				values += present
				entries++
			}
		}
		w.summaries[i] = summary{Stats: table.StatsOf(table.Null(), int64(max(0, entries-values))), values: int64(values)}
		hasNulls = hasNulls || entries > values
		w.starts = append(w.starts, w.starts[i]+values)
		entryStarts = append(entryStarts, len(w.numbers))
	}
	if !hasNulls {
		return nil
	}
	return w.bitStream(presentStream, w.numbers, entryStarts)
}

// encodeLengths writes the number of items in each list or map that is not null.
func (w *leafEncoder) encodeLengths(at levels) error {
	w.numbers = w.numbers[:0]
	item := levels{entry: at.present + 1, rep: at.rep + 1}
	for slot := range w.slotStarts[len(w.slotStarts)-1] {
		if w.startsEntry(slot, at) && w.defAt(slot) >= at.present {
			w.numbers = append(w.numbers, 0)
		}
		if w.startsEntry(slot, item) {
			w.numbers[len(w.numbers)-1]++
		}
	}
	w.column.encoding.count(encodingKind, directV2)
	return w.integerStream(lengthStream, w.numbers, false)
}

func (w *leafEncoder) encodeRowIndex(scalar bool) error {
	var index encoded
	w.column.summary = summary{Stats: table.StatsOf(table.Null(), 0)}
	var described *writtenLeaf
	if scalar {
		described = w.leaf
	}
	for i, s := range w.summaries {
		var entry encoded
		entry.counts(entryPositions, w.positions[i]...)
		entry.bytes(entryStatistics, s.message(described, w.v.Type))
		index.bytes(listItems, entry)
		w.column.summary.add(w.v.Type, s)
	}
	if err := w.indexStream(rowIndexStream, index); err != nil || !scalar || w.leaf.bloomRate == 0 {
		return err
	}
	return w.encodeBloomFilters()
}
