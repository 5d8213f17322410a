package objects

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"lakecomb/internal/retry"
	"lakecomb/internal/storage"

	"golang.org/x/sync/errgroup"
)

const (
	// tailSize is read when a file is opened. It holds most metadata files whole, and most footers.
	tailSize = 64 << 10
	// readPart is the most that one request reads. Longer reads are made in parallel.
	readPart = 8 << 20
	// leastRead serves a run of tiny reads with one request.
	leastRead = 64 << 10
)

// file reads one version of an object, and fails if that is replaced.
type file struct {
	store *Store
	ctx   context.Context
	name  string
	object
	tail storage.Cached

	mu     sync.Mutex
	recent storage.Cached
}

type object struct {
	size     int64
	tag      string
	modified time.Time
}

// get reads a span. The client tries a request again, but not the reading of its body.
func (s *Store) get(
	ctx context.Context,
	name string,
	span Span,
	tag string,
	room func(size int64) ([]byte, error),
) (object, error) {
	key, err := s.key(name)
	if err != nil {
		return object{}, err
	}
	var found object
	err = s.Retries.Do(ctx, func() error {
		reply, err := s.Client.Get(ctx, key, span, tag)
		switch {
		case s.statusOf(err) == http.StatusRequestedRangeNotSatisfiable && tag == "":
			return nil // an empty object has no range
		case s.statusOf(err) == http.StatusPreconditionFailed:
			return &storage.FileError{Name: name, Cause: errors.New("the file was replaced while it was being read")}
		case err != nil:
			return s.failed(ctx, name, err)
		}
		defer reply.Body.Close()
		found = object{reply.Length, reply.Tag, reply.Modified}
		data, err := room(found.size)
		if err != nil {
			return &storage.FileError{Name: name, Cause: err}
		}
		if _, total, ranged := strings.Cut(reply.Range, "/"); ranged {
			found.size, _ = strconv.ParseInt(total, 10, 64)
		}
		if _, err := io.ReadFull(reply.Body, data); err != nil {
			return retry.Again(s.failed(ctx, name, err))
		}
		return nil
	})
	return found, err
}

// upTo returns what makes room for a reply in *data.
func upTo(most int64, data *[]byte) func(int64) ([]byte, error) {
	return func(size int64) ([]byte, error) {
		if size < 0 || size > most {
			return nil, fmt.Errorf("the store sent %d bytes, where at most %d were expected", size, most)
		}
		*data = make([]byte, size)
		return *data, nil
	}
}

// Open implements [storage.Store]. One request gives the size and the file's end.
func (s *Store) Open(ctx context.Context, name string) (storage.File, error) {
	if name == "." && s.prefix == "" {
		return nil, &storage.FileError{Name: name, Cause: fs.ErrNotExist}
	}
	f := &file{store: s, ctx: ctx, name: name}
	var err error
	if f.object, err = s.get(ctx, name, Span{-1, tailSize}, "", upTo(tailSize, &f.tail.Data)); err != nil {
		return nil, err
	}
	if name == "." && f.size == 0 {
		return nil, &storage.FileError{Name: name, Cause: fs.ErrNotExist} // a folder's marker
	}
	f.tail.Offset = f.size - int64(len(f.tail.Data))
	return f, nil
}

func (f *file) Size() int64  { return f.size }
func (f *file) Close() error { return nil }

func (f *file) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 || int64(len(p)) > f.size-offset {
		return 0, &storage.FileError{Name: f.name, Cause: io.ErrUnexpectedEOF}
	}
	head := p[:max(0, min(int64(len(p)), f.tail.Offset-offset))]
	f.tail.Serve(p[len(head):], offset+int64(len(head)))
	if len(head) == 0 {
		return len(p), nil
	}
	if len(head) >= leastRead {
		return len(p), f.fetch(head, offset)
	}
	f.mu.Lock()
	recent := f.recent
	f.mu.Unlock()
	if !recent.Serve(head, offset) {
		recent = storage.Cached{Offset: offset, Data: make([]byte, min(leastRead, f.tail.Offset-offset))}
		if err := f.fetch(recent.Data, offset); err != nil {
			return 0, err
		}
		recent.Serve(head, offset)
		f.mu.Lock()
		f.recent = recent
		f.mu.Unlock()
	}
	return len(p), nil
}

func (f *file) fetch(p []byte, offset int64) error {
	group, ctx := errgroup.WithContext(f.ctx)
	group.SetLimit(RequestsAtOnce / 4)
	for at := 0; at < len(p); at += readPart {
		part := p[at:min(len(p), at+readPart)]
		from := offset + int64(at)
		group.Go(func() error {
			_, err := f.store.get(
				ctx,
				f.name,
				Span{from, int64(len(part))},
				f.tag,
				func(size int64) ([]byte, error) {
					if size != int64(len(part)) {
						return nil, fmt.Errorf("the store sent %d bytes for a range of %d", size, len(part))
					}
					return part, nil
				},
			)
			return err
		})
	}
	return group.Wait()
}

// ReadTagged implements [storage.Store].
func (s *Store) ReadTagged(ctx context.Context, name string) (t storage.Tagged, err error) {
	found, err := s.get(ctx, name, Span{}, "", upTo(storage.MaxTagged, &t.Data))
	t.Tag = found.tag
	t.Modified = found.modified
	return t, err
}
