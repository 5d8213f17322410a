package lakecomb

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"lakecomb/internal/parquet"
	"lakecomb/internal/storage"
	"lakecomb/internal/table"
)

// sourceFiles are the Parquet files of an import.
type sourceFiles struct {
	store   storage.Store
	names   []string
	skipped []Skipped
}

func findSources(ctx context.Context, source string) (*sourceFiles, error) {
	store, err := storeAt(ctx, source)
	if err != nil {
		return nil, err
	}
	s := &sourceFiles{store: store, skipped: []Skipped{}}
	switch file, err := store.Open(ctx, "."); {
	case errors.Is(err, fs.ErrNotExist):
		// An object store has folders only by the files in them.
		if entries, err := store.List(ctx, "."); err == nil && len(entries) == 0 {
			return nil, fmt.Errorf("%s: no such file or folder", source)
		}
	case err == nil:
		_ = file.Close()
		var name string
		s.store, name = store.Parent()
		s.names = []string{name}
		return s, nil
	}
	if err := s.walk(ctx, "."); err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	if len(s.names) == 0 {
		return nil, fmt.Errorf("%s: the folder holds no .parquet file", source)
	}
	return s, nil
}

func (s *sourceFiles) walk(ctx context.Context, dir string) error {
	entries, err := s.store.List(ctx, dir)
	if err != nil {
		return err
	}
	if f, found := formatOf(entries); found {
		return table.Usagef("the folder %q is a %s table, whose files include rows that no longer count", dir, f.name)
	}
	for _, entry := range entries {
		name := path.Join(dir, entry.Name)
		switch extension := strings.ToLower(path.Ext(name)); {
		case strings.HasPrefix(entry.Name, ".") || strings.HasPrefix(entry.Name, "_") && !strings.Contains(entry.Name, "="):
			// Engines keep their markers, checksums and unfinished output under such names.
		case entry.Dir:
			if err := s.walk(ctx, name); err != nil {
				return err
			}
		case extension == ".parquet" || extension == ".parq" || extension == ".pq":
			s.names = append(s.names, name)
		default:
			s.skipped = append(s.skipped, Skipped{name, "its name does not end in .parquet"})
		}
	}
	return nil
}

// schema returns the columns that all the files have. Every field is optional, as engines make it.
func (s *sourceFiles) schema(ctx context.Context) (table.Schema, error) {
	var first table.Schema
	for _, name := range s.names {
		file, err := parquet.Open(ctx, s.store, name)
		if err != nil {
			return nil, err
		}
		schema, err := file.Schema()
		file.Close()
		if err != nil {
			return nil, err
		}
		if first == nil {
			first = schema
		}
		if _, err := schema.AlignedWith(first); err != nil {
			return nil, fmt.Errorf("%s does not have the columns of %s: %w", name, s.names[0], err)
		}
		for folder := range strings.SplitSeq(path.Dir(name), "/") {
			if column, _, found := strings.Cut(folder, "="); found && !slices.Contains(schema.Names(), column) {
				return nil, table.Unsupportedf("%s: column %q is only in the folder's name, and would be lost; write it into the files first", name, column)
			}
		}
	}
	return first.Optional(), nil
}
