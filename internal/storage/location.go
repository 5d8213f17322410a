package storage

import (
	"context"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"strings"
	"sync"
)

var schemePattern = regexp.MustCompile(`^([a-zA-Z][a-zA-Z0-9+.-]+)://`)

// At returns the store rooted at a path, a file: URL or an S3 URL.
func At(ctx context.Context, location string) (Store, error) { return new(Clients).At(ctx, location) }

// Within returns the location of a folder under another's.
func Within(location, name string) string {
	if strings.HasPrefix(strings.ToLower(location), "file:") {
		name = strings.ReplaceAll(name, "%", "%25")
	}
	return strings.TrimSuffix(location, "/") + "/" + name
}

// Clients lets the stores in one bucket share their connections. It is safe for concurrent use.
type Clients struct {
	mu      sync.Mutex
	buckets map[string]*bucket
}

// At is the function of that name.
func (c *Clients) At(ctx context.Context, location string) (Store, error) {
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
		if kind := strings.ToLower(scheme[1]); kind != "s3" && kind != "s3a" {
			return nil, Unsupported(kind + ":// storage is not supported; give a path, a file: URL or an s3:// URL")
		}
		name, prefix, _ := strings.Cut(location[len(scheme[0]):], "/")
		b, err := c.bucket(ctx, strings.ToLower(scheme[1]), name)
		if err != nil {
			return nil, err
		}
		return &S3{b, strings.Trim(path.Clean("/"+prefix), "/")}, nil
	}
	return NewLocal(location), nil
}

func (c *Clients) bucket(ctx context.Context, scheme, name string) (b *bucket, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.buckets == nil {
		c.buckets = map[string]*bucket{}
	}
	if b = c.buckets[scheme+":"+name]; b == nil {
		b, err = newBucket(ctx, scheme, name)
		c.buckets[scheme+":"+name] = b
	}
	return b, err
}
