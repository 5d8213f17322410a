// Package paimon implements Apache Paimon tables: it turns their metadata into the words of package
// table, and commits changes through Paimon's snapshot protocol. It must not know how data files are
// read, ordered or written.
//
// Two types reach the metadata: branch has the schemas, snapshots and tags, and manifestFiles the manifests.
// On those stand one type for each job: View reads a snapshot's files, committer makes the next snapshot,
// manifestSorter puts manifests in order, and reclaimer finds what may be deleted.
package paimon

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"lakecomb/internal/format"
	"lakecomb/internal/lock"
	"lakecomb/internal/option"
	"lakecomb/internal/storage"
	"lakecomb/internal/table"
	"lakecomb/internal/work"
)

// Format is Apache Paimon.
type Format struct{}

var (
	_ format.Format           = Format{}
	_ table.ManifestSorter    = (*Table)(nil)
	_ table.Expirer           = (*Table)(nil)
	_ table.Historian         = (*Table)(nil)
	_ table.Sweeper           = (*Table)(nil)
	_ table.Chores            = (*View)(nil)
	_ table.ManifestLister    = (*View)(nil)
	_ table.CompactionPlanner = (*View)(nil)
	_ table.RecordDrafter     = transaction{}
)

// Name implements [format.Format].
func (Format) Name() string { return "paimon" }

// Detect implements [format.Format].
func (Format) Detect(entries []storage.Entry) bool {
	return slices.Contains(entries, storage.Entry{Name: "schema", Dir: true})
}

// Open implements [format.Format].
func (Format) Open(ctx context.Context, store storage.Store, options format.OpenOptions) (table.Table, error) {
	if options.Lock != "" && options.Lock != lock.None {
		return nil, table.Usagef(
			"the lock %q is Hudi's; a Paimon table is locked through its catalog, which OpenOptions.Catalog names",
			options.Lock,
		)
	}
	b, err := openBranch(ctx, store, options)
	if err != nil {
		return nil, err
	}
	schema, err := b.latestSchema(ctx)
	if err != nil {
		return nil, err
	}
	overrides, err := option.Overrides(options.Options, options.Properties, withStatsModes(jobOptions, schema.columns), "Paimon")
	if err != nil {
		return nil, err
	}
	return tableAt(b, schema, overrides, options)
}

// Revision implements [format.Format]. It names the newest schema and snapshot.
func (Format) Revision(ctx context.Context, store storage.Store, options format.OpenOptions) (string, error) {
	b, err := openBranch(ctx, store, options)
	if err != nil {
		return "", err
	}
	schemas, err := b.numbered(ctx, "schema")
	if err != nil {
		return "", err
	}
	s, err := b.hinted(ctx)
	if s == nil && err == nil {
		s, err = b.latest(ctx)
	}
	if err != nil {
		return "", err
	}
	return fmt.Sprint(len(schemas), " ", s.ID, " ", s.DeltaList), nil
}

// Table is one branch of a table, with the schema and the options that it had when it was opened.
type Table struct {
	store   storage.Store
	pool    *work.Pool
	options format.OpenOptions
	schema  *tableSchema
	config  *config

	branch    *branch
	manifests *manifestFiles
	names     *namer
}

func tableAt(b *branch, schema *tableSchema, overrides map[string]string, options format.OpenOptions) (*Table, error) {
	c, err := newConfig(schema, overrides)
	if err != nil {
		return nil, err
	}
	c.paths.anchor(b.store.URL())
	t := &Table{store: b.store, options: options, schema: schema, config: c, branch: b, names: &namer{writer: uuid.NewString()}}
	t.pool = work.NewPool(options.Threads).WithRequests(b.store.Traits().Requests)
	t.manifests = &manifestFiles{store: t.store, pool: t.pool, config: c, names: t.names}
	return t, nil
}

// Schema implements [table.Table].
func (t *Table) Schema() (table.Schema, []int) { return t.schema.columns, t.schema.partitionColumns }

// Settings implements [table.Table].
func (t *Table) Settings() table.Settings { return t.config.Settings }

// SortManifests implements [table.ManifestSorter].
func (t *Table) SortManifests(ctx context.Context, request table.ManifestRequest) (*table.ManifestReport, error) {
	return manifestSorter{t}.sort(ctx, request)
}

// Expired implements [table.Expirer].
func (t *Table) Expired(ctx context.Context) (*table.Garbage, error) {
	return reclaimer{t}.expired(ctx)
}

// Orphans implements [table.Sweeper].
func (t *Table) Orphans(ctx context.Context, before time.Time) (*table.Garbage, error) {
	return reclaimer{t}.orphans(ctx, before)
}
