// Package universal chooses the sorted runs of a bucket that Paimon's universal compaction merges next.
// It must not know files or keys.
package universal

import "slices"

// Run is a sorted run. Level 0 may have many, and each higher level has one.
type Run struct {
	Level int
	Size  int64
}

// Policy is what a table's options say.
type Policy struct {
	// Trigger is the number of runs from which some may be merged, and over which some must be.
	Trigger int
	// MaxAmplification is the size of the newer runs, in percent of the oldest, over which all are merged.
	MaxAmplification int
	// SizeRatio is by how many percent a run may be larger than the newer ones together, and still join them.
	SizeRatio int
	// All runs are merged while they are under TotalSize together, or once those below the top level are over
	// IncrementalSize. Zero is no rule.
	TotalSize, IncrementalSize int64
	// EmptiesLevelZero leaves no run there.
	EmptiesLevelZero bool
}

// Choice merges so many of the newest runs into one at a level. The zero value is to do nothing.
type Choice struct{ Runs, Level int }

// Choose takes a bucket's runs, the newest first, and its top level.
func (p Policy) Choose(runs []Run, top int) Choice {
	count := p.count(runs, top)
	if count == 0 {
		return Choice{}
	}
	// The result goes just below the first run that stays, but never to level 0.
	if count < len(runs) && runs[count].Level > 1 {
		return Choice{count, runs[count].Level - 1}
	}
	last := max(count, atLevelZero(runs))
	if last >= len(runs)-1 {
		return Choice{len(runs), top}
	}
	return Choice{last + 1, runs[last].Level}
}

func (p Policy) count(runs []Run, top int) int {
	if len(runs) > 1 && p.mergesAll(runs, top) {
		return len(runs)
	}
	if len(runs) >= p.Trigger {
		if count := p.extend(runs, 1, false); count > 1 {
			return count
		}
	}
	if len(runs) > p.Trigger {
		return p.extend(runs, len(runs)-p.Trigger+1, true)
	}
	if count := atLevelZero(runs); count > 0 && p.EmptiesLevelZero {
		return p.extend(runs, count, true)
	}
	return 0
}

func (p Policy) mergesAll(runs []Run, top int) bool {
	total := sizeOf(runs)
	oldest := runs[len(runs)-1]
	belowTop := total
	if oldest.Level == top {
		belowTop -= oldest.Size
	}
	amplified := len(runs) >= p.Trigger && (total-oldest.Size)*100 > int64(p.MaxAmplification)*oldest.Size
	return amplified || total < p.TotalSize || p.IncrementalSize > 0 && belowTop > p.IncrementalSize
}

// extend adds runs to the newest count for as long as they are of about their size. Once a merge is decided,
// those of levels 0 and 1 join whatever their size, as there is no level for the result below them.
func (p Policy) extend(runs []Run, count int, decided bool) int {
	size := sizeOf(runs[:count])
	for _, next := range runs[count:] {
		tooLarge := float64(size)*float64(100+p.SizeRatio)/100 < float64(next.Size)
		if tooLarge && (!decided || next.Level > 1) {
			break
		}
		size += next.Size
		count++
		decided = true
	}
	return count
}

func atLevelZero(runs []Run) int {
	if count := slices.IndexFunc(runs, func(run Run) bool { return run.Level > 0 }); count >= 0 {
		return count
	}
	return len(runs)
}

func sizeOf(runs []Run) (size int64) {
	for _, run := range runs {
		size += run.Size
	}
	return size
}
