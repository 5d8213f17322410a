package paimon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math/big"
	"path"
	"slices"
	"strings"
	"sync"

	"lakecomb/internal/paimon/manifest"
	"lakecomb/internal/table"
)

// needs works out which files some holders need. It reads each manifest once, however many share it:
// a manifest has the set of holders that list it, and a data file is live in those that list its ADD
// and no DELETE of it.
type needs struct {
	*Table
	// kept has a bit for each holder that stays.
	kept big.Int

	mu sync.Mutex
	// needed has names without their folders, which are unique and do not depend on how folders are spelt.
	needed map[string]bool
	// released has the paths that the holders which go refer to, needed or not.
	released  map[string]bool
	manifests map[string]*listed
	indexes   map[string]*big.Int
	slots     slotCache
}

// listed is a manifest, with the holders whose files it lists and those whose changes it lists.
type listed struct {
	*manifest.Meta
	files, changes big.Int
}

func (t *Table) readNeeds(ctx context.Context, holders []holder, stays func(holder) bool) (*needs, error) {
	n := &needs{
		Table: t, needed: map[string]bool{}, released: map[string]bool{}, manifests: map[string]*listed{}, indexes: map[string]*big.Int{},
		slots: slotCache{rules: &t.config.paths},
	}
	for i, h := range holders {
		if stays(h) {
			n.kept.SetBit(&n.kept, i, 1)
		}
	}
	err := t.pool.Requests(ctx, len(holders), func(ctx context.Context, i int) error { return n.addHolder(ctx, holders[i], i) })
	if err == nil {
		err = n.addIndexes(ctx)
	}
	if err == nil {
		err = n.addDataFiles(ctx)
	}
	if errors.Is(err, fs.ErrNotExist) {
		if now, _ := t.holderPaths(ctx); slices.ContainsFunc(holders, func(h holder) bool { return !slices.Contains(now, h.path) }) {
			return nil, table.Conflictf("another writer was expiring snapshots")
		}
	}
	return n, err
}

// note records a file that some holders refer to, of which those in live need it.
func (n *needs) note(dir, name string, holders, live *big.Int) error {
	full, err := child(dir, name)
	if err != nil {
		return err
	}
	var both big.Int
	n.mu.Lock()
	defer n.mu.Unlock()
	if both.And(live, &n.kept).Sign() != 0 {
		n.needed[name] = true
	} else if both.AndNot(holders, &n.kept).Sign() != 0 {
		n.released[full] = true
	}
	return nil
}

func (n *needs) addHolder(ctx context.Context, h holder, position int) error {
	self := new(big.Int).SetBit(new(big.Int), position, 1)
	changes := h.text("changelogManifestList")
	for _, list := range []struct {
		name string
		size int64
	}{{h.BaseList, h.BaseListSize}, {h.DeltaList, h.DeltaListSize}, {changes, 0}} {
		// Where a table produces changelog files, a changelog keeps only those.
		if list.name == "" || h.changelog && list.name != changes && n.config.producesChangelog {
			continue
		}
		metas, err := n.readList(ctx, list.name, list.size)
		// A tag does not keep its snapshot's changelog, and a table may have had another producer.
		if errors.Is(err, fs.ErrNotExist) && (h.changelog != (list.name == changes)) && !strings.HasPrefix(h.path, "snapshot/") {
			continue
		} else if err != nil {
			return err
		}
		if err := n.note(manifestDir, list.name, self, self); err != nil {
			return err
		}
		for _, meta := range metas {
			if field := meta.UnknownField(); field != "" {
				return unknownField(list.name, field)
			}
			if err := n.note(manifestDir, meta.Name, self, self); err != nil {
				return err
			}
			n.list(meta, self, list.name == changes || h.changelog && list.name == h.DeltaList && h.CommitKind != kindCompact, !h.changelog && list.name != changes)
		}
	}
	if h.changelog {
		return nil
	}
	if h.IndexManifest != "" {
		n.mu.Lock()
		n.indexes[h.IndexManifest] = new(big.Int).Or(self, cmp.Or(n.indexes[h.IndexManifest], self))
		n.mu.Unlock()
	}
	if statistics := h.text("statistics"); statistics != "" {
		return n.note("statistics", statistics, self, self)
	}
	return nil
}

func unknownField(file, field string) error {
	return table.Unsupportedf("%s/%s: its field %s is of an unknown kind, and may refer to files", manifestDir, file, field)
}

