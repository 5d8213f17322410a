// Package plan decides which files to rewrite, and in which groups. It does no I/O and must not
// know any table format.
package plan

import (
	"cmp"
	"fmt"
	"slices"

	"lakecomb/internal/table"
)

// Group is files of one slot that are rewritten together, in the order in which they are read.
type Group []table.DataFile

// Size returns the group's stored bytes.
func (g Group) Size() int64 { return table.TotalSize(g) }

// Skip is a file that could use a rewrite but does not get one in this run.
type Skip struct {
	File   table.DataFile
	Reason string
	// Waiting marks a file that only a limit on this run holds back.
	Waiting bool
	// Barred marks a file that the table does not let Lakecomb take.
	Barred bool
}

// Plan is the work of one run.
type Plan struct {
	Groups  []Group
	Skipped []Skip
	// Large counts the files that are left because they are large enough.
	Large int
}

// Make plans the rewrite of files, which are in the order of a snapshot.
func Make(files []table.DataFile, policy Policy) Plan {
	var p Plan
	for _, slot := range bySlot(files) {
		run := slot[:0] // the slot is a copy, so its memory can serve
		for _, file := range slot {
			if !policy.wants(file) {
				p.Large++
			} else if reason := policy.obstacle(file); reason != "" {
				p.Skipped = append(p.Skipped, Skip{File: file, Reason: reason, Barred: true})
			} else {
				run = append(run, file)
				continue
			}
			if policy.NeighboursOnly {
				p.addRun(run, policy)
				run = run[len(run):]
			}
		}
		p.addRun(run, policy)
	}
	if policy.OldestFirst {
		slices.SortStableFunc(p.Groups, func(a, b Group) int {
			return slices.MinFunc(a, older).Created.Compare(slices.MinFunc(b, older).Created)
		})
	}
	p.limit(policy)
	return p
}

// OldestWaiting returns the oldest file that only the run's limits hold back.
func (p *Plan) OldestWaiting() (oldest table.DataFile, found bool) {
	for _, skip := range p.Skipped {
		if skip.Waiting && !skip.File.Created.IsZero() && (!found || older(skip.File, oldest) < 0) {
			oldest, found = skip.File, true
		}
	}
	return oldest, found
}

// bySlot splits files by slot, in order of the slots' folders.
func bySlot(files []table.DataFile) []Group {
	var slots []Group
	positions, counts := map[string]int{}, map[string]int{}
	for i := range files {
		counts[files[i].Slot.Key]++
	}
	for _, file := range files {
		position, known := positions[file.Slot.Key]
		if !known {
			position, positions[file.Slot.Key], slots = len(slots), len(slots), append(slots, make(Group, 0, counts[file.Slot.Key]))
		}
		slots[position] = append(slots[position], file)
	}
	slices.SortStableFunc(slots, func(a, b Group) int { return cmp.Compare(a[0].Slot.Dir, b[0].Slot.Dir) })
	return slots
}

// addRun makes groups of files that may all be merged.
func (p *Plan) addRun(run Group, policy Policy) {
	switch {
	case len(run) == 0:
		return
	case policy.worthwhile(run, max(2, policy.MinFiles)):
	case len(run) > 1:
		p.skip(run, false, "there are fewer than %d small files to merge here", policy.MinFiles)
		return
	case policy.NeighboursOnly:
		p.skip(run, false, "the table keeps the order of its rows, and no file next to this one is small")
		return
	default:
		p.skip(run, false, "there is no other small file to merge it with")
		return
	}
	switch {
	case policy.NeighboursOnly:
	case policy.OldestFirst:
		slices.SortStableFunc(run, older)
	case policy.LargestFirst:
		slices.SortStableFunc(run, larger)
	}
	for _, group := range fill(run, policy.MaxGroupSize, weight) {
		if policy.settled(group) {
			p.skip(group, false, "an earlier run left it as this one would")
		} else if policy.worthwhile(group, 2) {
			p.Groups = append(p.Groups, group)
		} else {
			p.skip(group, false, "no other small file fits its group of at most %s", table.FormatSize(policy.MaxGroupSize))
		}
	}
}

// fill cuts files into groups in their order. A group closes when the next file would take it past limit.
func fill(files Group, limit int64, cost func(table.DataFile) int64) []Group {
	var groups []Group
	start, sum := 0, int64(0)
	for i, file := range files {
		if sum += cost(file); limit > 0 && sum > limit && i > start {
			groups, start, sum = append(groups, files[start:i:i]), i, cost(file)
		}
	}
	return append(groups, slices.Clip(files[start:]))
}

func (p *Plan) skip(files Group, waiting bool, format string, args ...any) {
	reason := fmt.Sprintf(format, args...)
	for _, file := range files {
		p.Skipped = append(p.Skipped, Skip{File: file, Reason: reason, Waiting: waiting})
	}
}

// limit keeps the groups, and the leading part of a group, that the run's limits allow.
func (p *Plan) limit(policy Policy) {
	groups, left := p.Groups, policy.MaxBytes
	p.Groups = nil
	for _, group := range groups {
		if policy.MaxGroups > 0 && len(p.Groups) == policy.MaxGroups {
			p.skip(group, true, "beyond the limit of %s", table.Count(policy.MaxGroups, "group"))
			continue
		}
		kept := group
		if policy.MaxBytes > 0 && group.Size() > left {
			if kept = fill(group, max(1, left), func(file table.DataFile) int64 { return file.Size })[0]; kept.Size() > left || !policy.worthwhile(kept, 2) {
				kept = nil
			}
			p.skip(group[len(kept):], true, "beyond the limit of %s", table.FormatSize(policy.MaxBytes))
		}
		if len(kept) > 0 {
			p.Groups, left = append(p.Groups, kept), left-kept.Size()
		}
	}
}
