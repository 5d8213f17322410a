package logfile

import (
	"context"
	"fmt"

	"lakecomb/internal/storage"
)

// EncodeRollback returns the block by which an instant cancels the earlier blocks of another.
func EncodeRollback(instant, target string) []byte {
	return Encode(Command, map[Key]string{Instant: instant, Target: target, CommandKind: "0"}, nil)
}

// Traces is what a file has of an instant.
type Traces struct {
	// Written is set if it has a block of the instant, even a broken one, and Cancelled if it has a rollback of it.
	Written, Cancelled bool
}

// Find looks through a file for an instant.
func Find(ctx context.Context, store storage.Store, name, instant string) (found Traces, err error) {
	file, err := store.Open(ctx, name)
	if err != nil {
		return found, err
	}
	defer file.Close()
	blocks, gaps, err := Scan(file, file.Size())
	if err != nil {
		return found, fmt.Errorf("%s: %w", name, err)
	}
	for _, block := range blocks {
		if block.Kind == Command {
			found.Cancelled = found.Cancelled || block.Header[Target] == instant
		} else {
			found.Written = found.Written || block.Header[Instant] == instant
		}
	}
	for _, gap := range gaps {
		found.Written = found.Written || gap.Instant == instant
	}
	return found, nil
}
