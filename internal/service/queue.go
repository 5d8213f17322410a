package service

import (
	"cmp"
	"slices"
	"time"
)

// queue picks the next table. The turns go alternately to the one that gains most for each byte, and
// to the one that has waited longest, so none starves.
type queue struct {
	oldestsTurn bool
	// limit, unless it is zero, bounds the bytes of the runs that began in any hour.
	limit int64
	spent []*budgetUse
	// overBudget is set if the table whose turn it was last had to wait for the hour's bytes.
	overBudget bool
}

// budgetUse is a run's planned bytes, and once it has ended its real ones.
type budgetUse struct {
	at    time.Time
	bytes int64
}

// next returns nil if no table is ready, or if the one whose turn it is must wait for the hour's bytes.
// Smaller ones do not pass it, or it might never get them.
func (q *queue) next(ready []*watched, now time.Time) (*watched, *budgetUse) {
	q.overBudget = false
	if len(ready) == 0 {
		return nil, nil
	}
	best := slices.MinFunc(ready, q.compare)
	bytes, _ := best.pending()
	q.spent = slices.DeleteFunc(q.spent, func(s *budgetUse) bool { return now.Sub(s.at) >= time.Hour })
	total := min(bytes, q.limit)
	for _, s := range q.spent {
		total += s.bytes
	}
	if q.limit > 0 && bytes > 0 && total > q.limit {
		q.overBudget = true
		return nil, nil
	}
	spent := &budgetUse{now, bytes}
	q.spent = append(q.spent, spent)
	q.oldestsTurn = !q.oldestsTurn
	return best, spent
}

func (q *queue) compare(a, b *watched) int {
	byAge := cmp.Or(a.dueSince.Compare(b.dueSince), cmp.Compare(a.name, b.name))
	if q.oldestsTurn {
		return byAge
	}
	yield := func(t *watched) float64 {
		bytes, gain := t.pending()
		return float64(gain) / float64(max(1, bytes))
	}
	return cmp.Or(cmp.Compare(yield(b), yield(a)), byAge)
}
