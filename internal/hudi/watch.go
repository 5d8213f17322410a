package hudi

import (
	"context"
	"fmt"
	"hash/fnv"
	"slices"
	"time"

	"lakecomb/internal/hudi/timeline"
	"lakecomb/internal/storage"
	"lakecomb/internal/table"
)

// Revision hashes a table's properties and the names on its active timeline.
func Revision(ctx context.Context, store storage.Store, _ table.OpenOptions) (string, error) {
	stored, err := readProperties(ctx, store)
	if err != nil {
		return "", err
	}
	c, err := newConfig(stored, nil, "")
	if err != nil {
		return "", err
	}
	entries, err := store.List(ctx, c.timeline(store).Dir)
	hash := fnv.New64a()
	fmt.Fprint(hash, stored)
	for _, entry := range entries {
		fmt.Fprintln(hash, entry.Name)
	}
	return fmt.Sprintf("%x", hash.Sum64()), err
}

// Operations implements [table.Announcer]. A single writer has no heartbeat, so only age tells that
// its instant is stuck: an hour for one that has begun, and a day for a plan that waits.
func (t *Table) Operations(ctx context.Context) (operations []table.Operation, err error) {
	beats, err := t.store.List(ctx, heartbeatDir)
	for _, instant := range t.timeline.Instants {
		if instant.State == timeline.Completed {
			continue
		}
		o, patience := table.Operation{Name: instant.Time, Action: instant.Action, State: "inflight"}, time.Hour
		if instant.State == timeline.Requested {
			o.State, patience = "requested", 24*time.Hour
		}
		o.Since, _ = t.clock().Parse(instant.Time)
		beating := slices.ContainsFunc(beats, func(e storage.Entry) bool { return e.Name == instant.Time && time.Since(e.Modified) < beatExpiry })
		o.Stuck = !beating && time.Since(o.Since) > patience ||
			slices.ContainsFunc(t.view.claims, func(c *claim) bool { return c.Time == instant.Time && c.abandoned })
		operations = append(operations, o)
	}
	return operations, err
}
