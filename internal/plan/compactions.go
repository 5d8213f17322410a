package plan

import "lakecomb/internal/table"

// GroupsOf returns the files that each compaction replaces or moves.
func GroupsOf(compactions []table.Compaction) []Group {
	groups := make([]Group, len(compactions))
	for i := range compactions {
		groups[i] = compactions[i].Files()
	}
	return groups
}
