package table

import (
	"context"
	"time"
)

// Operation is work on a table that has been announced and has not ended.
type Operation struct {
	Name, Action, State string
	Since               time.Time
	// Stuck is set if nobody seems to be working on it.
	Stuck bool
}

// Announcer is a table whose writers announce their work.
type Announcer interface {
	// Operations returns those of the snapshot that was read last, oldest first.
	Operations(ctx context.Context) ([]Operation, error)
}

// ManifestBounds is what a manifest may list files of. Null bounds are unknown.
type ManifestBounds struct {
	Buckets Stats
	// Partitions bounds the first partition column.
	Partitions Stats
}
