package lakecomb

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"lakecomb/internal/rewrite"
	"lakecomb/internal/storage"
	"lakecomb/internal/table"
	"lakecomb/internal/work"
)

// ImportOptions describe a new table. The zero value works.
type ImportOptions struct {
	// Format is the table format. It is "paimon", the default, or "hudi".
	Format      string
	PartitionBy []string
	// Options are stored in the table, under the format's own names.
	Options map[string]string
	// TargetFileSize is stored in the table as the size that its files should have. It beats Options.
	TargetFileSize int64
	// Threads bounds the threads that are kept busy. The default is one for each core.
	Threads int
}

// ImportResult is the outcome of [Import].
type ImportResult struct {
	Format string `json:"format"`
	// Version is empty if the source has no rows.
	Version     string `json:"version"`
	SourceFiles int    `json:"source_files"`
	Files       int    `json:"files"`
	Partitions  int    `json:"partitions"`
	Rows        int64  `json:"rows"`
	Bytes       int64  `json:"bytes"`
	// Skipped lists the files in the source folder that were not taken for Parquet files.
	Skipped []Skipped `json:"skipped"`
}

// Import makes a new table at location from a Parquet file or a folder of them, with one data file
// for each source file and partition. The new files are verified before the commit.
// If it fails or ctx is cancelled, it removes what it wrote.
func Import(ctx context.Context, source, location string, options ImportOptions) (*ImportResult, error) {
	f, err := formatNamed(options.Format)
	if err != nil {
		return nil, err
	}
	store, err := storeAt(ctx, location)
	if err != nil {
		return nil, err
	}
	if err := checkThreads(options.Threads); err != nil {
		return nil, err
	}
	if options.TargetFileSize != 0 {
		if err := checkTarget(options.TargetFileSize); err != nil {
			return nil, err
		}
	}
	if entries, err := store.List(ctx, "."); err != nil {
		return nil, fmt.Errorf("%s: %w", location, err)
	} else if len(entries) > 0 {
		return nil, table.Usagef("%s: the folder is not empty; import only makes new tables", location)
	}
	files, err := findSources(ctx, source)
	if err != nil {
		return nil, err
	}
	journal := &storage.Journal{Store: store}
	result, err := importFiles(ctx, files, journal, f, options)
	undoOnFailure(ctx, journal, err)
	return result, classify(err)
}

func importFiles(ctx context.Context, sources *sourceFiles, store storage.Store, f format, options ImportOptions) (*ImportResult, error) {
	definition := table.Definition{Options: maps.Clone(options.Options), TargetFileSize: options.TargetFileSize}
	var err error
	if definition.Schema, err = sources.schema(ctx); err != nil {
		return nil, err
	}
	if definition.PartitionColumns, err = definition.Schema.FindAll(options.PartitionBy); err != nil {
		return nil, err
	}
	created, err := f.create(store, definition)
	if err != nil {
		return nil, err
	}
	snapshot := new(table.Snapshot)
	snapshot.Schema, snapshot.PartitionColumns = created.Schema()
	importer := rewrite.Importer{
		Source:  rewrite.Source{Store: store, Table: created, Snapshot: snapshot, Pool: work.NewPool(options.Threads).WithRequests(store.Requests())},
		SlotFor: created.SlotFor,
	}
	if importer.Output, err = rewrite.NewOutput(snapshot.Schema, created.Settings()); err != nil {
		return nil, err
	}
	version, change, err := fill(ctx, &importer, sources)
	if err != nil {
		return nil, err
	}
	result := &ImportResult{Format: f.name, Version: version, SourceFiles: len(sources.names), Files: len(change), Skipped: sources.skipped}
	partitions := map[string]bool{}
	for _, c := range change {
		partitions[c.Slot.Key] = true
		result.Rows, result.Bytes = result.Rows+c.Added[0].Rows, result.Bytes+c.Added[0].Size
	}
	result.Partitions = len(partitions)
	return result, nil
}

// fill copies the sources into the importer's table, and commits them.
func fill(ctx context.Context, importer *rewrite.Importer, sources *sourceFiles) (version string, change table.Change, err error) {
	if err := importer.Store.CheckCommits(ctx); err != nil {
		return "", nil, err
	}
	transaction, err := importer.Table.Begin(ctx, table.Work{})
	if importer.Drafter = transaction; err != nil {
		return "", nil, err
	}
	changes := make([]table.Change, len(sources.names))
	err = importer.Pool.Overlap(ctx, len(changes), func(ctx context.Context, i int) (err error) {
		changes[i], err = importer.Run(ctx, sources.store, sources.names[i])
		return err
	})
	if change = slices.Concat(changes...); err == nil {
		version, err = transaction.Commit(ctx, change)
	}
	if err != nil {
		abandon(ctx, transaction, err)
	}
	return version, change, err
}
