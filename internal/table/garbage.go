package table

import (
	"context"
	"time"
)

// Garbage is files that nothing needs, as they were found.
type Garbage struct {
	// Versions are those that go with the files.
	Versions []string
	Files    []StoredFile
	// Reason says why there are no files, if there are none.
	Reason  string
	Notices []string
	// Remove deletes them, in an order after any part of which the table is whole.
	Remove func(ctx context.Context) error
}

// StoredFile is any file of a table. Its path is relative to the table.
type StoredFile struct {
	Path string
	Size int64
}

// Expirer is a table whose old versions Lakecomb can give up.
type Expirer interface {
	// Expired returns the versions that the table's options no longer keep, and the files that only they need.
	Expired(ctx context.Context) (*Garbage, error)
}

// Sweeper is a table in which Lakecomb can tell leftovers from files that are needed.
type Sweeper interface {
	// Orphans returns the leftovers that were last written before a time.
	Orphans(ctx context.Context, before time.Time) (*Garbage, error)
}
