// Package lakecomb compacts and clusters lakehouse tables in place, through each format's own
// commit protocol, so that the official engines go on reading and writing them.
//
// A rewrite changes where rows lie, never which rows there are. New files are read back and compared
// with the old ones before the commit, and the commit replaces exactly the files that were read.
package lakecomb

import (
	"context"
	"errors"
	"fmt"
	"maps"

	"lakecomb/internal/rewrite"
	"lakecomb/internal/storage"
	"lakecomb/internal/table"
	"lakecomb/internal/work"
)

// Classes of error, for [errors.Is]. After any of them the table is as it was, but for the steps
// that [Table.Optimize] has already committed.
var (
	// ErrUsage is a mistake in the options, such as an unknown column.
	ErrUsage = table.ErrUsage
	// ErrUnsupported is a table feature that Lakecomb cannot keep correct.
	ErrUnsupported = table.ErrUnsupported
	// ErrConflict means that another writer changed what was being rewritten. It is safe to try again.
	ErrConflict = table.ErrConflict
)

// OpenOptions are the settings of every job on a table. The zero value works.
type OpenOptions struct {
	// Branch is the branch to work on, if not the main one.
	Branch string
	// Options override the table's stored options, under the format's own names.
	Options map[string]string
	// Properties are options from a file that also serves the format's engines, such as Hudi's tools
	// take. Options beat them, and those that mean nothing to Lakecomb are ignored.
	Properties map[string]string
	// Catalog, if set, is where the table is found by a name such as "db.trips": the URL of a Paimon REST
	// catalog, the JDBC URL of one on PostgreSQL or MySQL, or the location of a warehouse.
	Catalog string
	// CatalogOptions are under Paimon's names, such as "warehouse" and "token".
	CatalogOptions map[string]string
	// Lock is what keeps other writers out during a commit. On S3 it must be given, unless a catalog does that.
	Lock Lock
	// Threads bounds the threads that a job keeps busy. The default is one for each core.
	Threads int
}

// Lock is a way to take turns with a table's other writers.
type Lock string

// The locks.
const (
	// LockNone is the user's word that no other writer commits meanwhile, or that all use conditional writes.
	LockNone Lock = table.LockNone
	// LockStorage is Hudi's StorageBasedLockProvider.
	LockStorage Lock = table.LockStorage
	// LockFileSystem is Hudi's FileSystemBasedLockProvider.
	LockFileSystem Lock = table.LockFileSystem
)

// Table is a handle on a table. It holds no resources, and each of its methods starts from the
// table's newest state. It is safe for concurrent use.
type Table struct {
	// given is what it was opened by.
	name, given string
	store       storage.Store
	format      format
	options     OpenOptions
	catalog     any
}

// Open finds the table at a path, a file: URL or an s3:// URL, or by its name in a catalog, and
// detects its format. S3 is reached with the credentials, region and endpoint that the AWS tools use.
func Open(ctx context.Context, location string, options OpenOptions) (*Table, error) {
	return openTable(ctx, new(storage.Clients), location, options)
}

func openTable(ctx context.Context, clients *storage.Clients, given string, options OpenOptions) (*Table, error) {
	location := given
	err := checkThreads(options.Threads)
	if err == nil {
		options.Lock, err = parseLock(options.Lock)
	}
	var catalog any
	if err == nil {
		location, catalog, err = locate(ctx, location, options)
	}
	if err != nil {
		return nil, err
	}
	store, err := storeIn(ctx, clients, location)
	if err != nil {
		return nil, err
	}
	options.Options, options.Properties = maps.Clone(options.Options), maps.Clone(options.Properties)
	t := &Table{name: nameOf(location), given: given, store: store, options: options, catalog: catalog}
	if t.format, err = detect(ctx, store, location); err != nil {
		return nil, fmt.Errorf("%s: %w", location, err)
	}
	if _, err := t.open(ctx, store, table.Scratch{}); err != nil {
		return nil, t.named(err)
	}
	return t, nil
}

// named puts the table's name before an error.
func (t *Table) named(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", t.name, classify(err))
}

func (t *Table) pool() *work.Pool {
	return work.NewPool(t.options.Threads).WithRequests(t.store.Requests())
}

func (t *Table) open(ctx context.Context, store storage.Store, scratch table.Scratch) (table.Table, error) {
	if scratch.Memory < 0 {
		return nil, table.Usagef("the memory is negative")
	} else if scratch.Memory == 0 {
		scratch.Memory = work.DefaultMemory()
	}
	return t.format.open(ctx, store, t.openOptions(scratch))
}

func (t *Table) openOptions(scratch table.Scratch) table.OpenOptions {
	return table.OpenOptions{
		Branch: t.options.Branch, Options: t.options.Options, Properties: t.options.Properties,
		Lock: string(t.options.Lock), Catalog: t.catalog, Threads: t.options.Threads, Scratch: scratch,
	}
}

func checkThreads(threads int) error {
	const most = 4096
	if threads < 0 || threads > most {
		return table.Usagef("the number of threads must be from 1 to %d", most)
	}
	return nil
}

// source opens the table and reads a version of it.
func (t *Table) source(ctx context.Context, store storage.Store, scratch table.Scratch, version string) (rewrite.Source, error) {
	opened, err := t.open(ctx, store, scratch)
	if err != nil {
		return rewrite.Source{}, err
	}
	snapshot, err := opened.Snapshot(ctx, version)
	return rewrite.Source{Store: store, Table: opened, Snapshot: snapshot, Pool: t.pool()}, err
}

// undoOnFailure removes the files that a failed job wrote, unless its commit may have landed.
func undoOnFailure(ctx context.Context, journal *storage.Journal, err error) {
	if err != nil && !errors.Is(err, table.ErrUncertain) {
		journal.Undo(ctx)
	}
}
