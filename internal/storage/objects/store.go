package objects

import (
	"context"
	"net/http"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"lakecomb/internal/retry"
	"lakecomb/internal/storage"
)

// Bucket is what the stores in one share.
type Bucket struct {
	Client Client
	// Service is what messages call it.
	Service string
	Retries retry.Policy
	// PartsInOrder is set if each part of an upload must wait for the one before.
	PartsInOrder bool
	// OwnEncryption is as in [storage.Traits].
	OwnEncryption bool

	url string
	mu  sync.Mutex
	// enforced has the conditions that the store was seen to enforce.
	enforced map[string]bool
}

// Backend opens the URLs of one service.
type Backend struct {
	// Connect is called once for each bucket, with what its URLs have between the slashes.
	Connect func(ctx context.Context, scheme, authority string) (*Bucket, error)

	mu      sync.Mutex
	buckets map[string]*Bucket
}

// At implements [storage.Backend].
func (b *Backend) At(ctx context.Context, location string) (storage.Store, error) {
	scheme, rest, _ := strings.Cut(location, "://")
	scheme = strings.ToLower(scheme)
	authority, prefix, _ := strings.Cut(rest, "/")

	b.mu.Lock()
	defer b.mu.Unlock()
	url := scheme + "://" + authority
	if b.buckets[url] == nil {
		found, err := b.Connect(ctx, scheme, authority)
		if err != nil {
			return nil, err
		}
		if b.buckets == nil {
			b.buckets = map[string]*Bucket{}
		}
		found.url, found.enforced = url, map[string]bool{}
		b.buckets[url] = found
	}
	return &Store{b.buckets[url], strings.Trim(path.Clean("/"+prefix), "/")}, nil
}

// Store is a prefix in a bucket.
type Store struct {
	*Bucket
	prefix string
}

// URL implements [storage.Store].
func (s *Store) URL() string { return strings.TrimSuffix(s.url+"/"+s.prefix, "/") }

// Parent implements [storage.Store].
func (s *Store) Parent() (storage.Store, string) {
	dir, name := path.Split(s.prefix)
	return &Store{s.Bucket, strings.TrimSuffix(dir, "/")}, name
}

// Traits implements [storage.Store].
func (s *Store) Traits() storage.Traits {
	return storage.Traits{Remote: true, Requests: RequestsAtOnce, OwnEncryption: s.OwnEncryption}
}

func (s *Store) key(name string) (string, error) {
	if !filepath.IsLocal(name) {
		return "", &storage.FileError{Name: name, Cause: storage.ErrOutside}
	}
	return strings.TrimPrefix(path.Join("/", s.prefix, name), "/"), nil
}

func (s *Store) statusOf(err error) (status int) {
	if err != nil {
		status, _ = s.Client.Refusal(err)
	}
	return status
}

func (s *Store) codeOf(err error) (code string) {
	if err != nil {
		_, code = s.Client.Refusal(err)
	}
	return code
}

// List implements [storage.Store].
func (s *Store) List(ctx context.Context, dir string) ([]storage.Entry, error) {
	key, err := s.key(dir)
	if err != nil {
		return nil, err
	}
	prefix := strings.TrimPrefix(key+"/", "/")
	entries, err := s.Client.List(ctx, prefix)
	if err != nil {
		return nil, s.failed(ctx, dir, err)
	}
	for i, entry := range entries {
		if entries[i].Name = strings.TrimPrefix(entry.Name, prefix); entry.Dir {
			entries[i].Name = strings.TrimSuffix(entries[i].Name, "/")
		}
	}
	// A key may be a folder's marker, or have parts that no path has.
	entries = slices.DeleteFunc(entries, func(e storage.Entry) bool {
		return e.Name == "" || e.Name == "." || e.Name == ".." || strings.Contains(e.Name, "/")
	})
	slices.SortFunc(entries, func(a, b storage.Entry) int { return strings.Compare(a.Name, b.Name) })
	return slices.Compact(entries), nil
}

// Remove implements [storage.Store].
func (s *Store) Remove(ctx context.Context, name string) error {
	key, err := s.key(name)
	if err != nil {
		return err
	}
	if err = s.Client.Delete(ctx, key); s.statusOf(err) == http.StatusNotFound {
		return nil
	}
	return s.failed(ctx, name, err)
}
