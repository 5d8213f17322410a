package merge

import (
	"math"
	"slices"

	"lakecomb/internal/column"
	"lakecomb/internal/table"
)

// keyGroups is the records of a window that count, by key.
type keyGroups struct {
	// parts are those to join: the inputs, and then the older records that were looked up and found.
	parts []Part
	// rows are positions among the joined parts. Each key's are together, and end at one of ends.
	rows []uint32
	ends []uint32
	// levels has each joined row's.
	levels []int32
	marks  []Mark
}

// numbered gives each row of a window a number. Those of the inputs come first, so that they are also their
// positions in the joined batch.
type numbered struct {
	parts []Part
	// starts has each part's first number, and inputs counts the rows of the inputs.
	starts []uint32
	inputs uint32
	// partOf has each number's part.
	partOf []int32
}

func number(window *Window) *numbered {
	n := &numbered{partOf: make([]int32, 0, window.rows())}
	for _, older := range []bool{false, true} {
		for _, part := range window.Parts {
			if part.Older == older {
				n.starts = append(n.starts, uint32(len(n.partOf)))
				n.partOf = appendCopies(n.partOf, len(n.parts), part.To-part.From)
				n.parts = append(n.parts, part)
			}
		}
		if !older {
			n.inputs = uint32(len(n.partOf))
		}
	}
	return n
}

func appendCopies(to []int32, value, count int) []int32 {
	to = slices.Grow(to, count)[:len(to)+count]
	column.Fill(to[len(to)-count:], int32(value))
	return to
}

// locate returns the part of a number, and its row in the part's batch.
func (n *numbered) locate(number uint32) (*Part, int) {
	i := n.partOf[number]
	return &n.parts[i], n.parts[i].From + int(number-n.starts[i])
}

// liveRows returns the numbers of the rows that are not deleted, without the inputs that have expired.
func (m *Merger) liveRows(n *numbered) []uint32 {
	rows := make([]uint32, 0, len(n.partOf))
	for i := range n.parts {
		part := &n.parts[i]
		first, _ := slices.BinarySearch(part.Deleted, uint32(part.From))
		deleted := part.Deleted[first:]
		mayExpire := !part.Older && m.Pass.ExpireBefore != 0
		for row := part.From; row < part.To; row++ {
			if len(deleted) > 0 && deleted[0] == uint32(row) {
				deleted = deleted[1:]
			} else if !mayExpire || !m.expired(part, row) {
				rows = append(rows, n.starts[i]+uint32(row-part.From))
			}
		}
	}
	return rows
}

func (m *Merger) expired(part *Part, row int) bool {
	v := part.Column(m.Rules.TimeColumn)
	return !v.IsNull(row) && v.Type.EpochSeconds(v.Value(row)) < m.Pass.ExpireBefore
}

// grouper collects the keys of a window.
type grouper struct {
	*Merger
	*numbered
	groups *keyGroups
	// found has the older rows that become versions, by their part. slots has where each stands in groups.rows.
	found, slots [][]uint32
}

func (m *Merger) groupByKey(window *Window) *keyGroups {
	n := number(window)
	if n.inputs == 0 {
		return new(keyGroups)
	}
	keys := encodeKeys(m.Rules.Key, n.parts)
	rows := keys.sort(m.liveRows(n))
	g := grouper{Merger: m, numbered: n, found: make([][]uint32, len(n.parts)), slots: make([][]uint32, len(n.parts))}
	g.groups = &keyGroups{
		rows:   make([]uint32, 0, n.inputs),
		ends:   make([]uint32, 0, n.inputs),
		levels: make([]int32, 0, n.inputs),
	}
	for len(rows) > 0 {
		// The sort keeps the inputs of a key before its older records.
		inputs, end := 0, 0
		for ; end < len(rows) && keys.equal(rows[0], rows[end]); end++ {
			if rows[end] < n.inputs {
				inputs++
			}
		}
		if inputs > 0 {
			g.add(rows[:inputs], rows[inputs:end])
		}
		rows = rows[end:]
	}
	g.finish()
	return g.groups
}

func (g *grouper) add(inputs, older []uint32) {
	aboveZero := func(number uint32) bool { return g.parts[g.partOf[number]].Level > 0 }
	if len(older) > 0 && !slices.ContainsFunc(inputs, aboveZero) {
		if g.Rules.Engine == table.KeepFirst {
			return // the table has had the key before
		}
		g.lookUp(older)
	}
	for _, number := range inputs { //nolint:staticcheck // most keys have one, and a call to copy it costs more
		g.groups.rows = append(g.groups.rows, number)
	}
	g.groups.ends = append(g.groups.ends, uint32(len(g.groups.rows)))
}

// lookUp marks the older records of a key, and makes the newest of them a version.
func (g *grouper) lookUp(older []uint32) {
	newest, newestRow, level := -1, 0, math.MaxInt
	for _, number := range older {
		part, row := g.locate(number)
		if g.Rules.MarksOldRows {
			g.groups.marks = append(g.groups.marks, Mark{part.Source, uint32(part.Position) + uint32(row)})
		}
		if part.Level < level && g.Rules.NeedsOlderValues(g.Pass.Changelog) &&
			(g.Pass.ExpireBefore == 0 || !g.expired(part, row)) {
			newest, newestRow, level = int(g.partOf[number]), row, part.Level
		}
	}
	if newest >= 0 {
		g.found[newest] = append(g.found[newest], uint32(newestRow))
		g.slots[newest] = append(g.slots[newest], uint32(len(g.groups.rows)))
		g.groups.rows = append(g.groups.rows, 0) // finish knows its position
	}
}

// finish lists the parts to join. Of the older ones, it takes only the rows that were found.
func (g *grouper) finish() {
	groups := g.groups
	for i, part := range g.parts {
		if part.Older {
			if len(g.found[i]) == 0 {
				continue
			}
			part.Records = &Records{Batch: part.Take(g.found[i])}
			part.From, part.To = 0, part.Rows
			for row, slot := range g.slots[i] {
				groups.rows[slot] = uint32(len(groups.levels) + row)
			}
		}
		groups.parts = append(groups.parts, part)
		groups.levels = appendCopies(groups.levels, part.Level, part.To-part.From)
	}
}
