package storage

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"sync"
	"syscall"
)

// Local is a folder on a local disk.
type Local struct {
	root string

	mu sync.Mutex
	// made holds the folders that this store created. They go again with their last file.
	made map[string]bool
}

// NewLocal returns the store rooted at a folder, which need not exist yet.
func NewLocal(root string) *Local {
	return &Local{root: filepath.Clean(root), made: map[string]bool{}}
}

// Parent implements [Store].
func (l *Local) Parent() (Store, string) {
	return NewLocal(filepath.Dir(l.root)), filepath.Base(l.root)
}

// URL implements [Store].
func (l *Local) URL() string {
	root, err := filepath.Abs(l.root)
	if err != nil {
		root = l.root
	}
	return "file:" + filepath.ToSlash(root)
}

// Requests implements [Store].
func (l *Local) Requests() int { return 0 }

// CheckCommits implements [Store]. A disk without hard links fails the commit itself.
func (l *Local) CheckCommits(context.Context) error { return nil }

// Uploads implements [Store]. A disk lists unfinished files as it does any other.
func (l *Local) Uploads(context.Context) ([]Upload, error) { return nil, nil }

// AbortUpload implements [Store].
func (l *Local) AbortUpload(ctx context.Context, upload Upload) error {
	return l.Remove(ctx, upload.Name)
}

var errOutside = errors.New("the path leads outside the table")

func (l *Local) resolve(ctx context.Context, name string) (string, error) {
	if !filepath.IsLocal(name) {
		return "", named(name, errOutside)
	}
	return filepath.Join(l.root, filepath.FromSlash(name)), ctx.Err()
}

// fileError reads "name: cause", without the system call and the absolute path.
type fileError struct {
	name  string
	cause error
}

func (e *fileError) Error() string { return e.name + ": " + e.cause.Error() }
func (e *fileError) Unwrap() error { return e.cause }

func named(name string, err error) error {
	if err == nil {
		return nil
	}
	if cause := errors.Unwrap(err); cause != nil {
		err = cause
	}
	return &fileError{name, err}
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

// Open implements [Store].
func (l *Local) Open(ctx context.Context, name string) (File, error) {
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

// List implements [Store].
func (l *Local) List(ctx context.Context, dir string) ([]Entry, error) {
	full, err := l.resolve(ctx, dir)
	if err != nil {
		return nil, err
	}
	found, err := os.ReadDir(full)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil, nil
	}
	entries := make([]Entry, 0, len(found))
	for _, entry := range found {
		if entry.IsDir() {
			entries = append(entries, Entry{Name: entry.Name(), Dir: true})
		} else if info, err := os.Stat(filepath.Join(full, entry.Name())); err != nil {
			if _, err := entry.Info(); !errors.Is(err, fs.ErrNotExist) { // else it went since the folder was read
				entries = append(entries, Entry{Name: entry.Name(), Link: true})
			}
		} else {
			entries = append(entries, Entry{Name: entry.Name(), Size: info.Size(), Modified: info.ModTime(), Link: entry.Type()&fs.ModeSymlink != 0})
		}
	}
	return entries, named(dir, err)
}

type localWriter struct {
	store    *Local
	file     *os.File
	name     string
	finished bool
}

// Create implements [Store].
func (l *Local) Create(ctx context.Context, name string) (Writer, error) {
	return l.create(ctx, name, name)
}

// create makes the file called name, and says shown in errors.
func (l *Local) create(ctx context.Context, name, shown string) (*localWriter, error) {
	full, err := l.resolve(ctx, name)
	if err != nil {
		return nil, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	var file *os.File
	if err = l.makeDir(filepath.Dir(full)); err == nil {
		file, err = os.OpenFile(full, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	}
	if err != nil {
		l.prune(filepath.Dir(full))
		return nil, named(shown, err)
	}
	return &localWriter{store: l, file: file, name: shown}, nil
}

func (l *Local) makeDir(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := l.makeDir(filepath.Dir(dir)); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o777); errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	l.made[dir] = true
	return syncDir(filepath.Dir(dir))
}

func (l *Local) prune(dir string) {
	for l.made[dir] && os.Remove(dir) == nil {
		delete(l.made, dir)
		dir = filepath.Dir(dir)
	}
}

// syncDir makes a folder's entries durable, where the file system can.
func syncDir(dir string) error {
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	defer folder.Close()
	if err := folder.Sync(); !errors.Is(err, syscall.EINVAL) && !errors.Is(err, errors.ErrUnsupported) {
		return err
	}
	return nil
}

func (w *localWriter) Write(p []byte) (int, error) {
	n, err := w.file.Write(p)
	return n, named(w.name, err)
}

func (w *localWriter) Finish() error {
	err := w.file.Sync()
	if err == nil {
		err = w.file.Close()
	}
	if err == nil {
		err = syncDir(filepath.Dir(w.file.Name()))
	}
	w.finished = err == nil
	return named(w.name, err)
}

func (w *localWriter) Abort() {
	if !w.finished {
		_ = w.file.Close()
		_ = w.store.remove(w.file.Name())
	}
}

// PutIfAbsent implements [Store] with a hard link, which unlike a rename never overwrites.
func (l *Local) PutIfAbsent(ctx context.Context, name string, data []byte) error {
	return l.publish(ctx, name, data, os.Link)
}

// Put implements [Store].
func (l *Local) Put(ctx context.Context, name string, data []byte) error {
	// Hadoop's local file system rejects a file whose checksum file is that of its older content.
	if err := l.Remove(ctx, path.Join(path.Dir(name), "."+path.Base(name)+".crc")); err != nil {
		return err
	}
	return l.publish(ctx, name, data, os.Rename)
}

func (l *Local) publish(ctx context.Context, name string, data []byte, move func(from, to string) error) error {
	full, err := l.resolve(ctx, name)
	if err != nil {
		return err
	}
	w, err := l.create(ctx, path.Join(path.Dir(name), temporaryName(path.Base(name))), name)
	if err != nil {
		return err
	}
	defer w.Abort()
	if _, err = w.file.Write(data); err == nil {
		err = w.file.Sync()
	}
	if err == nil {
		err = move(w.file.Name(), full)
	}
	if err == nil {
		err = syncDir(filepath.Dir(full))
	}
	return named(name, err)
}

// Remove implements [Store].
func (l *Local) Remove(ctx context.Context, name string) error {
	full, err := l.resolve(ctx, name)
	if err != nil {
		return err
	}
	return named(name, l.remove(full))
}

func (l *Local) remove(full string) error {
	if err := os.Remove(full); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.prune(filepath.Dir(full))
	return nil
}
