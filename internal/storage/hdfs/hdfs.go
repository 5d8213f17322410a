package hdfs

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/colinmarc/hdfs/v2"

	"lakecomb/internal/storage"
)

// Store is a folder in a cluster.
type Store struct {
	*cluster
	root string
}

// URL implements [storage.Store].
func (s *Store) URL() string { return "hdfs://" + path.Join(s.name, s.root) }

// Parent implements [storage.Store].
func (s *Store) Parent() (storage.Store, string) {
	return &Store{s.cluster, path.Dir(s.root)}, path.Base(s.root)
}

// Traits implements [storage.Store].
func (*Store) Traits() storage.Traits {
	return storage.Traits{AtomicCreate: true, AtomicRename: true, Folders: true, Remote: true, Requests: 8}
}

func (s *Store) resolve(ctx context.Context, name string) (string, error) {
	if !filepath.IsLocal(name) {
		return "", &storage.FileError{Name: name, Cause: storage.ErrOutside}
	}
	return path.Join(s.root, name), ctx.Err()
}

// List implements [storage.Store].
func (s *Store) List(ctx context.Context, dir string) (entries []storage.Entry, err error) {
	full, err := s.resolve(ctx, dir)
	if err != nil {
		return nil, err
	}
	var found []fs.FileInfo
	err = repeat(ctx, dir, func() error {
		folder, err := s.client.Open(full)
		if err != nil {
			return err
		}
		defer folder.Close()
		if !folder.Stat().IsDir() {
			return errors.Join(syscall.ENOTDIR, fs.ErrInvalid)
		}
		found, err = folder.Readdir(0)
		return err
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	for _, info := range found {
		entry := storage.Entry{Name: info.Name(), Dir: info.IsDir()}
		if !entry.Dir {
			entry.Size, entry.Modified = info.Size(), info.ModTime()
		}
		entries = append(entries, entry)
	}
	slices.SortFunc(entries, func(a, b storage.Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries, err
}

// Remove implements [storage.Store].
func (s *Store) Remove(ctx context.Context, name string) error {
	full, err := s.resolve(ctx, name)
	if err != nil {
		return err
	}
	err = repeat(ctx, name, func() error { return s.client.Remove(full) })
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// Uploads implements [storage.Store]. An unfinished file is listed like any other.
func (*Store) Uploads(context.Context) ([]storage.Upload, error) { return nil, nil }

// AbortUpload implements [storage.Store].
func (*Store) AbortUpload(context.Context, storage.Upload) error { return nil }

// file serves each read with a reader of its own, since the library's have one position.
type file struct {
	store      *Store
	ctx        context.Context
	name, full string
	info       fs.FileInfo

	mu   sync.Mutex
	idle []*hdfs.FileReader
}

// Open implements [storage.Store].
func (s *Store) Open(ctx context.Context, name string) (storage.File, error) {
	return s.open(ctx, name)
}

func (s *Store) open(ctx context.Context, name string) (_ *file, err error) {
	f := &file{store: s, ctx: ctx, name: name}
	if f.full, err = s.resolve(ctx, name); err != nil {
		return nil, err
	}
	var reader *hdfs.FileReader
	err = repeat(ctx, name, func() (err error) {
		reader, err = s.client.Open(f.full)
		return err
	})
	if err != nil {
		return nil, err
	}
	f.info, f.idle = reader.Stat(), []*hdfs.FileReader{reader}
	if f.info.IsDir() {
		return nil, &storage.FileError{Name: name, Cause: syscall.EISDIR}
	}
	return f, nil
}

func (f *file) Size() int64 { return f.info.Size() }

func (f *file) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, reader := range f.idle {
		_ = reader.Close() // nothing was written, so nothing can be lost
	}
	f.idle = nil
	return nil
}

var errReplaced = errors.New("the file was replaced while it was being read")

func idOf(info fs.FileInfo) uint64 { return info.Sys().(*hdfs.FileStatus).GetFileId() }

func (f *file) takeReader() (*hdfs.FileReader, error) {
	f.mu.Lock()
	if n := len(f.idle); n > 0 {
		defer f.mu.Unlock()
		reader := f.idle[n-1]
		f.idle = f.idle[:n-1]
		return reader, nil
	}
	f.mu.Unlock()
	return f.store.client.Open(f.full)
}

func (f *file) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 || int64(len(p)) > f.Size()-offset {
		return 0, &storage.FileError{Name: f.name, Cause: io.ErrUnexpectedEOF}
	}
	if len(p) == 0 {
		return 0, nil
	}
	replaced := false
	err := repeat(f.ctx, f.name, func() error {
		reader, err := f.takeReader()
		if err != nil {
			return err
		}
		if replaced = idOf(reader.Stat()) != idOf(f.info); replaced {
			return reader.Close()
		}
		_ = reader.SetDeadline(time.Now().Add(replyTimeout)) // a connection that is broken fails the read too
		if _, err := reader.ReadAt(p, offset); err != nil {
			_ = reader.Close()
			return err
		}
		f.mu.Lock()
		defer f.mu.Unlock()
		f.idle = append(f.idle, reader)
		return nil
	})
	if replaced {
		err = named(f.name, errReplaced)
	}
	if err != nil {
		return 0, err
	}
	return len(p), nil
}
