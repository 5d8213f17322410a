package storage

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

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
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

// s3File reads one version of an object, and fails if that is replaced.
type s3File struct {
	store *S3
	ctx   context.Context
	name  string
	object
	tail piece

	mu     sync.Mutex
	recent piece
}

type object struct {
	size     int64
	tag      string
	modified time.Time
}

// get reads a range, or all if that is empty. The SDK tries a request again, but not the reading of its body.
func (s *S3) get(ctx context.Context, name, span, tag string, room func(size int64) ([]byte, error)) (object, error) {
	key, err := s.key(name)
	if err != nil {
		return object{}, err
	}
	request := &s3.GetObjectInput{Bucket: &s.name, Key: key, Range: optional(span), IfMatch: optional(tag)}
	for attempt := 1; ; attempt++ {
		reply, err := s.client.GetObject(ctx, request)
		if statusOf(err) == http.StatusRequestedRangeNotSatisfiable && tag == "" {
			return object{}, nil // an empty object has no range
		} else if statusOf(err) == http.StatusPreconditionFailed {
			return object{}, &fileError{name, errors.New("the file was replaced while it was being read")}
		} else if err != nil {
			return object{}, failed(ctx, name, err)
		}
		found := object{aws.ToInt64(reply.ContentLength), aws.ToString(reply.ETag), aws.ToTime(reply.LastModified)}
		data, err := room(found.size)
		if err != nil {
			_ = reply.Body.Close()
			return found, &fileError{name, err}
		}
		if _, total, ranged := strings.Cut(aws.ToString(reply.ContentRange), "/"); ranged {
			found.size, _ = strconv.ParseInt(total, 10, 64)
		}
		_, err = io.ReadFull(reply.Body, data)
		if _ = reply.Body.Close(); err == nil || !s.again(ctx, attempt) {
			return found, failed(ctx, name, err)
		}
	}
}

func optional(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

// upTo returns what makes room for a reply in *data.
func upTo(most int64, data *[]byte) func(int64) ([]byte, error) {
	return func(size int64) ([]byte, error) {
		if size < 0 || size > most {
			return nil, fmt.Errorf("S3 sent %d bytes, where at most %d were expected", size, most)
		}
		*data = make([]byte, size)
		return *data, nil
	}
}

// Open implements [Store]. One request gives the size and the file's end.
func (s *S3) Open(ctx context.Context, name string) (File, error) {
	if name == "." && s.prefix == "" {
		return nil, &fileError{name, fs.ErrNotExist}
	}
	f := &s3File{store: s, ctx: ctx, name: name}
	var err error
	if f.object, err = s.get(ctx, name, fmt.Sprint("bytes=-", tailSize), "", upTo(tailSize, &f.tail.data)); err != nil {
		return nil, err
	} else if name == "." && f.size == 0 {
		return nil, &fileError{name, fs.ErrNotExist} // a folder's marker
	}
	f.tail.offset = f.size - int64(len(f.tail.data))
	return f, nil
}

func (f *s3File) Size() int64  { return f.size }
func (f *s3File) Close() error { return nil }

func (f *s3File) ReadAt(p []byte, offset int64) (int, error) {
	if offset < 0 || int64(len(p)) > f.size-offset {
		return 0, &fileError{f.name, io.ErrUnexpectedEOF}
	}
	head := p[:max(0, min(int64(len(p)), f.tail.offset-offset))]
	f.tail.serve(p[len(head):], offset+int64(len(head)))
	if len(head) == 0 {
		return len(p), nil
	} else if len(head) >= leastRead {
		return len(p), f.fetch(head, offset)
	}
	f.mu.Lock()
	recent := f.recent
	f.mu.Unlock()
	if !recent.serve(head, offset) {
		recent = piece{offset, make([]byte, min(leastRead, f.tail.offset-offset))}
		if err := f.fetch(recent.data, offset); err != nil {
			return 0, err
		}
		recent.serve(head, offset)
		f.mu.Lock()
		f.recent = recent
		f.mu.Unlock()
	}
	return len(p), nil
}

func (f *s3File) fetch(p []byte, offset int64) error {
	group, ctx := errgroup.WithContext(f.ctx)
	group.SetLimit(s3Requests / 4)
	for at := 0; at < len(p); at += readPart {
		part, from := p[at:min(len(p), at+readPart)], offset+int64(at)
		group.Go(func() error {
			_, err := f.store.get(ctx, f.name, fmt.Sprintf("bytes=%d-%d", from, from+int64(len(part))-1), f.tag, func(size int64) ([]byte, error) {
				if size != int64(len(part)) {
					return nil, fmt.Errorf("S3 sent %d bytes for a range of %d", size, len(part))
				}
				return part, nil
			})
			return err
		})
	}
	return group.Wait()
}

// ReadTagged implements [Store].
func (s *S3) ReadTagged(ctx context.Context, name string) (t Tagged, err error) {
	found, err := s.get(ctx, name, "", "", upTo(maxTagged, &t.Data))
	t.Tag, t.Modified = found.tag, found.modified
	return t, err
}
