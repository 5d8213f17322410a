package logcheck

import (
	"bytes"

	"lakecomb/internal/column"
	"lakecomb/internal/table"
)

// judge goes through the notes of one key after another.
type judge struct {
	*Check
	sum column.Fingerprint
	key []byte
	// best is the key's winner so far among the logs, if open is set. next is the note at hand.
	best, next *version
	open       bool
}

// Expected returns the fingerprint, once everything has been added.
func (c *Check) Expected() (column.Fingerprint, error) {
	j := &judge{Check: c, sum: c.untouched, best: new(version), next: new(version)}
	err := c.sorter.Each(func(key, note []byte) error {
		j.take(key[:len(key)-turnBytes], key[len(key)-turnBytes] == 1, note)
		return nil
	})
	j.settle()
	return j.sum, err
}

func (j *judge) take(key []byte, isBase bool, note []byte) {
	if !bytes.Equal(key, j.key) {
		j.settle()
		j.key = append(j.key[:0], key...)
	}
	j.next.read(note, len(j.parts))
	switch {
	case !j.open: // the key's first record, or a row that no record is left for
		j.best, j.next = j.next, j.best
		j.open = true
	case isBase && !j.rowStays(), !isBase && !j.laterWins():
		j.best.fillFrom(j.next)
	default:
		j.best, j.next = j.next, j.best
		j.best.fillFrom(j.next)
	}
	if isBase {
		j.settle()
	}
}

func (j *judge) rowStays() bool {
	return !j.best.effect.Has(table.BeatsBase) && bytes.Compare(j.next.rank, j.best.rank) > 0
}

func (j *judge) laterWins() bool {
	earlier, later := j.best.effect, j.next.effect
	if earlier.Has(table.Unordered) {
		return !earlier.Has(table.Deletes) || !later.Has(table.Redundant)
	}
	return earlier.Has(table.Yields) || later.Has(table.Unordered) || bytes.Compare(j.next.rank, j.best.rank) >= 0
}

// settle counts the key's winner.
func (j *judge) settle() {
	if j.open && !j.best.effect.Has(table.Deletes) {
		var row column.Hash
		for _, p := range j.best.parts {
			row = row.Plus(p.hash)
		}
		j.sum.Include(row, 0)
	}
	j.open = false
}
