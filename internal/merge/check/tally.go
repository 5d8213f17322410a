package check

import (
	"math/bits"
	"slices"

	"lakecomb/internal/column"
	"lakecomb/internal/merge"
	"lakecomb/internal/table"
)

// use is a way in which a record goes into the output.
type use struct {
	kind      table.RecordKind
	changelog bool
	// folded is set if the folded columns have other values than the record's own.
	folded bool
}

// uses has a bit for each.
type uses uint16

const (
	changelogBit = 4
	foldedBit    = 8
)

func (u use) bit() uses {
	bit := uint(u.kind)
	if u.changelog {
		bit += changelogBit
	}
	if u.folded {
		bit += foldedBit
	}
	return 1 << bit
}

// tally collects the output of a window, and then hashes it. A record's hash is the sum of those of its
// other columns, tagged with its kind.
type tally struct {
	// columns are the positions of those others. Of each folded result, writers has those that folded names.
	columns, folded []int
	writers         []*column.CellWriter
}

func newTally(rules *table.MergeRules, folded []int) *tally {
	t := &tally{folded: folded}
	for c := range rules.KindColumn() {
		t.columns = append(t.columns, c)
	}
	for _, c := range folded {
		t.writers = append(t.writers, column.NewCellWriter(rules.Schema[c], c))
	}
	return t
}

func (t *tally) keep(v version, u use) { v.uses[v.row-v.From] |= u.bit() }

func (t *tally) keepResult(r result, u use) {
	u.folded = r.folded != nil
	t.keep(r.version, u)
}

func (t *tally) addFolded(r result) error {
	if r.foldedAt == nil {
		r.foldedAt = make([]uint32, len(r.uses))
	}
	r.foldedAt[r.row-r.From] = uint32(t.writers[0].Rows())
	for i, w := range t.writers {
		if err := w.Append(r.folded[t.folded[i]]); err != nil {
			return err
		}
	}
	return nil
}

func (t *tally) finish(parts []*part) (outcome Outcome) {
	var folded []column.Hash
	if len(t.writers) > 0 && t.writers[0].Rows() > 0 {
		batch := column.FinishBatch(t.writers)
		folded = make([]column.Hash, 0, batch.Rows)
		// They stand where the inputs have the same columns, since a hash depends on that.
		vectors := t.leaves(parts[0].Batch, true)
		for i := range vectors {
			if vectors[i] != nil {
				vectors[i], batch.Vectors = batch.Vectors[0], batch.Vectors[1:]
			}
		}
		for _, hashes := range column.NewHasher(vectors).Blocks(0, batch.Rows) {
			folded = append(folded, hashes...)
		}
	}
	for _, p := range parts {
		t.count(&outcome, p.withoutUnused(), folded)
	}
	return outcome
}

// leaves has nil in the place of those that are not of the folded columns, or else of those that are.
func (t *tally) leaves(batch *column.Batch, folded bool) []*column.Vector {
	vectors := batch.Leaves(t.columns...)
	for i, v := range vectors {
		if slices.Contains(t.folded, v.Column) != folded {
			vectors[i] = nil
		}
	}
	return vectors
}

func (t *tally) count(outcome *Outcome, p *part, folded []column.Hash) {
	ownFolded := column.NewHasher(t.leaves(p.Batch, true))
	for first, hashes := range column.NewHasher(t.leaves(p.Batch, false)).Blocks(p.From, p.To) {
		own := ownFolded.Block(first, first+len(hashes))
		for i, hash := range hashes {
			at := first - p.From + i
			for left := p.uses[at]; left != 0; left &= left - 1 {
				bit := bits.TrailingZeros16(uint16(left))
				rest, fingerprint := own[i], &outcome.Records
				if bit&foldedBit != 0 {
					rest = folded[p.foldedAt[at]]
				}
				if bit&changelogBit != 0 {
					fingerprint = &outcome.Changelog
				}
				fingerprint.Include(hash.Plus(rest), uint64(bit%changelogBit))
			}
		}
	}
}

// withoutUnused saves the hashing of a file in which a lookup finds few rows.
func (p *part) withoutUnused() *part {
	if !p.Older {
		return p
	}
	var rows []uint32
	used := new(part)
	for at, u := range p.uses {
		if u == 0 {
			continue
		}
		rows = append(rows, uint32(p.From+at))
		used.uses = append(used.uses, u)
		if p.foldedAt != nil {
			used.foldedAt = append(used.foldedAt, p.foldedAt[at])
		}
	}
	used.Records = &merge.Records{Batch: p.Take(rows)}
	used.To = len(rows)
	return used
}
