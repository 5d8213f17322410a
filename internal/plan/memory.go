package plan

import (
	"slices"

	"lakecomb/internal/table"
)

// Need returns the memory that a group takes, given what each file needs by its path.
func (g Group) Need(needs map[string]int64) (need int64) {
	for _, file := range g {
		need += needs[file.Path]
	}
	return need
}

// Fit splits the groups that need more memory than budget. It returns how many groups it split.
func (p *Plan) Fit(policy Policy, budget int64, needs map[string]int64) (split int) {
	need := func(file table.DataFile) int64 { return needs[file.Path] }
	groups := p.Groups
	p.Groups = nil
	for _, group := range groups {
		parts := fill(group, budget, need)
		if len(parts) > 1 {
			split++
			// Equal parts cluster better than full ones and a remainder, where they come to no more.
			largest := need(slices.MaxFunc(group, func(a, b table.DataFile) int { return int(need(a) - need(b)) }))
			if even := fill(group, min(budget, group.Need(needs)/int64(len(parts))+largest), need); len(even) == len(parts) {
				parts = even
			}
		}
		for _, part := range parts {
			switch {
			case need(part[0]) > budget:
				p.skip(part, true, "it needs about %s of memory for its rows; raise --memory", table.FormatSize(need(part[0])))
			case !policy.worthwhile(part, 2):
				p.skip(part, true, "no other small file fits in memory with it; raise --memory")
			default:
				p.Groups = append(p.Groups, part)
			}
		}
	}
	p.limit(policy)
	return split
}
