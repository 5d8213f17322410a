// Package marker keeps the markers of a pending instant: the list of the files that it may have
// written, by which anyone can roll it back. It must not know what those files hold.
//
// The layout is that of Hudi's timeline server, a few lists in one folder, which every Hudi reads
// whatever kind of markers it writes itself.
package marker

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"lakecomb/internal/storage"
)

const (
	// Dir holds a folder for each instant, relative to the table.
	Dir      = ".hoodie/.temp"
	prefix   = "MARKERS"
	typeFile = prefix + ".type"
	infix    = ".marker."
)

// Folder is the markers of one instant.
type Folder struct {
	Store storage.Store
	Path  string
}

// Of returns the folder of an instant of the table at root.
func Of(store storage.Store, root, instant string) Folder {
	return Folder{store, path.Join(root, Dir, instant)}
}

// Start says how the markers are kept. It comes before the first of them.
func (f Folder) Start(ctx context.Context) error {
	return f.Store.Put(ctx, path.Join(f.Path, typeFile), []byte("TIMELINE_SERVER_BASED"))
}

// Add marks files that are about to be created, in the list of that number.
func (f Folder) Add(ctx context.Context, list int, files ...string) error {
	var lines []byte
	for _, file := range files {
		lines = append(lines, file+infix+"CREATE\n"...)
	}
	return f.Store.Put(ctx, path.Join(f.Path, fmt.Sprint(prefix, list)), lines)
}

// Files returns the marked files, relative to their table. It reports whether the folder also has
// markers of another kind.
func (f Folder) Files(ctx context.Context) (files []string, others bool, err error) {
	entries, err := f.Store.List(ctx, f.Path)
	for _, entry := range entries {
		if entry.Dir || !strings.HasPrefix(entry.Name, ".") && strings.Contains(entry.Name, infix) {
			others = true
		} else if strings.HasPrefix(entry.Name, prefix) && entry.Name != typeFile {
			data, err := storage.ReadFile(ctx, f.Store, path.Join(f.Path, entry.Name))
			if err != nil {
				return nil, false, err
			}
			for line := range strings.Lines(string(data)) {
				if end := strings.LastIndex(line, infix); end > 0 {
					files = append(files, line[:end])
				}
			}
		}
	}
	return files, others, err
}

// Remove deletes the folder, and of its files those that are named last of all.
func (f Folder) Remove(ctx context.Context, last ...string) error {
	entries, err := f.Store.List(ctx, f.Path)
	if err != nil {
		return err
	}
	var names []string
	for _, entry := range entries {
		if !slices.Contains(last, entry.Name) {
			names = append(names, entry.Name)
		}
	}
	for _, name := range append(append(names, last...), ".") {
		if err := f.Store.Remove(ctx, path.Join(f.Path, name)); err != nil {
			return err
		}
	}
	return nil
}

// each visits everything in a folder of markers, which has subfolders if each marker is a file. A folder comes after what it holds.
func (f Folder) each(ctx context.Context, visit func(name string, entry storage.Entry)) error {
	entries, err := f.Store.List(ctx, f.Path)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		name := path.Join(f.Path, entry.Name)
		if entry.Dir {
			if err := (Folder{f.Store, name}).each(ctx, visit); err != nil {
				return err
			}
		}
		visit(name, entry)
	}
	return nil
}

// LastWritten returns the time of the newest marker, or zero if there is none.
func (f Folder) LastWritten(ctx context.Context) (last time.Time, err error) {
	err = f.each(ctx, func(_ string, entry storage.Entry) {
		if entry.Modified.After(last) {
			last = entry.Modified
		}
	})
	return last, err
}

// RemoveAll removes the folder, whoever wrote it.
func (f Folder) RemoveAll(ctx context.Context) error {
	var files, folders []string
	err := f.each(ctx, func(name string, entry storage.Entry) {
		if entry.Dir {
			folders = append(folders, name)
		} else {
			files = append(files, name)
		}
	})
	if err != nil {
		return err
	}
	if err := storage.RemoveAll(ctx, f.Store, files); err != nil {
		return err
	}
	for _, name := range append(folders, f.Path) {
		if err := f.Store.Remove(ctx, name); err != nil {
			return err
		}
	}
	return nil
}
