package report

import (
	"strings"

	"lakecomb"
	"lakecomb/internal/text"
)

// OverdueText says what waits for expire.
func OverdueText(o *lakecomb.Overdue) string {
	var parts []string
	add := func(count int, noun, rest string) {
		if count > 0 {
			parts = append(parts, text.Count(count, noun)+rest)
		}
	}
	add(o.NewTags, "tag", " to make")
	add(o.OldTags, "old tag", "")
	add(o.Consumers, "silent consumer", "")
	add(o.Snapshots, "old snapshot", "")
	add(o.Changelogs, "old changelog", "")
	add(o.Partitions, "old partition", " (with --partitions)")
	return "The writers leave expiry to another job. Overdue for lakecomb expire: " + strings.Join(parts, ", ") + "."
}
