package service

import (
	"context"
	"slices"
	"strings"
	"time"

	"lakecomb/internal/policy"
	"lakecomb/internal/work"
)

// missingKept is how long a table that has gone stays listed.
const missingKept = 7 * 24 * time.Hour

// discover lists the tables, and finds the rules that match none.
func (s *Service) discover(ctx context.Context) error {
	listing, cancel := context.WithTimeout(ctx, longestLook)
	defer cancel()
	names, err := s.warehouse.Tables(listing)
	var added []*watched
	if err == nil {
		added, err = s.locateNew(listing, names)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	isBack := s.listingFailure != nil && err == nil
	s.listingFailure = respelled(err)
	if err != nil {
		return s.listingFailure
	}
	for _, t := range added {
		t.adopt(s.config)
		s.tables[t.name] = t
	}
	for _, t := range s.tables {
		_, listed := slices.BinarySearch(names, t.name)
		s.notePresence(t, listed)
		if isBack { // the failures were the store's
			t.notBefore = time.Time{}
		}
	}
	s.findUnmatched()
	return nil
}

// locateNew returns the tables that are not watched yet. One that cannot be located fails when it is looked at.
func (s *Service) locateNew(ctx context.Context, names []string) (added []*watched, err error) {
	s.mu.Lock()
	for _, name := range names {
		if s.tables[name] == nil {
			added = append(added, &watched{name: name, found: time.Now()})
		}
	}
	s.mu.Unlock()
	return added, work.NewPool(lookers).Overlap(ctx, len(added), func(ctx context.Context, i int) error {
		added[i].place, _ = s.warehouse.Locate(ctx, added[i].name)
		return ctx.Err()
	})
}

func (s *Service) notePresence(t *watched, listed bool) {
	wasMissing := !t.missingSince.IsZero()
	switch {
	case listed && !wasMissing:
	case listed && !t.busy: // it may be another table of the same name
		t.missingSince = time.Time{}
		t.place.Format = ""
		t.assessment, t.gain = assessment{}, nil
		t.adopt(s.config)
	case listed:
	case !t.busy && (t.policy.Skip || wasMissing && time.Since(t.missingSince) > missingKept):
		delete(s.tables, t.name)
	case !wasMissing:
		t.missingSince = time.Now()
		s.log.Warn("the table is missing", "table", t.name)
	}
}

// findUnmatched logs a rule when it begins to match nothing.
func (s *Service) findUnmatched() {
	unmatched := s.config.Unmatched(s.subjects())
	for _, rule := range unmatched {
		isKnown := slices.ContainsFunc(s.unmatched, func(known policy.Unmatched) bool { return known.Match == rule.Match })
		if !isKnown {
			s.log.Warn(rule.String(), "file", s.config.File)
		}
	}
	s.unmatched = unmatched
}

// subjects returns the tables that are there, in order.
func (s *Service) subjects() (subjects []policy.Subject) {
	for _, t := range s.tables {
		if t.missingSince.IsZero() {
			subjects = append(subjects, t.subject())
		}
	}
	slices.SortFunc(subjects, func(a, b policy.Subject) int { return strings.Compare(a.Name, b.Name) })
	return subjects
}

// deletionsHeld reports whether a rule that protects tables matches none, and so may have missed its own.
func (s *Service) deletionsHeld() bool {
	return slices.ContainsFunc(s.unmatched, func(rule policy.Unmatched) bool { return rule.Protects })
}
