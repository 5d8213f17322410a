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
	// Changelogs are versions that only streaming readers still had. OldTags and Consumers go too, and NewTags are made first.
	Changelogs, OldTags, NewTags, Consumers []string
	// Archives is set if the versions go into an archive, and RolledBack are the failed writes of dead writers.
	Archives   bool
	RolledBack []string
	// MetadataCompacted and MetadataVersions are for a table that keeps its listing in a table of its own.
	MetadataCompacted bool
	MetadataVersions  int
	// Tidies is set if Remove has work to do even if no other field shows any.
	Tidies bool
	// Reason says why there are no files, if there are none.
	Reason  string
	Notices []string
	// Remove deletes them, in an order after any part of which the table is whole. If it finds other garbage
	// by then, it puts that in the fields.
	Remove func(ctx context.Context) error
}

// Empty reports whether Remove has nothing to do.
func (g *Garbage) Empty() bool { return !g.Shows() && !g.Tidies }

// Shows reports whether there is anything to tell of.
func (g *Garbage) Shows() bool {
	return g.MetadataCompacted ||
		len(g.Files)+len(g.Versions)+len(g.NewTags)+len(g.Consumers)+len(g.RolledBack)+g.MetadataVersions > 0
}

// Chores is a view of a table whose writers may leave their upkeep to another job.
type Chores interface {
	// Overdue returns nothing if the writers do it themselves.
	Overdue(ctx context.Context) (Overdue, error)
	// ExpiredPartitions returns those that the table's options no longer keep.
	ExpiredPartitions() (*PartitionExpiry, error)
}

// Overdue counts what is past its time. NewTags are yet to be made.
type Overdue struct{ Snapshots, Changelogs, Partitions, NewTags, OldTags, Consumers int }

// PartitionExpiry is partitions that are to be dropped.
type PartitionExpiry struct {
	Partitions []string
	// Left counts those beyond the most that one commit drops.
	Left int
	// Reason says why there are none, if there are none.
	Reason  string
	Notices []string
	// Drop commits a version without them. It fails with ErrConflict if one has got new files.
	Drop func(ctx context.Context) (version string, err error)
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
