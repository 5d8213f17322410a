package paimon

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"lakecomb/internal/catalog"
	"lakecomb/internal/format/paimon/manifest"
	"lakecomb/internal/retry"
	"lakecomb/internal/storage"
	"lakecomb/internal/table"
	"lakecomb/internal/text"
)

// The kinds of commit. Streaming and incremental readers follow only appends.
const (
	kindAppend    = "APPEND"
	kindCompact   = "COMPACT"
	kindOverwrite = "OVERWRITE"
)

// content is what a new snapshot consists of.
type content struct {
	base, delta   []*manifest.Meta
	indexManifest string
	// addedRecords is the change in the number of stored rows, deleted ones included.
	addedRecords int64
	// changelog is what streaming readers are to get from a compaction.
	changelog        []*manifest.Meta
	changelogRecords int64
	// identifier, unless it is zero, is the commit's.
	identifier int64
}

// A proposal returns what is to follow the latest snapshot, which has the given manifests. Files that
// it writes to attempt are removed if another writer comes first, and it is then asked again.
type proposal func(ctx context.Context, attempt storage.Store, latest *snapshot, metas []*manifest.Meta) (content, error)

// committer makes the next snapshot of a branch.
type committer struct{ *Table }

// commit creates the next snapshot, trying again on top of any that other writers create meanwhile.
// allowed returns why the table, as it then is, must not get the commit.
func (cm committer) commit(
	ctx context.Context,
	kind string,
	job table.Job,
	deltas []catalog.PartitionDelta,
	allowed func(*tableSchema) error,
	propose proposal,
) (version string, err error) {
	job.Options = cm.config.Overrides
	attempts := 0
	err = cm.config.commitRetries.Do(ctx, func() error {
		attempts++
		files := &storage.Journal{Store: cm.store}
		next, err := cm.prepare(ctx, files, kind, allowed, propose)
		if err == nil {
			next.CommitUser = commitUser(cm.names.writer, job)
			err = cm.publish(ctx, next, deltas)
		}
		if err == nil {
			version = next.version()
			return nil
		}
		if !errors.Is(err, table.ErrUncertain) {
			files.Undo(ctx)
		}
		if errors.Is(err, errTaken) {
			return retry.Again(table.Conflictf("other writers committed first %s in a row", text.Count(attempts, "time")))
		}
		return err
	})
	return version, err
}

func (cm committer) prepare(
	ctx context.Context,
	attempt storage.Store,
	kind string,
	allowed func(*tableSchema) error,
	propose proposal,
) (*snapshot, error) {
	latest, err := cm.branch.latest(ctx)
	if err != nil {
		return nil, err
	}
	schema, err := cm.branch.latestSchema(ctx)
	if err != nil {
		return nil, err
	}
	if latest.SchemaID > schema.ID {
		return nil, fmt.Errorf(
			"%s, the schema of snapshot %d, is missing",
			cm.branch.numberedPath("schema", latest.SchemaID),
			latest.ID,
		)
	}
	if err := allowed(schema); err != nil {
		return nil, err
	}
	metas, err := cm.manifests.manifestsOf(ctx, latest)
	if err != nil {
		return nil, err
	}
	c, err := propose(ctx, attempt, latest, metas)
	if err != nil {
		return nil, err
	}
	total, err := cm.manifests.totalRecords(ctx, latest, metas)
	if err != nil {
		return nil, err
	}
	total += c.addedRecords

	next := latest.next(kind, schema.ID)
	next.IndexManifest = c.indexManifest
	next.DeltaRecords = c.addedRecords
	next.TotalRecords = &total
	if c.identifier != 0 {
		next.CommitIdentifier = strconv.AppendInt(nil, c.identifier, 10)
	}
	if len(c.changelog) > 0 {
		next.ChangelogRecords = c.changelogRecords
		if next.ChangelogList, next.ChangelogListSize, err = cm.manifests.writeList(ctx, attempt, c.changelog); err != nil {
			return nil, err
		}
	}
	if next.BaseList, next.BaseListSize, err = cm.manifests.writeList(ctx, attempt, c.base); err != nil {
		return nil, err
	}
	next.DeltaList, next.DeltaListSize, err = cm.manifests.writeList(ctx, attempt, c.delta)
	return next, err
}
