package lakecomb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"lakecomb/internal/table"
)

// ExpireOptions say how [Table.Expire] works. What is kept is up to the table's own options.
type ExpireOptions struct {
	// DryRun returns what would go, and deletes nothing.
	DryRun bool
}

// OrphanOptions say what [Table.Orphans] takes. The zero value lists the files that are older than a day.
type OrphanOptions struct {
	// OlderThan must be longer than any writer takes to commit a file. The default is 24 hours.
	OlderThan time.Duration
	Delete    bool
}

// Reclaimed is the space that a job gave back, or would.
type Reclaimed struct {
	// Deleted reports that the files are gone. It is false in a dry run, and if there are none.
	Deleted bool `json:"deleted"`
	DryRun  bool `json:"dry_run"`
	// Versions are those that expire.
	Versions []string     `json:"versions"`
	Files    []StoredFile `json:"files"`
	Bytes    int64        `json:"bytes"`
	// Reason says why there is nothing to do, if there are no files.
	Reason  string   `json:"reason,omitempty"`
	Notices []string `json:"notices"`
}

// StoredFile is any file of a table. Its path is relative to the table.
type StoredFile struct {
	Path  string `json:"path"`
	Bytes int64  `json:"bytes"`
}

// Expire removes the Paimon snapshots that the table's retention options no longer keep, and the files
// that only they need. Tags, branches, consumers and changelogs keep theirs. If any metadata is
// unreadable or of an unknown kind, it deletes nothing.
func (t *Table) Expire(ctx context.Context, options ExpireOptions) (*Reclaimed, error) {
	opened, err := t.open(ctx, t.store, table.Scratch{})
	if err != nil {
		return nil, t.named(err)
	}
	expirer, ok := opened.(table.Expirer)
	if !ok {
		return nil, t.named(table.Unsupportedf("the versions of a %s table are removed by its own cleaner, which its writers run", t.format.name))
	}
	garbage, err := expirer.Expired(ctx)
	return t.reclaim(ctx, garbage, err, options.DryRun)
}

// Orphans finds the files that no version refers to, and unfinished uploads. In a Hudi table it finds
// only what Lakecomb left. If any metadata is unreadable or of an unknown kind, it deletes nothing.
func (t *Table) Orphans(ctx context.Context, options OrphanOptions) (*Reclaimed, error) {
	if options.OlderThan < 0 {
		return nil, table.Usagef("the age is negative")
	}
	opened, err := t.open(ctx, t.store, table.Scratch{})
	if err != nil {
		return nil, t.named(err)
	}
	sweeper, ok := opened.(table.Sweeper)
	if !ok {
		return nil, t.named(table.Unsupportedf("Lakecomb cannot tell the orphans of a %s table", t.format.name))
	}
	garbage, err := sweeper.Orphans(ctx, time.Now().Add(-cmp.Or(options.OlderThan, 24*time.Hour)))
	return t.reclaim(ctx, garbage, err, !options.Delete)
}

func (t *Table) reclaim(ctx context.Context, garbage *table.Garbage, err error, dryRun bool) (*Reclaimed, error) {
	if errors.Is(err, ErrConflict) {
		return nil, t.named(err)
	} else if err != nil {
		return nil, t.named(fmt.Errorf("%w; nothing was deleted", err))
	}
	result := &Reclaimed{
		DryRun: dryRun, Versions: append([]string{}, garbage.Versions...), Files: []StoredFile{}, Notices: append([]string{}, garbage.Notices...),
	}
	for _, file := range garbage.Files {
		result.Files, result.Bytes = append(result.Files, StoredFile{file.Path, file.Size}), result.Bytes+file.Size
	}
	if len(result.Files) == 0 {
		result.Reason = garbage.Reason
	} else if result.Deleted = !dryRun; result.Deleted {
		if err := garbage.Remove(ctx); err != nil {
			return nil, t.named(err)
		}
	}
	return result, nil
}
