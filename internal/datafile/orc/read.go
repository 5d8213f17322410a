package orc

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"lakecomb/internal/column"
	"lakecomb/internal/datafile/rowrange"
	"lakecomb/internal/storage"
)

// ReadRowRange decodes one leaf of a row range.
func (r *Reader) ReadRowRange(rows rowrange.Range, leaf int) (*column.Vector, error) {
	s := r.sources[leaf]
	if len(s.path) == 0 || rows.Len() == 0 {
		return column.Constant(s.leaf, s.constant, rows.Len()), nil
	}
	d := decoders.Get().(*decoder)
	defer decoders.Put(d)
	defer d.reset()
	v, err := d.decode(r.File, s, rows)
	if err != nil {
		return nil, r.named(fmt.Errorf("column %q, stripe %d: %w", s.leaf.Name(), rows.Group, err))
	}
	return v, nil
}

// decoder decodes one leaf of one row range. It keeps its buffers for the next.
type decoder struct {
	cursorInStripe
	words, others []int64
}

var decoders = sync.Pool{New: func() any { return new(decoder) }}

// cursorInStripe goes down the columns on the way to a leaf.
type cursorInStripe struct {
	file   *File
	footer *stripeFooter
	rows   rowrange.Range
	// index is nil if streams are read from their start. They are else read from the start of a stride.
	index  rowIndexes
	stride int64
	// at is the current column. Its first skip entries come before the range, and the next count are in it.
	at    *node
	skip  int64
	count int
	// positions has those of the column's streams that have not been opened.
	positions []int64
	open      []*stream
}

func (d *decoder) reset() {
	for _, s := range d.open {
		s.close()
	}
	d.cursorInStripe = cursorInStripe{}
}

// nesting is what a column adds to the levels of the leaves beneath it.
type nesting struct {
	// present has a 1 or a 0 for each entry, and is nil if none is null. lengths is for the lists and maps that are present.
	present, lengths []int64
}

var errIllegalNull = errors.New("the file holds a null where the table allows none")

// decode reads all streams before it makes any level, so a damaged count cannot take more memory than the data does.
func (d *decoder) decode(f *File, s *source, rows rowrange.Range) (_ *column.Vector, err error) {
	d.cursorInStripe = cursorInStripe{file: f, rows: rows, skip: rows.From, count: rows.Len()}
	if d.footer, err = f.footerOf(rows.Group); err != nil {
		return nil, err
	}
	if index, _ := rows.Index.(rowIndexes); index.covers(s.path) {
		d.index, d.stride = index, rows.From/f.stride
		d.skip -= d.stride * f.stride
	}
	if _, nullRows := d.footer.streams[streamID{0, presentStream}]; nullRows {
		if root, err := d.enter(f.root); err != nil || root.present != nil {
			return nil, errors.Join(errIllegalNull, err)
		}
	}
	nestings := make([]nesting, len(s.path))
	for depth, n := range s.path {
		if nestings[depth], err = d.enter(n); err != nil {
			return nil, err
		}
		if nestings[depth].present != nil && s.leaf.Path[depth].Required {
			return nil, errIllegalNull
		}
	}
	v := &column.Vector{Leaf: s.leaf}
	d.words = d.words[:0]
	if s.column() != nil && d.count > 0 {
		if err := d.readValues(s, v); err != nil {
			return nil, err
		}
	}
	present := len(d.words)
	slots := setLevels(v, s.path, nestings, rows.Len())
	d.words = slices.Grow(d.words, slots-present)
	v.SetValues(d.words[:slots], present)
	return v, nil
}

// enter moves to a column, and leaves skip and count as those of its values, or of its children.
func (d *decoder) enter(n *node) (found nesting, err error) {
	d.at = n
	if d.index[n.id] != nil {
		d.positions = d.index[n.id][d.stride].positions
	}
	if _, hasNulls := d.footer.streams[streamID{n.id, presentStream}]; hasNulls && d.count > 0 {
		entries := d.count
		if found.present, err = d.readCounts(presentStream, bitRuns); err != nil {
			return found, err
		}
		if d.count == entries {
			found.present = nil
		}
	}
	if n.repeated() && d.count > 0 {
		found.lengths, err = d.readCounts(lengthStream, d.footer.integerRuns(n))
	}
	return found, err
}

var errCount = errors.New("a length is out of range")

