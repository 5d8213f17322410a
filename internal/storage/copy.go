package storage

import (
	"context"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
)

// Copy implements [Store] with a hard link.
func (l *Local) Copy(ctx context.Context, from, to string, size int64) error {
	source, err := l.resolve(ctx, from)
	if err != nil {
		return err
	}
	target, err := l.resolve(ctx, to)
	if err != nil {
		return err
	}
	if os.Link(source, target) != nil { // as across two mounts
		return stream(ctx, l, from, to, size)
	}
	return named(to, syncDir(filepath.Dir(target)))
}

// maxCopied is the most that S3 copies in one request.
const maxCopied = 5 << 30

// Copy implements [Store] within the store, where the size allows.
func (s *S3) Copy(ctx context.Context, from, to string, size int64) error {
	if size > maxCopied {
		return stream(ctx, s, from, to, size)
	}
	source, err := s.key(from)
	if err != nil {
		return err
	}
	target, err := s.key(to)
	if err != nil {
		return err
	}
	escaped := (&url.URL{Path: s.name + "/" + *source}).EscapedPath()
	_, err = s.client.CopyObject(ctx, &s3.CopyObjectInput{Bucket: &s.name, Key: target, CopySource: aws.String(strings.ReplaceAll(escaped, "+", "%2B"))})
	return failed(ctx, to, err)
}

func stream(ctx context.Context, store Store, from, to string, size int64) error {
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

// Copy implements [Store]. A copy that reports a failure may be there all the same.
func (j *Journal) Copy(ctx context.Context, from, to string, size int64) error {
	j.mu.Lock()
	j.created = append(j.created, to)
	j.mu.Unlock()
	return j.Store.Copy(ctx, from, to, size)
}
