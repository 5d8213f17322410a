package paimon

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"path"
	"time"

	"lakecomb/internal/table"
)

// consumer is a streaming reader that keeps its place in the table.
type consumer struct {
	name, path string
	// next is the first snapshot that it has yet to read, as of the time seen.
	next int64
	seen time.Time
}

func (b *branch) readConsumer(ctx context.Context, name string) (consumer, error) {
	c := consumer{name: name, path: path.Join(b.dir, "consumer") + "/consumer-" + name}
	file, err := b.store.ReadTagged(ctx, c.path)
	if err != nil {
		return c, err
	}
	var stored struct {
		Next *int64 `json:"nextSnapshot"`
	}
	if json.Unmarshal(file.Data, &stored) != nil || stored.Next == nil {
		return c, fmt.Errorf("%s: damaged: it does not say which snapshot is next", c.path)
	}
	c.next, c.seen = *stored.Next, file.Modified
	return c, nil
}

// consumers returns those that have been silent for longer than a lifetime, unless that is zero, and the first
// snapshot that one of the others has yet to read.
func (b *branch) consumers(ctx context.Context, lifetime time.Duration) (silent []consumer, next int64, err error) {
	names, err := b.namesOf(ctx, "consumer")
	next = math.MaxInt64
	for _, name := range names {
		c, err := b.readConsumer(ctx, name)
		if err != nil {
			return nil, 0, err
		}
		if lifetime > 0 && time.Since(c.seen) > lifetime {
			silent = append(silent, c)
		} else {
			next = min(next, c.next)
		}
	}
	return silent, next, err
}

// removeConsumer fails with a conflict if the consumer has come back to life.
func (b *branch) removeConsumer(ctx context.Context, c consumer) error {
	now, err := b.readConsumer(ctx, c.name)
	if err != nil {
		return err
	}
	if !now.seen.Equal(c.seen) {
		return table.Conflictf("the consumer %s has read on", c.name)
	}
	return b.store.Remove(ctx, c.path)
}
