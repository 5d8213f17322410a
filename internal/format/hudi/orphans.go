package hudi

import (
	"context"
	"errors"
	"path"
	"strings"
	"time"

	"lakecomb/internal/format/hudi/marker"
	"lakecomb/internal/format/hudi/slice"
	"lakecomb/internal/format/hudi/timeline"
	"lakecomb/internal/storage"
	"lakecomb/internal/sweep"
	"lakecomb/internal/table"
)

// Orphans implements [table.Sweeper]. It takes only what Lakecomb left. A rollback or a clean has the rest.
func (t *Table) Orphans(ctx context.Context, before time.Time) (*table.Garbage, error) {
	stored, err := storage.Walk(ctx, t.store, func(string) bool { return true })
	if err != nil {
		return nil, err
	}
	// The timeline must be newer than the listing, or the files of a new instant would seem to have none.
	now, err := t.newestView(ctx)
	if err != nil {
		return nil, err
	}
	return recovery{now.Table}.orphans(ctx, now, stored, before)
}

func (r recovery) orphans(ctx context.Context, now *View, stored []storage.Entry, before time.Time) (*table.Garbage, error) {
	s := sweep.New(r.store, before)
	left, err := r.leftInstants(ctx, stored, s)
	if err != nil {
		return nil, err
	}
	lost, err := r.lostJobs(ctx)
	if err != nil {
		return nil, err
	}
	strays := strayFiles(lost)
	records := map[string]bool{}
	for _, run := range lost {
		records[run.record.Path+"/"] = run.gone || run.written.Before(before)
	}
	var undone []table.StoredFile
	present := map[string]bool{}
	for _, file := range stored {
		present[file.Name] = true
	}
	for _, file := range stored {
		dir, name := path.Split(file.Name)
		data, isData := slice.Parse(name, 0)
		isData = isData && data.Version == 0 && isOurs(data) && !strings.HasPrefix(dir, ".")
		instant, _, _ := strings.Cut(path.Base(dir), "_")
		switch {
		case storage.IsTemporary(file.Name), name == undoName && !present[dir+ownerName]:
			s.Add(file)
		case strays[file.Name], records[dir], isData && left[data.Instant] != nil && !r.timeline.Committed(data.Instant),
			(strings.Contains(dir, marker.Dir+"/") || strings.HasPrefix(dir, recordsDir+"/")) && left[instant] != nil:
			undone = append(undone, table.StoredFile{Path: file.Name, Size: file.Size})
		case isData && (r.timeline.RolledBack(data.Instant)):
			s.Add(file)
		}
	}
	err = s.AddUploads(ctx, func(name string) bool {
		file, ok := slice.Parse(path.Base(name), 0)
		pending := r.timeline.Write(file.Instant)
		return ok && strings.Count(file.Token, "-") == 2 && len(strings.Split(file.Token, "-")[1]) == 10 &&
			(pending == nil || pending.State == timeline.Completed || left[file.Instant] != nil || file.Version > 0)
	})
	garbage := s.Garbage(func(ctx context.Context) error {
		// A pending instant blocks the writers, so it goes even if no lock is chosen, as that of a job that fails does.
		if err := now.CheckLock(ctx); len(left) > 0 && err != nil && !errors.Is(err, table.ErrNoLock) {
			return err
		}
		if _, err := r.rollBackOrFinishAll(ctx, left); err != nil {
			return err
		}
		lost, err := r.lostJobs(ctx)
		if err == nil {
			_, err = r.removeStrays(ctx, lost, before)
		}
		return err
	})
	garbage.Files = append(garbage.Files, undone...)
	return garbage, err
}

// leftInstants returns the owners of the instants whose jobs have ended, and began long enough ago.
func (r recovery) leftInstants(ctx context.Context, stored []storage.Entry, s *sweep.Sweep) (map[string]*owner, error) {
	left := map[string]*owner{}
	for _, file := range stored {
		if instant := path.Base(path.Dir(file.Name)); file.Name == leaseFile(instant, ownerName) {
			found, err := r.abandoned(ctx, instant)
			if err != nil {
				return nil, err
			}
			if found != nil && s.Old(file.Modified) {
				left[instant] = found
			}
		}
	}
	return left, nil
}
