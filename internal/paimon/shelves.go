package paimon

import (
	"slices"

	"lakecomb/internal/paimon/manifest"
)

// shelves collects items by manifest, on any thread, in one array if the manifests' counts are true.
type shelves[T any] struct {
	all        []T
	byManifest [][]T
}

func newShelves[T any](metas []*manifest.Meta) *shelves[T] {
	// A count is not believed beyond what its manifest's bytes could hold, nor so far that a lie costs much.
	rooms, total := make([]int64, len(metas)), int64(0)
	for i, meta := range metas {
		rooms[i] = max(0, min(meta.Added, meta.Size/8, 1<<20-total))
		total += rooms[i]
	}
	s := &shelves[T]{all: make([]T, total), byManifest: make([][]T, len(metas))}
	rest := s.all
	for i, room := range rooms {
		s.byManifest[i], rest = rest[:0:room], rest[room:]
		if room < metas[i].Added {
			s.all = nil
		}
	}
	return s
}

func (s *shelves[T]) add(position int, item T) {
	s.byManifest[position] = append(s.byManifest[position], item)
}

func (s *shelves[T]) joined() []T {
	if s.all == nil {
		return slices.Concat(s.byManifest...)
	}
	all := s.all[:0]
	for _, items := range s.byManifest {
		all = append(all, items...)
	}
	return all
}
