// Package storage reads and writes the files under one root. All of Lakecomb's table I/O passes
// through [Store], so a test can fail any operation. It must not know what the files mean.
package storage

import (
	"context"
	"fmt"
	"io"
	"net/url"
	"regexp"
	"strings"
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
	// PutIfAbsent makes a whole file appear at once, unless the name is taken.
	// After an error other than fs.ErrExist, the file may or may not be there.
	PutIfAbsent(ctx context.Context, name string, data []byte) error
	// Put makes a whole file appear at once, in place of any older one.
	Put(ctx context.Context, name string, data []byte) error
	// Remove deletes a file or an empty folder. A missing one is no error.
	Remove(ctx context.Context, name string) error
	// URL returns the root's location as Hadoop's file systems spell it.
	URL() string
	// Parent returns the store one folder up, and the name of this one's root in it.
	Parent() (Store, string)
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
}

var schemePattern = regexp.MustCompile(`^([a-zA-Z][a-zA-Z0-9+.-]+)://`)

// SchemeError reports a URL of a kind of storage that the package does not have.
type SchemeError string

func (e SchemeError) Error() string {
	return fmt.Sprintf("%s:// storage is not supported; give a path or a file: URL on a local disk", string(e))
}

// At returns the store rooted at a path or a file: URL.
func At(location string) (Store, error) {
	if strings.HasPrefix(strings.ToLower(location), "file:") {
		// A '#' or '?' is part of the path, as in the locations that Hadoop prints.
		path := location[len("file:"):]
		if rest, ok := strings.CutPrefix(path, "//"); ok {
			if path = strings.TrimPrefix(rest, "localhost"); !strings.HasPrefix(path, "/") {
				return nil, fmt.Errorf("a file: URL has the form file:///path, without a host")
			}
		}
		if plain, err := url.PathUnescape(path); err == nil {
			path = plain
		}
		return NewLocal(path), nil
	}
	if scheme := schemePattern.FindStringSubmatch(location); scheme != nil {
		return nil, SchemeError(scheme[1])
	}
	return NewLocal(location), nil
}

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
