package plan

import (
	"cmp"
	"math"
	"slices"

	"lakecomb/internal/health"
	"lakecomb/internal/table"
)

const (
	// mergeRatio is how many times as much a narrow query must read of some runs as of the one that
	// they would make. Since that is checked at every arrival, it is also about the most that a slot
	// reads beyond a full rewrite. Three runs of one size just miss it, and four pass.
	mergeRatio = 1.8
	// maxMergedRuns bounds the work for a slot whose runs pile up because they do not overlap.
	maxMergedRuns = 32
	// A small clustered file joins a group of at least 1/smallRatio of its size, so that a trickle of
	// rows does not rewrite it again and again. One of trivialSize or less joins any.
	smallRatio, trivialSize = 4, 1 << 20
)

// addClustering plans a slot that is some runs, each of files that were clustered together, and some
// new files. The new ones are always clustered. The newest runs join them once that pays:
//
//	new | run | run | run of 4 | run of 4 | run of 16
//	`----- stay apart -----'
//
//	new | run | run | run | run of 4 | run of 16
//	`--- one run of 4 ---'
//
// Runs are looked at only when something has changed since the last rewrite, so a second call finds
// nothing to do whatever the first came to.
func (p *Plan) addClustering(slot Group, policy Policy) {
	var fresh, small Group
	clustered := slot[:0]
	var newest table.DataFile
	for _, file := range slot {
		switch {
		case policy.KeepFrom > 0 && file.Mark == 0 && file.Size >= policy.KeepFrom && !policy.muchDeleted(file):
			p.Large++
			continue
		case policy.isNew(file):
			if p.admits(file, policy) {
				fresh = append(fresh, file)
			}
			continue
		case policy.barred(file):
			p.Clustered++
		case policy.small(file):
			small = append(small, file)
		default:
			clustered = append(clustered, file)
		}
		if file.Created.After(newest.Created) {
			newest = file
		}
	}
	if policy.Gradual {
		fresh, small = p.freshInTiers(fresh, small, policy)
	}
	if len(fresh) > 0 && policy.MinFiles > 2 && len(fresh)+len(small) < policy.MinFiles &&
		!slices.ContainsFunc(fresh, func(f table.DataFile) bool { return !policy.small(f) || f.Mark != 0 || f.Deletes != "" }) {
		p.skipFew(fresh, policy)
		fresh = nil
	}

	groups := policy.groups(fresh)
	group := groups[len(groups)-1]
	p.Groups = append(p.Groups, groups[:len(groups)-1]...)
	if len(fresh) > 0 || slices.ContainsFunc(small, policy.otherRecipe) {
		group, small = policy.withSmall(group, small)
	}
	if len(fresh) > 0 || policy.otherRecipe(newest) {
		merged := p.runsToMerge(group, slices.Concat(clustered, small), policy)
		group = append(group, merged...)
		taken := make(map[string]bool, len(merged))
		for _, file := range merged {
			taken[file.Path] = true
		}
		isTaken := func(file table.DataFile) bool { return taken[file.Path] }
		clustered = slices.DeleteFunc(clustered, isTaken)
		small = slices.DeleteFunc(small, isTaken)
	}
	if len(group) > 0 {
		p.Groups = append(p.Groups, group)
	}
	p.Clustered += len(clustered) + len(small)
	p.skip(small, "", leftAsWanted)
}

// room returns the bytes that a group may still take.
func (policy Policy) room(group Group) int64 {
	room := min(cmp.Or(policy.MaxGroupSize, math.MaxInt64), cmp.Or(policy.MaxBytes, math.MaxInt64))
	for _, file := range group {
		room -= weight(file)
	}
	return room
}

// withSmall adds small clustered files to a group, from the smallest on, and returns the others.
func (policy Policy) withSmall(group, small Group) (more, others Group) {
	slices.SortStableFunc(small, func(a, b table.DataFile) int { return larger(b, a) })
	n := 0
	size := group.Size()
	room := policy.room(group)
	for ; n < len(small) && small[n].Size <= room && (size == 0 || small[n].Size <= max(trivialSize, smallRatio*size)); n++ {
		size += small[n].Size
		room -= small[n].Size
	}
	if len(group) == 0 && policy.compact(small[:n]) {
		return nil, small
	}
	return append(group, small[:n]...), small[n:]
}

// runsToMerge returns the files of the most runs, from the newest on, that are worth merging with a group.
func (p *Plan) runsToMerge(group, clustered Group, policy Policy) Group {
	// A run of n files counts as a square of them whatever the layout. For one column that leaves a
	// few more runs, where keeping to the ratio would rewrite each byte a dozen times.
	cost := func(size int64) float64 {
		return float64(size) * min(1, math.Sqrt(float64(policy.TargetFileSize)/float64(max(1, size)))+health.NarrowQuery)
	}
	var files Group
	var ends []int
	size := group.Size()
	room := policy.room(group)
	apart := cost(size)
	for i, run := range runsOf(clustered) {
		room -= run.Size()
		if room < 0 || i == maxMergedRuns {
			break
		}
		files, size, apart = append(files, run...), size+run.Size(), apart+cost(run.Size())
		if apart >= mergeRatio*cost(size) {
			ends = append(ends, len(files))
		}
	}
	if len(ends) > 0 {
		p.Unmeasured = append(p.Unmeasured, files[:ends[len(ends)-1]]...)
	}
	for _, end := range slices.Backward(ends) {
		if policy.overlap(files[:end]) {
			return files[:end]
		}
	}
	return nil
}

// runsOf splits files into their runs, newest first.
func runsOf(files Group) (runs []Group) {
	positions := map[int64]int{}
	for _, file := range files {
		position, known := positions[file.SortedRun]
		if !known {
			position = len(runs)
			positions[file.SortedRun] = len(runs)
			runs = append(runs, nil)
		}
		runs[position] = append(runs[position], file)
	}
	slices.SortStableFunc(runs, func(a, b Group) int { return b[0].Created.Compare(a[0].Created) })
	return runs
}