func (n *needs) list(meta *manifest.Meta, holder *big.Int, changes, files bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	m := n.manifests[meta.Name]
	if m == nil {
		m = &listed{Meta: meta}
		n.manifests[meta.Name] = m
	}
	if changes {
		m.changes.Or(&m.changes, holder)
	} else if files {
		m.files.Or(&m.files, holder)
	}
}

func (n *needs) addIndexes(ctx context.Context) error {
	names := slices.Collect(maps.Keys(n.indexes))
	return n.pool.Overlap(ctx, len(names), func(ctx context.Context, i int) error {
		var index *manifest.Index
		holders := n.indexes[names[i]]
		err := n.readAvro(ctx, names[i], 0, func(file *manifest.File) (err error) {
			index, err = file.Index()
			return err
		})
		if err = cmp.Or(err, n.note(manifestDir, names[i], holders, holders)); err != nil {
			return err
		}
		for _, file := range index.Files {
			slot, err := n.slots.get(place{partition: string(file.Partition), bucket: file.Bucket})
			if err != nil {
				return fmt.Errorf("%s/%s: %w", manifestDir, names[i], err)
			}
			// Which of the two places a file is in depends on its kind and on the options of its day.
			if err := cmp.Or(n.note("index", file.Name, holders, holders), n.note(slot.Dir, file.Name, holders, holders)); err != nil {
				return err
			}
		}
		return nil
	})
}

// fate is the holders that delete a file, and those in which an ADD of it has been seen.
type fate struct{ deleted, added big.Int }

func (n *needs) addDataFiles(ctx context.Context) error {
	all := slices.DeleteFunc(slices.Collect(maps.Values(n.manifests)), func(m *listed) bool { return m.files.Sign()+m.changes.Sign() == 0 })
	var mu sync.Mutex
	fates := map[manifest.ID]*fate{}
	err := n.pool.Overlap(ctx, len(all), func(ctx context.Context, i int) error {
		if all[i].Deleted == 0 {
			return nil
		}
		return n.entries(ctx, all[i].Meta, func(e *manifest.Entry) error {
			if e.Kind == manifest.Delete {
				mu.Lock()
				defer mu.Unlock()
				fates[e.ID()] = cmp.Or(fates[e.ID()], new(fate))
				fates[e.ID()].deleted.Or(&fates[e.ID()].deleted, &all[i].files)
			}
			return nil
		})
	})
	if err != nil {
		return err
	}
	return n.pool.Overlap(ctx, len(all), func(ctx context.Context, i int) error {
		m, checked := all[i], false
		holders := new(big.Int).Or(&m.files, &m.changes)
		return n.entries(ctx, m.Meta, func(e *manifest.Entry) error {
			if !checked {
				if field := e.Schema.UnknownEntryField(); field != "" {
					return unknownField(m.Name, field)
				}
				checked = true
			}
			live := holders
			if f := fates[e.ID()]; e.Kind == manifest.Delete {
				live = new(big.Int)
			} else if f != nil {
				mu.Lock()
				again := new(big.Int).And(&f.added, &m.files) // one that is added twice may have come back after its DELETE
				f.added.Or(&f.added, &m.files)
				mu.Unlock()
				live = new(big.Int).AndNot(&m.files, &f.deleted)
				live.Or(live, again.Or(again, &m.changes))
			}
			return n.addEntry(m, e, holders, live)
		})
	})
}

func (n *needs) addEntry(m *listed, e *manifest.Entry, holders, live *big.Int) error {
	file, err := n.slots.dataFile(e)
	if err != nil {
		return fmt.Errorf("%s/%s: %w", manifestDir, m.Name, err)
	}
	for _, name := range append(e.ExtraFiles(), path.Base(file.Path)) {
		if name != path.Base(file.Path) && !strings.HasSuffix(name, ".index") && !strings.HasPrefix(name, "changelog-") {
			return table.Unsupportedf("%s: its companion file %q is of an unknown kind, and may refer to other files", file.Path, name)
		}
		if err := n.note(file.Slot.Dir, name, holders, live); err != nil {
			return err
		}
	}
	return nil
}

// wants reports whether a file is needed, or is Hadoop's checksum of one that is.
func (n *needs) wants(name string) bool { return n.needed[path.Base(checksummed(name))] }

// checksummed returns the file that a checksum file is of, and any other name as it is.
func checksummed(name string) string {
	if base := path.Base(name); len(base) > 5 && base[0] == '.' && strings.HasSuffix(base, ".crc") {
		return path.Join(path.Dir(name), base[1:len(base)-4])
	}
	return name
}
