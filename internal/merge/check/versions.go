package check

import (
	"cmp"
	"math"
	"math/bits"
	"slices"
	"sync"

	"lakecomb/internal/column"
	"lakecomb/internal/merge"
	"lakecomb/internal/table"
)

// part is some records of one file.
type part struct {
	merge.Part
	sequences, kinds *column.Vector
	// cells has a reader for each column but the kind.
	cells []*column.CellReader
	// vectors has the first leaf of each.
	vectors []*column.Vector
	// uses has what became of each record. If one stands for a folded result, foldedAt has that one's number.
	uses     []uses
	foldedAt []uint32
}

func newPart(rules *table.MergeRules, records merge.Part) *part {
	p := &part{Part: records, sequences: records.Column(rules.SequenceColumn()), kinds: records.Column(rules.KindColumn())}
	p.uses = make([]uses, records.To-records.From)
	for c := range rules.KindColumn() {
		p.vectors = append(p.vectors, records.Leaves(c)[0])
		p.cells = append(p.cells, column.NewCellReader(records.Leaves(c)))
	}
	return p
}

// version is one record.
type version struct {
	*part
	row int
}

func (v version) kind() table.RecordKind { return table.RecordKind(v.kinds.Words.At(v.row)) }
func (v version) sequence() int64        { return v.sequences.Words.At(v.row) }
func (v version) cell(c int) column.Cell { return v.cells[c].At(v.row) }

// keyIndex is a hash table from each key of the inputs to a chain of its records.
type keyIndex struct {
	parts []*part
	// slots hold positions in hashes and lasts, counted from one.
	slots   []uint32
	fetched uint32
	hashes  []column.Hash
	lasts   []int32
	links   []link
}

// link is a record, and the position of the one that came before it with the same key, or -1.
type link struct{ part, row, previous int32 }

// indexKeys passes over deleted rows, expired inputs, and older records whose key no input has.
func (j *judge) indexKeys() *keyIndex {
	inputs := 0
	for _, p := range j.parts {
		if !p.Older {
			inputs += p.To - p.From
		}
	}
	keys := indexes.Get().(*keyIndex)
	keys.reset(j.parts, inputs)
	for _, older := range []bool{false, true} {
		for i, p := range j.parts {
			if p.Older == older && inputs > 0 {
				j.indexPart(keys, i)
			}
		}
	}
	return keys
}

// indexes lends its memory from one window to the next.
var indexes = sync.Pool{New: func() any { return new(keyIndex) }}

func (k *keyIndex) reset(parts []*part, records int) {
	slots := 1 << bits.Len(uint(records+records/2))
	if cap(k.slots) < slots {
		k.slots = column.Alloc[uint32](slots)
	}
	k.slots = k.slots[:slots]
	clear(k.slots)
	k.parts = parts
	k.hashes = slices.Grow(k.hashes[:0], records)
	k.lasts = slices.Grow(k.lasts[:0], records)
	k.links = slices.Grow(k.links[:0], records)
}

func (k *keyIndex) release() {
	k.parts = nil
	indexes.Put(k)
}

func (j *judge) indexPart(keys *keyIndex, position int) {
	p := j.parts[position]
	deleted := p.deletedRows()
	mayExpire := !p.Older && j.pass.ExpireBefore != 0
	for first, hashes := range column.NewHasher(p.Leaves(j.rules.Key...)).Blocks(p.From, p.To) {
		keys.fetch(hashes)
		for i, hash := range hashes {
			row := first + i
			if (deleted == nil || !deleted[row]) && (!mayExpire || !j.expired(version{p, row})) {
				keys.add(hash, link{part: int32(position), row: int32(row)}, !p.Older)
			}
		}
	}
}

// fetch reads the slots of some keys with nothing to wait for in between, so that the cache misses overlap.
func (k *keyIndex) fetch(hashes []column.Hash) {
	mask := uint64(len(k.slots) - 1)
	for _, hash := range hashes {
		k.fetched |= k.slots[hash.Short()&mask]
	}
}

func (p *part) deletedRows() []bool {
	if len(p.Deleted) == 0 {
		return nil
	}
	deleted := make([]bool, p.Rows)
	for _, row := range p.Deleted {
		deleted[row] = true
	}
	return deleted
}

func (k *keyIndex) add(hash column.Hash, record link, mayBeNew bool) {
	mask := uint64(len(k.slots) - 1)
	slot := hash.Short() & mask
	for k.slots[slot] != 0 && k.hashes[k.slots[slot]-1] != hash {
		slot = (slot + 1) & mask
	}
	if k.slots[slot] == 0 {
		if !mayBeNew {
			return
		}
		k.hashes = append(k.hashes, hash)
		k.lasts = append(k.lasts, -1)
		k.slots[slot] = uint32(len(k.lasts))
	}
	last := &k.lasts[k.slots[slot]-1]
	record.previous = *last
	*last = int32(len(k.links))
	k.links = append(k.links, record)
}

func (k *keyIndex) appendVersions(versions []version, last int32) []version {
	for at := last; at >= 0; at = k.links[at].previous {
		versions = append(versions, version{k.parts[k.links[at].part], int(k.links[at].row)})
	}
	return versions
}

func (j *judge) expired(v version) bool {
	if j.pass.ExpireBefore == 0 {
		return false
	}
	at := v.cell(j.rules.TimeColumn)
	return !at.Null && j.rules.Schema[j.rules.TimeColumn].Type.EpochSeconds(at.Value) < j.pass.ExpireBefore
}

// byAge puts the older of two versions first.
func (j *judge) byAge(a, b version) int {
	for _, c := range j.rules.OrderBy {
		x, y := a.cell(c), b.cell(c)
		if j.rules.Descending && !x.Null && !y.Null {
			x, y = y, x
		}
		if order := compare(j.rules.Schema[c].Type, x, y); order != 0 {
			return order
		}
	}
	if order := cmp.Compare(a.sequence(), b.sequence()); order != 0 {
		return order
	}
	return cmp.Or(
		trueFirst(a.kind().Retracts(), b.kind().Retracts()),
		trueFirst(a.Older, b.Older),
		cmp.Compare(a.Source, b.Source),
		cmp.Compare(a.Position+int64(a.row), b.Position+int64(b.row)),
	)
}

func trueFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// compare puts nulls first, -0 before 0, and NaN last.
func compare(t table.Type, a, b column.Cell) int {
	if a.Null || b.Null {
		return trueFirst(a.Null, b.Null)
	}
	if !t.Float() {
		return t.Compare(a.Value, b.Value)
	}
	x, y := t.FloatOf(a.Int), t.FloatOf(b.Int)
	if math.IsNaN(x) || math.IsNaN(y) {
		return trueFirst(math.IsNaN(y), math.IsNaN(x))
	}
	return cmp.Or(cmp.Compare(x, y), trueFirst(math.Signbit(x), math.Signbit(y)))
}
