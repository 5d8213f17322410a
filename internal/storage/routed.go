package storage

import (
	"context"
	"path"
	"regexp"
	"strings"
)

var urlPattern = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9+.-]*):(//[^/]*)?(/.*)?$`)

// IsURL reports whether a name is a whole URL. No path within a store has two slashes in a row.
func IsURL(name string) bool { return strings.Contains(name, "://") && urlPattern.MatchString(name) }

// CleanURL gives the spellings of one location one form, such as file:///data for Hadoop's file:/data/.
// It returns anything else as it is.
func CleanURL(location string) string {
	parts := urlPattern.FindStringSubmatch(location)
	if parts == nil {
		return location
	}
	return parts[1] + "://" + strings.TrimPrefix(parts[2], "//") + strings.TrimSuffix(path.Clean("/"+parts[3]), "/")
}

// Beside returns the path or URL of a file in the same folder as another.
func Beside(other, name string) string { return other[:strings.LastIndex(other, "/")+1] + name }

// Routed is a store in which a file may also be named by a URL, to be opened, listed, created, copied or removed.
type Routed struct {
	Store
	Others Backend
}

// route returns the store of a name, and the name within that.
func (r Routed) route(ctx context.Context, name string) (Store, string, error) {
	if !IsURL(name) {
		return r.Store, name, nil
	}
	parts := urlPattern.FindStringSubmatch(name)
	store, err := r.Others.At(ctx, parts[1]+":"+parts[2]+"/")
	return store, strings.TrimPrefix(path.Clean("/"+parts[3]), "/"), err
}

// Open implements [Store].
func (r Routed) Open(ctx context.Context, name string) (File, error) {
	store, name, err := r.route(ctx, name)
	if err != nil {
		return nil, err
	}
	return store.Open(ctx, name)
}

// List implements [Store].
func (r Routed) List(ctx context.Context, dir string) ([]Entry, error) {
	store, dir, err := r.route(ctx, dir)
	if err != nil {
		return nil, err
	}
	return store.List(ctx, dir)
}

// Create implements [Store].
func (r Routed) Create(ctx context.Context, name string) (Writer, error) {
	store, name, err := r.route(ctx, name)
	if err != nil {
		return nil, err
	}
	return store.Create(ctx, name)
}

// Remove implements [Store].
func (r Routed) Remove(ctx context.Context, name string) error {
	store, name, err := r.route(ctx, name)
	if err != nil {
		return err
	}
	return store.Remove(ctx, name)
}

// Copy implements [Store].
func (r Routed) Copy(ctx context.Context, from, to string, size int64) error {
	if IsURL(from) || IsURL(to) {
		return StreamCopy(ctx, r, from, to, size)
	}
	return r.Store.Copy(ctx, from, to, size)
}
