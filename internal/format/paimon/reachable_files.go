package paimon

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math/big"
	"path"
	"slices"
	"strings"
	"sync"

	"lakecomb/internal/format/paimon/manifest"
	"lakecomb/internal/storage"
)

func (n *reachable) addIndexes(ctx context.Context) error {
	names := slices.Collect(maps.Keys(n.indexes))
	return n.pool.Overlap(ctx, len(names), func(ctx context.Context, i int) error {
		var index *manifest.Index
		references := n.indexes[names[i]]
		err := n.manifests.readAvro(ctx, names[i], 0, func(file *manifest.File) (err error) {
			index, err = file.Index()
			return err
		})
		if err = cmp.Or(err, n.note(manifestDir, names[i], references, references)); err != nil {
			return n.noteMissing(err, references)
		}
		for _, file := range index.Files {
			slot, err := n.slots.get(bucketID{partition: string(file.Partition), bucket: file.Bucket})
			if err != nil {
				return fmt.Errorf("%s/%s: %w", manifestDir, names[i], err)
			}
			if file.ExternalPath != "" {
				n.noteExternal(storage.CleanURL(file.ExternalPath), references, references)
			}
			// Which of the two places a file is in depends on its kind and on the options of its day.
			if err := cmp.Or(
				n.note("index", file.Name, references, references),
				n.note(slot.Dir, file.Name, references, references),
			); err != nil {
				return err
			}
		}
		return nil
	})
}

// fileHistory is the references that delete a file, and those in which an ADD of it has been seen.
type fileHistory struct{ deleted, added big.Int }

func (n *reachable) addDataFiles(ctx context.Context) error {
	all := slices.DeleteFunc(slices.Collect(maps.Values(n.listed)), func(m *listedManifest) bool { return m.users().Sign() == 0 })
	var mu sync.Mutex
	histories := map[manifest.ID]*fileHistory{}
	err := n.pool.Overlap(ctx, len(all), func(ctx context.Context, i int) error {
		if all[i].Deleted == 0 {
			return nil
		}
		err := n.manifests.entries(ctx, all[i].Meta, func(e *manifest.Entry) error {
			if e.Kind == manifest.Delete {
				mu.Lock()
				defer mu.Unlock()
				histories[e.ID()] = cmp.Or(histories[e.ID()], new(fileHistory))
				histories[e.ID()].deleted.Or(&histories[e.ID()].deleted, &all[i].by[useLive])
			}
			return nil
		})
		return n.noteMissing(err, all[i].users())
	})
	if err != nil {
		return err
	}
	return n.pool.Overlap(ctx, len(all), func(ctx context.Context, i int) error {
		m := all[i]
		checked := false
		references := m.users()
		files := &m.by[useLive]
		err := n.manifests.entries(ctx, m.Meta, func(e *manifest.Entry) error {
			if !checked {
				if field := e.Schema.UnknownEntryField(); field != "" {
					return unknownField(m.Name, field)
				}
				checked = true
			}
			live := references
			f := histories[e.ID()]
			if e.Kind == manifest.Delete {
				live = &m.by[useRemoved]
			} else if f != nil {
				mu.Lock()
				again := new(big.Int).And(&f.added, files) // one that is added twice may have come back after its DELETE
				f.added.Or(&f.added, files)
				mu.Unlock()
				live = new(big.Int).AndNot(files, &f.deleted)
				live.Or(live, again.Or(again, &m.by[useAdded]))
			}
			return n.addEntry(m, e, references, live)
		})
		return n.noteMissing(err, references)
	})
}

func (n *reachable) addEntry(m *listedManifest, e *manifest.Entry, references, live *big.Int) error {
	file, err := n.slots.dataFile(e)
	if err != nil {
		return fmt.Errorf("%s/%s: %w", manifestDir, m.Name, err)
	}
	for _, name := range append(e.ExtraFiles(), path.Base(file.Path)) {
		if name != path.Base(file.Path) && !knownCompanion(name) {
			return unknownCompanion(file.Path, name)
		}
		if err := n.note(file.Slot.Dir, name, references, live); err != nil {
			return err
		}
		if storage.IsURL(file.Path) {
			n.noteExternal(storage.Beside(file.Path, name), references, live)
		}
	}
	return nil
}

// wants reports whether a file is needed, or is Hadoop's checksum of one that is.
func (n *reachable) wants(name string) bool { return n.needed[path.Base(checksummed(name))] }

// checksummed returns the file that a checksum file is of, and any other name as it is.
func checksummed(name string) string {
	if base := path.Base(name); len(base) > 5 && base[0] == '.' && strings.HasSuffix(base, ".crc") {
		return storage.Beside(name, base[1:len(base)-4])
	}
	return name
}
