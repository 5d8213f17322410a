package logfile

import (
	"slices"
	"strings"
)

// Live returns the positions of those blocks of a slice that readers apply, in the order in which they do.
// The blocks are those of all its logs in order, and counts tells the instants that have been committed.
//
// The blocks of an instant apply together, where its first is. A rollback cancels the earlier blocks of its target.
// A log compaction stands where the last of the instants that it sums up stood:
//
//	1  2  3  rollback(3)  4  compaction(1, 2)  5   →   compaction  4  5
func Live(blocks []Block, counts func(instant string) bool) (live []int) {
	var order []string
	byInstant := map[string][]int{}
	for i, block := range blocks {
		instant := block.Header[Instant]
		switch {
		case block.Kind == Command:
			delete(byInstant, block.Header[Target])
			order = slices.DeleteFunc(order, func(earlier string) bool { return earlier == block.Header[Target] })
		case block.Kind != Changes && counts(instant):
			if byInstant[instant] == nil {
				order = append(order, instant)
			}
			byInstant[instant] = append(byInstant[instant], i)
		}
	}
	for _, instant := range slices.Clone(order) {
		order = replaceSummed(order, instant, blocks[byInstant[instant][0]].Header[Compacted])
	}
	for _, instant := range order {
		live = append(live, byInstant[instant]...)
	}
	return live
}

// replaceSummed moves a log compaction to the place of the instants in its list.
func replaceSummed(order []string, compaction, list string) []string {
	summed := strings.Split(list, ",")
	isSummed := func(instant string) bool {
		return list != "" && instant != compaction && slices.Contains(summed, instant)
	}
	for last, instant := range slices.Backward(order) {
		if own := slices.Index(order, compaction); isSummed(instant) && own > last {
			order = slices.Insert(slices.Delete(order, own, own+1), last, compaction)
			break
		}
	}
	return slices.DeleteFunc(order, isSummed)
}
