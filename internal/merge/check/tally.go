package check

import (
	"lakecomb/internal/column"
	"lakecomb/internal/table"
)

// use puts a row into the output.
type use struct {
	row       uint32
	kind      table.RecordKind
	changelog bool
}

// tally collects the output of a window, and then hashes it. A record's hash is that of its other columns,
// tagged with its kind.
type tally struct {
	// columns are the positions of those others.
	columns []int
	// folded has the rows that no input has, and uses what became of them.
	folded []*column.CellWriter
	uses   []use
}

func newTally(rules *table.MergeRules) *tally {
	t := &tally{folded: column.NewCellWriters(rules.Schema[:rules.KindColumn()])}
	for c := range rules.KindColumn() {
		t.columns = append(t.columns, c)
	}
	return t
}

func (t *tally) keep(v version, u use) {
	if v.uses == nil && !v.Older {
		v.uses = make([]use, 0, v.To-v.From)
	}
	u.row = uint32(v.row)
	v.uses = append(v.uses, u)
}

func (t *tally) addFolded(cells []column.Cell) error {
	for c, w := range t.folded {
		if err := w.Append(cells[c]); err != nil {
			return err
		}
	}
	return nil
}

// keepResult takes a folded result to be the last that was added.
func (t *tally) keepResult(r result, u use) {
	if r.folded == nil {
		t.keep(r.version, u)
		return
	}
	u.row = uint32(t.folded[0].Rows() - 1)
	t.uses = append(t.uses, u)
}

func (t *tally) finish(parts []*part) (outcome Outcome) {
	var hashes []column.Hash
	count := func(uses []use, first int) {
		for _, u := range uses {
			fingerprint := &outcome.Records
			if u.changelog {
				fingerprint = &outcome.Changelog
			}
			fingerprint.Include(hashes[int(u.row)-first], uint64(u.kind))
		}
	}
	for _, p := range parts {
		batch, from, to := p.Batch, p.From, p.To
		if 4*len(p.uses) < to-from { // a lookup finds few of a file's rows
			batch, from, to = takeUsed(p), 0, len(p.uses)
		}
		hashes = column.AppendHashes(hashes[:0], batch.Leaves(t.columns...), from, to)
		count(p.uses, from)
	}
	folded := column.FinishBatch(t.folded)
	hashes = column.AppendHashes(hashes[:0], folded.Vectors, 0, folded.Rows)
	count(t.uses, 0)
	return outcome
}

// takeUsed returns a row for each use of a part, and points the uses to those.
func takeUsed(p *part) *column.Batch {
	rows := make([]uint32, len(p.uses))
	for i := range p.uses {
		rows[i] = p.uses[i].row
		p.uses[i].row = uint32(i)
	}
	return p.Take(rows)
}
