// Package local is the store of a folder on a local disk.
package local

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"

	"lakecomb/internal/storage"
	"lakecomb/internal/table"
)

// Backend opens paths and file: URLs.
type Backend struct{}

// At implements [storage.Backend].
func (Backend) At(_ context.Context, location string) (storage.Store, error) {
	const scheme = "file:"
	if !strings.HasPrefix(strings.ToLower(location), scheme) {
		return New(location), nil
	}
	// A '#' or '?' is part of the path, as in the locations that Hadoop prints.
	root := location[len(scheme):]
	if rest, hasHost := strings.CutPrefix(root, "//"); hasHost {
		root = strings.TrimPrefix(rest, "localhost")
		if !strings.HasPrefix(root, "/") {
			return nil, table.Usagef("a file: URL has the form file:///path, without a host")
		}
	}
	if plain, err := url.PathUnescape(root); err == nil {
		root = plain
	}
	return New(root), nil
}

// Store is a folder on a local disk.
type Store struct {
	root string

	mu sync.Mutex
	// made holds the folders that this store created. They go again with their last file.
	made map[string]bool
}

// New returns the store rooted at a folder, which need not exist yet.
func New(root string) *Store {
	return &Store{root: filepath.Clean(root), made: map[string]bool{}}
}

// Parent implements [storage.Store].
func (l *Store) Parent() (storage.Store, string) {
	return New(filepath.Dir(l.root)), filepath.Base(l.root)
}

// URL implements [storage.Store].
func (l *Store) URL() string {
	root, err := filepath.Abs(l.root)
	if err != nil {
		root = l.root
	}
	return "file:" + filepath.ToSlash(root)
}

// Traits implements [storage.Store].
func (*Store) Traits() storage.Traits {
	return storage.Traits{AtomicCreate: true, AtomicRename: true, Folders: true, ReadableUnfinished: true}
}

// CheckCommits implements [storage.Store]. A disk without hard links fails the commit itself.
func (l *Store) CheckCommits(context.Context) error { return nil }

// Uploads implements [storage.Store]. A disk lists unfinished files as it does any other.
func (l *Store) Uploads(context.Context) ([]storage.Upload, error) { return nil, nil }

// AbortUpload implements [storage.Store].
func (l *Store) AbortUpload(ctx context.Context, upload storage.Upload) error {
	return l.Remove(ctx, upload.Name)
}

func (l *Store) resolve(ctx context.Context, name string) (string, error) {
	if !filepath.IsLocal(name) {
		return "", named(name, storage.ErrOutside)
	}
	return filepath.Join(l.root, filepath.FromSlash(name)), ctx.Err()
}

func named(name string, err error) error {
	if err == nil {
		return nil
	}
	if cause := errors.Unwrap(err); cause != nil {
		err = cause
	}
	return &storage.FileError{Name: name, Cause: err}
}

type localFile struct {
	*os.File
	name string
	size int64
}

func (f localFile) Size() int64 { return f.size }

func (f localFile) ReadAt(p []byte, offset int64) (int, error) {
	n, err := f.File.ReadAt(p, offset)
	if errors.Is(err, io.EOF) {
		err = io.ErrUnexpectedEOF
	}
	return n, named(f.name, err)
}

// Open implements [storage.Store].
func (l *Store) Open(ctx context.Context, name string) (storage.File, error) {
	full, err := l.resolve(ctx, name)
	if err != nil {
		return nil, err
	}
	// Without O_NONBLOCK, a named pipe in a file's place would hang the open.
	file, err := os.OpenFile(full, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, named(name, err)
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = errors.New("not a regular file")
	}
	if err != nil {
		_ = file.Close()
		return nil, named(name, err)
	}
	return localFile{file, name, info.Size()}, nil
}

// List implements [storage.Store].
func (l *Store) List(ctx context.Context, dir string) ([]storage.Entry, error) {
	full, err := l.resolve(ctx, dir)
	if err != nil {
		return nil, err
	}
	found, err := os.ReadDir(full)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	entries := make([]storage.Entry, 0, len(found))
	for _, entry := range found {
		if entry.IsDir() {
			entries = append(entries, storage.Entry{Name: entry.Name(), Dir: true})
		} else if info, err := os.Stat(filepath.Join(full, entry.Name())); err != nil {
			if _, err := entry.Info(); !errors.Is(err, fs.ErrNotExist) { // else it went since the folder was read
				entries = append(entries, storage.Entry{Name: entry.Name(), Link: true})
			}
		} else {
			entries = append(
				entries,
				storage.Entry{
					Name:     entry.Name(),
					Size:     info.Size(),
					Modified: info.ModTime(),
					Link:     entry.Type()&fs.ModeSymlink != 0,
				},
			)
		}
	}
	return entries, named(dir, err)
}