// readCounts reads a stream that says how many values each entry stands for, and moves skip and count on to those.
func (d *decoder) readCounts(kind streamKind, runs runKind) (counts []int64, _ error) {
	reader, err := d.openRuns(kind, runs, false)
	if err != nil {
		return nil, err
	}
	if d.skip, err = reader.skipSum(d.skip); err != nil {
		return nil, err
	}
	if counts, err = reader.append(make([]int64, 0, min(d.count, 1<<20)+maxRun), d.count); err != nil {
		return nil, err
	}
	total := sum(counts)
	if low, high := column.MinMax(counts); low < 0 || high > maxValues || total > maxValues || d.skip < 0 {
		return nil, errCount
	}
	d.count = int(total)
	return counts, nil
}

var errPositions = errors.New("the row index does not fit the streams")

func (c *cursorInStripe) position() (int64, error) {
	if len(c.positions) == 0 {
		return 0, errPositions
	}
	position := c.positions[0]
	c.positions = c.positions[1:]
	return position, nil
}

// openWhole opens a stream of the current column at its start. One that is not there is empty.
func (c *cursorInStripe) openWhole(kind streamKind) *stream {
	return c.openSpan(c.footer.streams[streamID{c.at.id, kind}], 1)
}

func (c *cursorInStripe) openSpan(span storage.Span, share float64) *stream {
	s := c.file.openStream(span, share)
	c.open = append(c.open, s)
	return s
}

// openStream opens the next stream of the current column at the stride.
func (c *cursorInStripe) openStream(kind streamKind) (*stream, error) {
	if c.index[c.at.id] == nil {
		return c.openWhole(kind), nil
	}
	span := c.footer.streams[streamID{c.at.id, kind}]
	offset, err := c.position()
	if err != nil || offset > span.Length {
		return nil, errPositions
	}
	share := float64(c.rows.To-c.stride*c.file.stride) / float64(c.file.RowsIn(c.rows.Group))
	rest := storage.Span{Offset: span.Offset + offset, Length: span.Length - offset}
	s := c.openSpan(rest, share*float64(span.Length)/float64(max(1, rest.Length)))
	if c.file.codec == codecNone {
		return s, nil
	}
	inBlock, err := c.position()
	if err != nil {
		return nil, err
	}
	return s, s.skip(inBlock)
}

// openRuns is openStream for numbers. Their position also counts those of a run that come before the stride.
func (c *cursorInStripe) openRuns(kind streamKind, runs runKind, signed bool) (*runReader, error) {
	s, err := c.openStream(kind)
	reader := &runReader{stream: s, kind: runs, signed: signed}
	if err != nil || c.index[c.at.id] == nil {
		return reader, err
	}
	passed, err := c.position()
	if err == nil && runs == bitRuns {
		var bits int64
		bits, err = c.position()
		passed = 8*passed + bits
	}
	if err == nil {
		_, err = reader.skipSum(passed)
	}
	return reader, err
}

// setLevels gives a vector the levels that the columns above it make of some rows, and returns its number of slots.
// A slot goes on to the next column if its definition level is the highest so far.
func setLevels(v *column.Vector, path []*node, nestings []nesting, rows int) int {
	if len(v.Path) == 1 && nestings[0].present == nil {
		return rows
	}
	def := make([]uint8, rows)
	var rep []uint8
	if v.MaxRep > 0 {
		rep = make([]uint8, rows)
	}
	var level, depth uint8
	for i, found := range nestings {
		if !v.Path[i].Required {
			raisePresent(def, level, found.present)
			level++
		}
		if path[i].repeated() {
			depth++
			def, rep = expandLists(def, rep, level, depth, found.lengths)
			level++
		}
	}
	v.SetLevels(def, rep)
	return len(def)
}

func raisePresent(def []uint8, level uint8, present []int64) {
	next := 0
	for slot := range def {
		if def[slot] != level {
			continue
		}
		if present == nil || present[next] == 1 {
			def[slot]++
		}
		next++
	}
}

// expandLists gives each list at a level a slot for each item. An empty list keeps its one.
func expandLists(def, rep []uint8, level, depth uint8, lengths []int64) (newDef, newRep []uint8) {
	newDef = make([]uint8, 0, len(def)+int(sum(lengths)))
	newRep = make([]uint8, 0, cap(newDef))
	for slot := range def {
		newDef = append(newDef, def[slot])
		newRep = append(newRep, rep[slot])
		if def[slot] != level {
			continue
		}
		if lengths[0] > 0 {
			newDef[len(newDef)-1]++
		}
		for range lengths[0] - 1 {
			newDef = append(newDef, level+1)
			newRep = append(newRep, depth)
		}
		lengths = lengths[1:]
	}
	return newDef, newRep
}
