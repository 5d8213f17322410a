package paimon

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"lakecomb/internal/storage"
	"lakecomb/internal/sweep"
	"lakecomb/internal/table"
)

var (
	bucketDir = regexp.MustCompile(`^bucket-(\d+|postpone)$`)
	// ownDir matches the folders whose files refer to others, and are not referred to.
	ownDir = regexp.MustCompile(`^branch$|^branch/branch-[^/]+$|^(branch/branch-[^/]+/)?(snapshot|schema|tag|changelog|consumer)$`)
)

// referredDir reports whether a folder is for files that snapshots refer to, and whether it is on the way to one.
func (t *Table) referredDir(dir string) (is, leads bool) {
	if slices.Contains([]string{manifestDir, "index", "statistics"}, dir) {
		return true, true
	}
	root := t.config.paths.root
	if root != "." {
		var inside bool
		if dir, inside = strings.CutPrefix(dir, root+"/"); !inside {
			return false, strings.HasPrefix(root+"/", dir+"/")
		}
	}
	fields, folders := t.config.paths.fields, strings.Split(dir, "/")
	for i, folder := range folders[:min(len(folders), len(fields))] {
		if !strings.HasPrefix(folder, escape(fields[i].Name)+"=") {
			return false, false
		}
	}
	is = len(folders) == len(fields)+1 && bucketDir.MatchString(folders[len(fields)])
	return is, is || len(folders) <= len(fields)
}

// Orphans implements [table.Sweeper]. It lists the files before it reads the snapshots, so that one
// which is committed in between is seen to be needed.
func (t *Table) Orphans(ctx context.Context, before time.Time) (*table.Garbage, error) {
	stored, err := storage.Walk(ctx, t.store, func(dir string) bool {
		_, leads := t.referredDir(dir)
		return leads || ownDir.MatchString(dir)
	})
	if err != nil {
		return nil, err
	}
	holders, err := t.readHolders(ctx)
	if err != nil {
		return nil, err
	}
	if err := t.checkNewest(ctx, holders); err != nil {
		return nil, err
	}
	n, err := t.readNeeds(ctx, holders, func(holder) bool { return true })
	if err != nil {
		return nil, err
	}
	present := map[string]bool{}
	for _, file := range stored {
		present[file.Name] = true
	}
	s := sweep.New(t.store, before)
	for _, file := range stored {
		if referred, _ := t.referredDir(path.Dir(file.Name)); referred && !n.wants(file.Name) || storage.IsTemporary(file.Name) ||
			ownDir.MatchString(path.Dir(file.Name)) && !present[checksummed(file.Name)] {
			s.Add(file)
		}
	}
	if err := s.AddUploads(ctx, func(string) bool { return true }); err != nil {
		return nil, err
	}
	return s.Garbage(func(ctx context.Context) error { return t.unchanged(ctx, holders) }), nil
}

// checkNewest refuses a table whose snapshots have gaps, or end before the one that its hint names.
// The files of those that are missing would pass for orphans.
func (t *Table) checkNewest(ctx context.Context, holders []holder) error {
	ids := map[string][]int64{"snapshot": nil}
	for _, h := range holders {
		if strings.HasPrefix(path.Base(h.path), "snapshot-") {
			ids[path.Dir(h.path)] = append(ids[path.Dir(h.path)], h.ID)
		}
	}
	for dir, ids := range ids {
		slices.Sort(ids)
		data, err := storage.ReadFile(ctx, t.store, dir+"/LATEST")
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		hinted, _ := strconv.ParseInt(strings.TrimSpace(string(data)), 10, 64)
		if hinted > slices.Max(append(ids, 0)) {
			if _, err := t.readSnapshot(ctx, fmt.Sprint(dir, "/snapshot-", hinted)); err != nil { // unless it was made just now
				return fmt.Errorf("%s/LATEST names a snapshot that cannot be read: %w", dir, err)
			}
		}
		for i := 1; i < len(ids); i++ {
			if ids[i] != ids[i-1]+1 {
				return fmt.Errorf("%s/snapshot-%d is missing", dir, ids[i-1]+1)
			}
		}
	}
	return nil
}
