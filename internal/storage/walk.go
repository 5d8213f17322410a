package storage

import (
	"context"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"
)

// Walk returns the files under the root, by their whole names and in that order. It enters only the
// folders that are wanted, and neither follows nor returns links.
func Walk(ctx context.Context, store Store, wanted func(dir string) bool) (files []Entry, err error) {
	var mu sync.Mutex
	for dirs := []string{"."}; len(dirs) > 0; {
		var below []string
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(max(1, store.Traits().Requests))
		for _, dir := range dirs {
			group.Go(func() error {
				entries, err := store.List(ctx, dir)
				mu.Lock()
				defer mu.Unlock()
				for _, entry := range entries {
					entry.Name = path.Join(dir, entry.Name)
					if entry.Dir && wanted(entry.Name) {
						below = append(below, entry.Name)
					} else if !entry.Dir && !entry.Link {
						files = append(files, entry)
					}
				}
				return err
			})
		}
		if err := group.Wait(); err != nil {
			return nil, err
		}
		dirs = below
	}
	slices.SortFunc(files, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	return files, nil
}

// RemoveAll deletes files in no fixed order.
func RemoveAll(ctx context.Context, store Store, names []string) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(max(1, store.Traits().Requests))
	for _, name := range names {
		group.Go(func() error { return store.Remove(ctx, name) })
	}
	return group.Wait()
}

// RemoveWithChecksums is like [RemoveAll], but also removes the checksum that Hadoop keeps beside each file on a disk.
func RemoveWithChecksums(ctx context.Context, store Store, names []string) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(max(runtime.GOMAXPROCS(0), store.Traits().Requests))
	for _, name := range names {
		group.Go(func() error {
			if !store.Traits().Remote {
				if err := store.Remove(ctx, path.Join(path.Dir(name), "."+path.Base(name)+".crc")); err != nil {
					return err
				}
			}
			return store.Remove(ctx, name)
		})
	}
	return group.Wait()
}
