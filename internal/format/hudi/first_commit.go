package hudi

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"sync/atomic"

	"lakecomb/internal/datafile"
	"lakecomb/internal/format/hudi/metadata"
	"lakecomb/internal/format/hudi/slice"
	"lakecomb/internal/format/hudi/timeline"
	"lakecomb/internal/option"
	"lakecomb/internal/storage"
	"lakecomb/internal/table"
	"lakecomb/internal/text"
)

// recorder is a store that remembers the whole files put through it. It is for one thread.
type recorder struct {
	storage.Store
	names []string
}

func (r *recorder) Put(ctx context.Context, name string, data []byte) error {
	r.names = append(r.names, name)
	return r.Store.Put(ctx, name, data)
}

func (r *recorder) PutIfAbsent(ctx context.Context, name string, data []byte) error {
	err := r.Store.PutIfAbsent(ctx, name, data)
	if errors.Is(err, fs.ErrExist) {
		return table.Conflictf("another writer created the table")
	}
	r.names = append(r.names, name)
	return err
}

// SlotFor implements [table.NewTable].
func (t *newTable) SlotFor(partition []table.Value) (table.Slot, error) {
	dir, err := t.config.paths.path(t.schema.columns.Select(t.partitionColumns()), partition)
	return table.Slot{Key: dir, Dir: dir, Partition: dir, Values: partition}, err
}

// firstCommit is the bulk insert that fills a new table.
type firstCommit struct {
	*newTable
	instant string
	serial  atomic.Int64
}

// Begin implements [table.NewTable].
func (t *newTable) Begin(ctx context.Context) (table.Transaction, error) {
	var err error
	if t.timeline, err = t.config.timeline(t.store).Read(ctx); err != nil {
		return nil, err
	}
	instant, err := t.clock().After("")
	return &firstCommit{newTable: t, instant: instant}, err
}

// NewFile implements [table.Transaction]. Without key columns, a row's sequence number is its key.
func (c *firstCommit) NewFile(_ context.Context, slot table.Slot) (table.Draft, error) {
	serial := c.serial.Add(1) - 1
	name := slice.BaseName(newFileID(), token(serial, 0, 0), c.instant, datafile.Parquet)
	prefix := fmt.Sprintf("%s_%d_", c.instant, serial)
	number := func(dst []byte, row int64, _ func(int) table.Value) ([]byte, error) {
		return strconv.AppendInt(append(dst, prefix...), row, 10), nil
	}
	key := number
	if len(c.keys) > 0 {
		key = c.appendKey
	}
	return table.Draft{Path: path.Join(slot.Dir, name), Stamps: []table.Stamp{
		{Column: commitTimeColumn, Text: c.instant}, {Column: sequenceColumn, Make: number}, {Column: recordKeyColumn, Make: key},
		{Column: partitionPathColumn, Text: slot.Dir}, {Column: fileNameColumn, Text: name},
	}}, nil
}

// appendKey spells a record key as the table's key generator does.
func (c *firstCommit) appendKey(key []byte, _ int64, cell func(int) table.Value) ([]byte, error) {
	blank := true
	for i, column := range c.keys {
		if i > 0 {
			key = append(key, ',')
		}
		field := &c.schema.columns[column]
		value := cell(column)
		if len(c.keys) > 1 || len(c.config.paths.fields) > 1 {
			key = append(append(key, field.Name...), ':')
		}
		switch {
		case value.Null:
			key = append(key, "__null__"...)
		case field.Type.Kind != table.String:
			key = strconv.AppendInt(key, value.Int, 10)
			blank = false
		case len(value.Bytes) == 0:
			key = append(key, "__empty__"...)
		default:
			key = append(key, value.Bytes...)
			blank = false
		}
	}
	if blank {
		return nil, fmt.Errorf(
			"a row has no value in its record key, %s",
			text.Enumerate(c.schema.columns.Select(c.keys).Names()),
		)
	}
	return key, nil
}

// Commit implements [table.Transaction].
func (c *firstCommit) Commit(ctx context.Context, change table.Change) (version string, err error) {
	if len(change) > 0 {
		version = c.instant
		err = c.insert(ctx, change)
		if err != nil {
			return "", err
		}
	}
	return version, c.store.PutIfAbsent(ctx, propertiesFile, option.FormatProperties(c.config.stored))
}

func (c *firstCommit) insert(ctx context.Context, change table.Change) (err error) {
	commit := describe("BULK_INSERT", change, withJob(c.schema.stated, table.Job{Command: "import"}))
	for partition := range commit.Written {
		if err := c.markPartition(ctx, ".", partition, c.instant); err != nil {
			return err
		}
	}
	if len(c.indexes.partitions) > 0 {
		if c.files.metadata, err = metadata.Create(ctx, c.timeline, c.config.version); err != nil {
			return err
		}
		if err = c.updateMetadata(ctx, c.indexes, c.instant, change, context.Context.Err); err != nil {
			return err
		}
		if err = errors.Join(metadata.Settle(ctx, c.store, c.instant), c.describeIndexes(ctx, c.instant)); err != nil {
			return err
		}
	}
	action := timeline.Commit
	if c.config.stored[keyType] == "MERGE_ON_READ" {
		action = timeline.DeltaCommit
	}
	completion, err := c.clock().After(c.instant)
	if err != nil {
		return err
	}
	content, err := c.timeline.Encode(commit)
	for state, content := range [][]byte{timeline.Requested: nil, timeline.Inflight: nil, timeline.Completed: content} {
		if err == nil {
			err = c.store.PutIfAbsent(ctx, c.timeline.Path(action, timeline.State(state), c.instant, completion), content)
		}
	}
	return err
}

// Abort implements [table.Transaction].
func (c *firstCommit) Abort(ctx context.Context) {
	for _, name := range slices.Backward(c.store.(*recorder).names) {
		_ = c.store.Remove(ctx, name) // without its properties, what stays is no table
	}
}

// Adopt implements [table.Transaction].
func (*firstCommit) Adopt(context.Context, table.Slot, string) (string, error) {
	return "", errors.New("a table's first files are written by the process that makes it")
}

// Check implements [table.Transaction].
func (*firstCommit) Check(context.Context) error { return nil }
