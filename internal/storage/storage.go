// Package storage reads and writes the files under one root. All of Lakecomb's table I/O passes
// through [Store], so a test can fail any operation. It must not know what the files mean.
package storage

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"time"
)

// Store is a tree of files. Names are relative to its root, with forward slashes.
// Errors name the file, and match fs.ErrNotExist and fs.ErrExist where those apply.
type Store interface {
	// Open opens a file for reads of ranges.
	Open(ctx context.Context, name string) (File, error)
	// List returns what a folder holds, in order of name. A missing folder is empty.
	List(ctx context.Context, dir string) ([]Entry, error)
	// Create starts a file under a name that nobody else knows.
	Create(ctx context.Context, name string) (Writer, error)
	// Copy gives a file of that size a second name, which nobody else knows.
	Copy(ctx context.Context, from, to string, size int64) error
	// PutIfAbsent makes a whole file appear at once, unless the name is taken.
	// After an error other than fs.ErrExist the file may be there, and after ErrUnknown it may yet come.
	PutIfAbsent(ctx context.Context, name string, data []byte) error
	// Put makes a whole file appear at once, in place of any older one.
	Put(ctx context.Context, name string, data []byte) error
	// ReadTagged reads a small file, such as a lock, with a tag for its content.
	ReadTagged(ctx context.Context, name string) (Tagged, error)
	// Swap is PutIfAbsent if the tag is empty, and else replaces the file if it still has that tag.
	// It returns the new tag, or fs.ErrExist.
	Swap(ctx context.Context, name, tag string, data []byte) (string, error)
	// CheckCommits makes sure that PutIfAbsent really leaves an existing file alone.
	CheckCommits(ctx context.Context) error
	// Uploads returns the files that were begun, but neither finished nor aborted, and that no listing shows.
	Uploads(ctx context.Context) ([]Upload, error)
	AbortUpload(ctx context.Context, upload Upload) error
	// Traits says what kind of store it is.
	Traits() Traits
	// Remove deletes a file or an empty folder. A missing one is no error.
	Remove(ctx context.Context, name string) error
	// URL returns the root's location as Hadoop's file systems spell it.
	URL() string
	// Parent returns the store one folder up, and the name of this one's root in it.
	Parent() (Store, string)
}

// Traits are the facts about a store from which formats decide what is safe, and jobs what is fast.
type Traits struct {
	// AtomicCreate is set if the plain creation of a file fails where the name is taken. Without it, Hudi's
	// writers cannot be seen in time, or kept out, unless they share a lock.
	AtomicCreate bool
	// AtomicRename is set if a file can be renamed in one step, which is how Paimon's writers commit
	// without a catalog.
	AtomicRename bool
	// Folders is set if a folder can exist with nothing in it.
	Folders bool
	// ReadableUnfinished is set if all that a [Writer] has written can be read at once, so that Finish only makes it durable.
	ReadableUnfinished bool
	// Remote is set if every operation waits for a network, so that reading ahead and caching pay.
	Remote bool
	// OwnEncryption is set if new files are encrypted by settings of this job alone, which a worker would not have.
	OwnEncryption bool
	// Requests is how many operations are worth having under way at once, or zero if they do not wait.
	Requests int
}

// Backend is one kind of store. It is safe for concurrent use, and its stores may share connections.
type Backend interface {
	// At returns the store rooted at a location that has one of the back end's schemes.
	At(ctx context.Context, location string) (Store, error)
}

// File is an open file. It is safe for concurrent reads.
type File interface {
	io.ReaderAt
	io.Closer
	Size() int64
}

// Writer fills a new file.
type Writer interface {
	io.Writer
	// Finish makes the file durable.
	Finish() error
	// Abort removes an unfinished file. After a successful Finish it does nothing.
	Abort()
}

// Entry is a file or folder in a listing.
type Entry struct {
	Name string
	Dir  bool
	// Size and Modified are those of a file.
	Size     int64
	Modified time.Time
	// Link marks a symbolic link, which is never a Dir.
	Link bool
}

// Tagged is a file's content at one time.
type Tagged struct {
	Data     []byte
	Tag      string
	Modified time.Time
}

// MaxTagged bounds a file that is read with its tag.
const MaxTagged = 1 << 20

// Upload is an unfinished file on an object store. Its start is zero if the store does not say.
type Upload struct {
	Name, ID string
	Started  time.Time
}

// TemporaryName returns an unused name that no engine takes for a table's file.
func TemporaryName(about string) string { return "." + about + "." + rand.Text() + ".tmp" }

var temporaryPattern = regexp.MustCompile(`(^|/)\.[^/]+\.[A-Z2-7]{26}\.tmp$`)

// IsTemporary reports whether a file is one that this package makes for the length of one operation.
func IsTemporary(name string) bool { return temporaryPattern.MatchString(name) }

// MaxWholeFile bounds a file that is read whole. Only metadata is, and that is megabytes.
const MaxWholeFile = 1 << 30

// ReadFile returns a whole file.
func ReadFile(ctx context.Context, store Store, name string) ([]byte, error) {
	file, err := store.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if file.Size() > MaxWholeFile {
		return nil, fmt.Errorf("%s: a metadata file of %d bytes is over the limit of 1 GiB", name, file.Size())
	}
	data := make([]byte, file.Size())
	if _, err := file.ReadAt(data, 0); err != nil {
		return nil, err
	}
	return data, nil
}

// WriteFile creates a file under a name that nobody else knows.
func WriteFile(ctx context.Context, store Store, name string, data []byte) error {
	w, err := store.Create(ctx, name)
	if err != nil {
		return err
	}
	defer w.Abort()
	if _, err := w.Write(data); err != nil {
		return err
	}
	return w.Finish()
}

// Publish is PutIfAbsent for a file whose content no other writer has. If the store reports a failure,
// it reads the file back, so that only ErrUnknown leaves a doubt.
func Publish(ctx context.Context, store Store, name string, data []byte) error {
	err := store.PutIfAbsent(ctx, name, data)
	if err == nil || errors.Is(err, fs.ErrExist) {
		return err
	}
	found, readErr := ReadFile(context.WithoutCancel(ctx), store, name)
	switch {
	case readErr == nil && bytes.Equal(found, data):
		return nil
	case readErr == nil:
		return &FileError{name, fs.ErrExist}
	case errors.Is(readErr, fs.ErrNotExist) || errors.Is(err, ErrUnknown):
		return err
	}
	return fmt.Errorf("%w: %w", err, ErrUnknown)
}

// StreamCopy is [Store.Copy] through this process, for where a store has no better way.
func StreamCopy(ctx context.Context, store Store, from, to string, size int64) error {
	source, err := store.Open(ctx, from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := store.Create(ctx, to)
	if err != nil {
		return err
	}
	defer target.Abort()
	if _, err := io.CopyBuffer(target, io.NewSectionReader(source, 0, size), make([]byte, 8<<20)); err != nil {
		return err
	}
	return target.Finish()
}
