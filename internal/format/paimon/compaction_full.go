package paimon

import (
	"context"
	"errors"
	"io/fs"
	"time"

	"lakecomb/internal/table"
)

// A table may ask for a full compaction every so many commits, or every so often. Readers take a compaction
// for a full one if its commit identifier is the largest there is, or a multiple of that number of commits.

// fullCompactionIsDue goes back from the view's snapshot to the last full compaction.
func (v *View) fullCompactionIsDue(ctx context.Context, now time.Time) (bool, error) {
	k := v.config.keyed
	if k.fullCommits <= 0 && k.changelogInterval == 0 {
		return false, nil
	}
	appends := 0
	for id := v.id; id > 0; id-- {
		s, err := v.branch.snapshotByID(ctx, id)
		if errors.Is(err, fs.ErrNotExist) { // it was longer ago than snapshots are kept
			return true, nil
		}
		if err != nil {
			return false, err
		}
		if s.CommitKind != kindCompact {
			appends++
		}
		old := k.changelogInterval > 0 && now.Sub(time.UnixMilli(s.TimeMillis)) >= k.changelogInterval
		if old || k.fullCommits > 0 && appends >= k.fullCommits {
			return true, nil
		}
		if s.CommitKind == kindCompact && k.marksFull(s.identifier()) {
			return k.fullCommits == 1, nil
		}
	}
	return false, nil
}

func (k *keyedConfig) marksFull(identifier int64) bool {
	return identifier == batchIdentifier || k.fullCommits > 0 && identifier%int64(k.fullCommits) == 0
}

// identifierOf returns that of a commit, or zero for the usual one.
func (k *keyedConfig) identifierOf(change table.Change) int64 {
	for _, replacement := range change {
		if replacement.Compacted.Full || k.fullCommits <= 1 && k.changelogInterval == 0 {
			continue
		}
		if k.marksFull(batchIdentifier - 1) {
			return batchIdentifier - 2
		}
		return batchIdentifier - 1
	}
	return 0
}
