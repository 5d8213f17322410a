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
	"path/filepath"

	"lakecomb/internal/rewrite"
	"lakecomb/internal/storage"
	"lakecomb/internal/table"
	"lakecomb/internal/work"
)

// Classes of error, for [errors.Is]. After any of them the table is as it was.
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
	// Threads bounds the threads that a job keeps busy. The default is one for each core.
	Threads int
}

// Table is a handle on a table. It holds no resources, and each of its methods starts from the
// table's newest state. It is safe for concurrent use.
type Table struct {
	name    string
	store   storage.Store
	format  format
	options OpenOptions
}

// Open finds the table at a path or a file: URL, and detects its format.
func Open(ctx context.Context, location string, options OpenOptions) (*Table, error) {
	store, err := storeAt(location)
	if err != nil {
		return nil, err
	}
	if err := checkThreads(options.Threads); err != nil {
		return nil, err
	}
	options.Options, options.Properties = maps.Clone(options.Options), maps.Clone(options.Properties)
	t := &Table{name: nameOf(location), store: store, options: options}
	if t.format, err = detect(ctx, store, location); err != nil {
		return nil, fmt.Errorf("%s: %w", location, err)
	}
	if _, err := t.open(ctx, store, table.Scratch{}); err != nil {
		return nil, t.named(err)
	}
	return t, nil
}

func storeAt(location string) (storage.Store, error) {
	if location == "" {
		return nil, table.Usagef("the path is empty")
	}
	store, err := storage.At(location)
	if errors.As(err, new(storage.SchemeError)) {
		return nil, table.Unsupportedf("%w", err)
	} else if err != nil {
		return nil, table.Usagef("%s: %w", location, err)
	}
	return store, nil
}

func nameOf(location string) string {
	if absolute, err := filepath.Abs(location); err == nil {
		location = absolute
	}
	return filepath.Base(location)
}

// named puts the table's name before an error.
func (t *Table) named(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", t.name, err)
}

func (t *Table) open(ctx context.Context, store storage.Store, scratch table.Scratch) (table.Table, error) {
	if scratch.Memory < 0 {
		return nil, table.Usagef("the memory is negative")
	} else if scratch.Memory == 0 {
		scratch.Memory = work.DefaultMemory()
	}
	return t.format.open(ctx, store, table.OpenOptions{
		Branch: t.options.Branch, Options: t.options.Options, Properties: t.options.Properties, Threads: t.options.Threads, Scratch: scratch,
	})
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
	return rewrite.Source{Store: store, Table: opened, Snapshot: snapshot, Pool: work.NewPool(t.options.Threads)}, err
}

// transact announces work, has write make its files, and commits them.
func transact(ctx context.Context, t table.Table, work table.Work, write func(table.Transaction) (table.Change, error)) (string, table.Change, error) {
	transaction, err := t.Begin(ctx, work)
	if err != nil {
		return "", nil, err
	}
	var version string
	change, err := write(transaction)
	if err == nil {
		version, err = transaction.Commit(ctx, change)
	}
	if err != nil && !errors.Is(err, table.ErrUncertain) {
		transaction.Abort(context.WithoutCancel(ctx))
	}
	return version, change, err
}

// undoOnFailure removes the files that a failed job wrote, unless its commit may have landed.
func undoOnFailure(ctx context.Context, journal *storage.Journal, err error) {
	if err != nil && !errors.Is(err, table.ErrUncertain) {
		journal.Undo(ctx)
	}
}
