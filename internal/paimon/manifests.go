package paimon

import (
	"context"
	"errors"
	"fmt"
	"slices"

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
	data, err := t.recent.Read(ctx, t.store, name)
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

// manifestsAt returns a version's snapshot and manifests. No version is the newest.
func (t *Table) manifestsAt(ctx context.Context, version string) (*snapshot, []*manifest.Meta, error) {
	s, err := t.snapshotAt(ctx, version)
	if err != nil {
		return nil, nil, err
	}
	metas, err := t.manifestsOf(ctx, s)
	return s, metas, err
}

// manifestsOf returns a snapshot's manifests, oldest first.
func (t *Table) manifestsOf(ctx context.Context, s *snapshot) ([]*manifest.Meta, error) {
	if s.ID == 0 {
		return nil, nil
	}
	base, err := t.readList(ctx, s.BaseList, s.BaseListSize)
	if err != nil {
		return nil, err
	}
	delta, err := t.readList(ctx, s.DeltaList, s.DeltaListSize)
	return append(base, delta...), err
}

func (t *Table) readList(ctx context.Context, name string, size int64) (metas []*manifest.Meta, err error) {
	err = t.readAvro(ctx, name, size, func(file *manifest.File) (err error) {
		metas, err = file.Metas()
		return err
	})
	return metas, err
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

// live calls visit with each ADD that no DELETE matches, which is how Paimon's scan finds a snapshot's
// files. Manifests are read in parallel, so visit also gets the manifest's position.
func (t *Table) live(ctx context.Context, metas []*manifest.Meta, visit func(position int, e *manifest.Entry) error) error {
	deletes, err := t.deletesOf(ctx, metas)
	if err != nil {
		return err
	}
	return t.pool.Overlap(ctx, len(metas), func(ctx context.Context, i int) error {
		return t.entries(ctx, metas[i], func(e *manifest.Entry) error {
			if e.Kind == manifest.Delete || deletes.find(e) != nil {
				return nil
			}
			return visit(i, e)
		})
	})
}

// coverOf returns a schema that holds the entries of all the manifests.
func (t *Table) coverOf(ctx context.Context, metas []*manifest.Meta) (*manifest.Schema, error) {
	schemas := make([]*manifest.Schema, len(metas))
	err := t.pool.Overlap(ctx, len(metas), func(ctx context.Context, i int) error {
		return t.readAvro(ctx, metas[i].Name, metas[i].Size, func(file *manifest.File) error {
			schemas[i] = file.Schema
			return nil
		})
	})
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(schemas, func(s *manifest.Schema) bool { return !s.Current() }) {
		schemas = slices.Insert(schemas, 0, manifest.EntrySchema())
	}
	return manifest.Cover(schemas...)
}

func (t *Table) writeList(ctx context.Context, store storage.Store, metas []*manifest.Meta) (name string, size int64, err error) {
	data, err := manifest.EncodeList(metas, t.config.manifestCodec)
	if err != nil {
		return "", 0, err
	}
	name = t.newName("manifest-list-")
	return name, int64(len(data)), storage.WriteFile(ctx, store, manifestDir+"/"+name, data)
}
