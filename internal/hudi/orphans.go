package hudi

import (
	"context"
	"path"
	"strings"
	"time"

	"lakecomb/internal/hudi/marker"
	"lakecomb/internal/hudi/slice"
	"lakecomb/internal/hudi/timeline"
	"lakecomb/internal/storage"
	"lakecomb/internal/sweep"
	"lakecomb/internal/table"
)

// Orphans implements [table.Sweeper]. It takes only what Lakecomb left. Hudi's cleaner has the rest.
func (t *Table) Orphans(ctx context.Context, before time.Time) (*table.Garbage, error) {
	stored, err := storage.Walk(ctx, t.store, func(string) bool { return true })
	if err != nil {
		return nil, err
	}
	// The timeline must be newer than the listing, or the files of a new instant would seem to have none.
	if t, err = t.reopen(ctx); err != nil {
		return nil, err
	}
	s := sweep.New(t.store, before)
	left, err := t.leftInstants(ctx, stored, s)
	if err != nil {
		return nil, err
	}
	var undone []table.StoredFile
	present := map[string]bool{}
	for _, file := range stored {
		present[file.Name] = true
	}
	for _, file := range stored {
		dir, name := path.Split(file.Name)
		data, isData := slice.Parse(name, 0)
		isData = isData && data.Version == 0 && isOurs(data) && !t.timeline.Committed(data.Instant)
		switch instant := path.Base(dir); {
		case storage.IsTemporary(file.Name), isData && t.timeline.Write(data.Instant) == nil && left[data.Instant] == nil:
			s.Add(file)
		case name == undoName && !present[dir+ownerName]:
			s.Add(file)
		case isData && left[data.Instant] != nil, strings.Contains(dir, marker.Dir+"/") && left[instant] != nil:
			undone = append(undone, table.StoredFile{Path: file.Name, Size: file.Size})
		}
	}
	err = s.AddUploads(ctx, func(name string) bool {
		file, ok := slice.Parse(path.Base(name), 0)
		pending := t.timeline.Write(file.Instant)
		return ok && strings.Count(file.Token, "-") == 2 && len(strings.Split(file.Token, "-")[1]) == 10 &&
			(pending == nil || pending.State == timeline.Completed || left[file.Instant] != nil || file.Version > 0)
	})
	garbage := s.Garbage(func(ctx context.Context) error {
		if len(left) == 0 {
			return nil
		} else if err := t.Unguarded(ctx); err != nil {
			return err
		}
		_, err := t.settleAll(ctx, left)
		return err
	})
	garbage.Files = append(garbage.Files, undone...)
	return garbage, err
}

// leftInstants returns the owners of the instants whose runs have ended, and began long enough ago.
func (t *Table) leftInstants(ctx context.Context, stored []storage.Entry, s *sweep.Sweep) (map[string]*owner, error) {
	left := map[string]*owner{}
	for _, file := range stored {
		if instant := path.Base(path.Dir(file.Name)); file.Name == leaseFile(instant, ownerName) {
			if found, err := t.abandoned(ctx, instant); err != nil {
				return nil, err
			} else if found != nil && s.Old(file.Modified) {
				left[instant] = found
			}
		}
	}
	return left, nil
}
