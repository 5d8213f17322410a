package paimon

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"lakecomb/internal/paimon/manifest"
	"lakecomb/internal/storage"
	"lakecomb/internal/table"
)

const manifestDir = "manifest"

// readAvro opens a file in the manifest folder and hands it to read. An Avro file that is cut between
// two blocks looks whole, so its size is checked wherever metadata states one.
func (t *Table) readAvro(ctx context.Context, name string, size int64, read func(*manifest.File) error) error {
	name, err := child(manifestDir, name)
	if err != nil {
		return err
	}
	data, err := storage.ReadFile(ctx, t.store, name)
	if err != nil {
		return err
	}
	if size > 0 && int64(len(data)) != size {
		return fmt.Errorf("%s: truncated or damaged: it has %d bytes, but should have %d", name, len(data), size)
	}
	file, err := t.avro.Open(data)
	if err == nil {
		err = read(file)
	}
	var outer visitError
	switch {
	case err == nil:
		return nil
	case errors.As(err, &outer):
		return outer.error
	case errors.Is(err, table.ErrUnsupported):
		return fmt.Errorf("%s: %w", name, err)
	}
	return fmt.Errorf("%s: truncated or damaged: %w", name, err)
}

// visitError is a failure that is not the fault of the file being read.
type visitError struct{ error }

// manifestsOf returns a snapshot's manifests, oldest first.
func (t *Table) manifestsOf(ctx context.Context, s *snapshot) ([]*manifest.Meta, error) {
	if s.ID == 0 {
		return nil, nil
	}
	var all []*manifest.Meta
	read := func(file *manifest.File) error {
		metas, err := file.Metas()
		all = append(all, metas...)
		return err
	}
	if err := t.readAvro(ctx, s.BaseList, s.BaseListSize, read); err != nil {
		return nil, err
	}
	err := t.readAvro(ctx, s.DeltaList, s.DeltaListSize, read)
	return all, err
}

// entries calls visit with each entry of a manifest. The entry is valid only during the call.
func (t *Table) entries(ctx context.Context, meta *manifest.Meta, visit func(*manifest.Entry) error) error {
	return t.readAvro(ctx, meta.Name, meta.Size, func(file *manifest.File) error {
		var counts [2]int64
		err := file.Entries(func(e *manifest.Entry) error {
			counts[e.Kind]++
			if err := visit(e); err != nil {
				return visitError{err}
			}
			return nil
		})
		if err == nil && counts != [2]int64{meta.Added, meta.Deleted} {
			return fmt.Errorf("it adds %d files and deletes %d, but its list says %d and %d", counts[0], counts[1], meta.Added, meta.Deleted)
		}
		return err
	})
}

// deletions returns what the manifests delete.
func (t *Table) deletions(ctx context.Context, metas []*manifest.Meta) (map[manifest.ID]struct{}, error) {
	metas = slices.DeleteFunc(slices.Clone(metas), func(m *manifest.Meta) bool { return m.Deleted == 0 })
	var mu sync.Mutex
	deleted := map[manifest.ID]struct{}{}
	return deleted, t.pool.Overlap(ctx, len(metas), func(ctx context.Context, i int) error {
		return t.entries(ctx, metas[i], func(e *manifest.Entry) error {
			if e.Kind == manifest.Delete {
				id := e.ID()
				mu.Lock()
				defer mu.Unlock()
				deleted[id] = struct{}{}
			}
			return nil
		})
	})
}

// live calls visit with each ADD that no DELETE matches, which is how Paimon's scan finds a snapshot's
// files. Manifests are read in parallel, so visit also gets the manifest's position.
func (t *Table) live(ctx context.Context, metas []*manifest.Meta, visit func(position int, e *manifest.Entry) error) error {
	deleted, err := t.deletions(ctx, metas)
	if err != nil {
		return err
	}
	return t.pool.Overlap(ctx, len(metas), func(ctx context.Context, i int) error {
		return t.entries(ctx, metas[i], func(e *manifest.Entry) error {
			if e.Kind == manifest.Delete {
				return nil
			}
			if len(deleted) > 0 {
				if _, gone := deleted[e.ID()]; gone {
					return nil
				}
			}
			return visit(i, e)
		})
	})
}

// writeManifests writes entries in their order, as manifests of the target size.
func (t *Table) writeManifests(ctx context.Context, store storage.Store, entries []*manifest.Entry) ([]*manifest.Meta, error) {
	schemas := []*manifest.Schema{manifest.EntrySchema()}
	for _, e := range entries {
		if !slices.Contains(schemas, e.Schema) {
			schemas = append(schemas, e.Schema)
		}
	}
	schema, err := manifest.Cover(schemas...)
	if err != nil {
		return nil, err
	}
	var metas []*manifest.Meta
	for len(entries) > 0 {
		b := t.newBuilder(schema)
		for ; len(entries) > 0 && (b.Len() == 0 || b.Size() < t.config.manifestSize); entries = entries[1:] {
			if err := b.Add(entries[0]); err != nil {
				return nil, err
			}
		}
		meta, err := t.finishManifest(ctx, store, b)
		if err != nil {
			return nil, err
		}
		metas = append(metas, meta)
	}
	return metas, nil
}

func (t *Table) newBuilder(schema *manifest.Schema) *manifest.Builder {
	return manifest.NewBuilder(schema, t.config.manifestCodec, t.config.paths.fields)
}

func (t *Table) finishManifest(ctx context.Context, store storage.Store, b *manifest.Builder) (*manifest.Meta, error) {
	data, meta, err := b.Finish(t.newName("manifest-"))
	if err != nil {
		return nil, err
	}
	return meta, storage.WriteFile(ctx, store, manifestDir+"/"+meta.Name, data)
}

func (t *Table) writeList(ctx context.Context, store storage.Store, metas []*manifest.Meta) (name string, size int64, err error) {
	data, err := manifest.EncodeList(metas, t.config.manifestCodec)
	if err != nil {
		return "", 0, err
	}
	name = t.newName("manifest-list-")
	return name, int64(len(data)), storage.WriteFile(ctx, store, manifestDir+"/"+name, data)
}
