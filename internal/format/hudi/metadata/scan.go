package metadata

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"

	"github.com/twmb/avro"

	"lakecomb/internal/format/hudi/hfile"
	"lakecomb/internal/format/hudi/logfile"
	"lakecomb/internal/format/hudi/slice"
	"lakecomb/internal/storage"
	"lakecomb/internal/table"
)

// record is what Lakecomb reads of the metadata table's records.
type record struct {
	Key       string              `avro:"key"`
	Kind      int                 `avro:"type"`
	Files     map[string]fileInfo `avro:"filesystemMetadata"`
	Stats     *statsRecord        `avro:"ColumnStatsMetadata"`
	Bloom     *tombstone          `avro:"BloomFilterMetadata"`
	Secondary *tombstone          `avro:"SecondaryIndexMetadata"`
}

type fileInfo struct {
	Size    int64 `avro:"size"`
	Deleted bool  `avro:"isDeleted"`
}

type tombstone struct {
	Deleted bool `avro:"isDeleted"`
}

// deleted reports whether the record takes its key out of the index.
func (r *record) deleted() bool {
	return r.Stats != nil && r.Stats.Deleted || r.Bloom != nil && r.Bloom.Deleted || r.Secondary != nil && r.Secondary.Deleted
}

func decodeRecord(codec *avro.Schema, value []byte) (*record, error) {
	r := new(record)
	_, err := codec.Decode(value, r, avro.SkipUnknown())
	return r, err
}

// scanner hands the encoded records of a slice to visit, each key's in the order in which they
// were written. A deleted key has no codec. Keys and values only last for the call.
type scanner struct {
	*Table
	visit   func(key, value []byte, codec *avro.Schema) error
	schemas map[string]*avro.Schema
}

// scan decodes the wanted records of a partition. A deleted key has a nil record.
func (t *Table) scan(
	ctx context.Context,
	partition string,
	wanted func(key []byte) bool,
	visit func(key string, r *record),
) error {
	s := &scanner{Table: t, schemas: map[string]*avro.Schema{}}
	s.visit = func(key, value []byte, codec *avro.Schema) (err error) {
		if !wanted(key) {
			return nil
		}
		var r *record
		if codec != nil {
			if r, err = decodeRecord(codec, value); err != nil {
				return err
			}
		}
		visit(string(key), r)
		return nil
	}
	groups, err := t.groups(ctx, partition)
	for i := 0; i < len(groups) && err == nil; i++ {
		err = s.slice(ctx, partition, groups[i].Slice)
	}
	return err
}

// fault puts a file's name before an error.
func fault(partition string, file slice.File, err error) error {
	name := path.Join(Root, partition, file.Name)
	if errors.Is(err, errors.ErrUnsupported) {
		return table.Unsupportedf("%s: %w", name, err)
	}
	return fmt.Errorf("%s: %w", name, err)
}

func (s *scanner) slice(ctx context.Context, partition string, current slice.Slice) error {
	if current.Base.Name != "" {
		file, err := s.store.Open(ctx, path.Join(Root, partition, current.Base.Name))
		if err != nil {
			return err
		}
		defer file.Close()
		if err := s.hfile(file, file.Size(), ""); err != nil {
			return fault(partition, current.Base, err)
		}
	}
	var blocks []logfile.Block
	var logs []slice.File
	for _, log := range current.Logs {
		file, err := s.store.Open(ctx, path.Join(Root, partition, log.Name))
		if err != nil {
			return err
		}
		defer file.Close()
		found, err := s.blocks(file, partition, log)
		if err != nil {
			return fault(partition, log, err)
		}
		for _, block := range found {
			if block.Header[logfile.Compacted] == "" { // the blocks that it sums up are still there
				blocks = append(blocks, block)
				logs = append(logs, log)
			}
		}
	}
	for _, i := range logfile.Live(blocks, s.counts) {
		if err := s.block(blocks[i]); err != nil {
			return fault(partition, logs[i], fmt.Errorf("damaged log block: %w", err))
		}
	}
	return ctx.Err()
}

// blocks overlooks damage only where no completed commit wrote, where it is a write cut short.
func (s *scanner) blocks(file storage.File, partition string, log slice.File) ([]logfile.Block, error) {
	blocks, gaps, err := logfile.Scan(file, file.Size())
	_, committed := s.stated[path.Join(partition, log.Name)]
	if err != nil || !committed && (!s.Timeline.Modern || !s.counts(log.Instant)) {
		return blocks, err
	}
	ofDeadWriter := func(gap logfile.Gap) bool { return gap.Instant != "" && !s.counts(gap.Instant) }
	if gaps = slices.DeleteFunc(gaps, ofDeadWriter); len(gaps) > 0 {
		return nil, gaps[0].Cause
	}
	return blocks, nil
}

func (s *scanner) block(block logfile.Block) error {
	switch block.Kind {
	case logfile.HFile:
		return s.hfile(block.Content, block.Content.Size(), block.Header[logfile.Schema])
	case logfile.Avro:
		return s.records(block)
	case logfile.Delete:
		return s.deletes(block)
	default:
		return fmt.Errorf("it is of the unknown kind %d", block.Kind)
	}
}

// readSize is how much of a block is fetched at a time.
const readSize = 4 << 20

func (s *scanner) records(block logfile.Block) error {
	codec, err := s.codec(block.Header[logfile.Schema])
	if err != nil {
		return err
	}
	content := block.Read(readSize)
	for content.Left > 0 {
		value := content.Record(nil)
		if content.Err != nil {
			break
		}
		r, err := decodeRecord(codec, value)
		if err != nil {
			return err
		}
		if err := s.visit([]byte(r.Key), value, codec); err != nil {
			return err
		}
	}
	return content.Err
}

func (s *scanner) deletes(block logfile.Block) error {
	content := block.Read(readSize)
	for content.Left > 0 {
		deleted := content.Deleted()
		if content.Err != nil {
			break
		}
		if err := s.visit(deleted.Key, nil, nil); err != nil {
			return err
		}
	}
	if errors.Is(content.Err, logfile.ErrKryo) {
		return fmt.Errorf("%w; let Hudi compact the metadata table", content.Err)
	}
	return content.Err
}

func (s *scanner) hfile(file io.ReaderAt, size int64, schema string) error {
	reader, err := hfile.Open(file, size)
	if err == nil && schema == "" {
		schema, err = reader.Info(hfile.SchemaKey)
	}
	if err != nil {
		return err
	}
	var codec *avro.Schema
	return reader.Each(func(key, value []byte) (err error) {
		if codec == nil {
			if codec, err = s.codec(schema); err != nil {
				return err
			}
		}
		return s.visit(key, value, codec)
	})
}

func (s *scanner) codec(schema string) (codec *avro.Schema, err error) {
	codec = s.schemas[schema]
	if codec == nil {
		codec, err = avro.Parse(schema)
		s.schemas[schema] = codec
	}
	return codec, err
}

// Listing returns the size of each file by partition and name.
func (t *Table) Listing(ctx context.Context) (map[string]map[string]int64, error) {
	records := map[string]map[string]int64{}
	err := t.scan(ctx, Files, func([]byte) bool { return true }, func(key string, r *record) {
		if r == nil {
			delete(records, key)
			return
		}
		records[key] = applyListing(records[key], r.Files)
	})
	listing := map[string]map[string]int64{}
	for partition := range records[allPartitions] {
		files := records[partition]
		if partition == partitionKey("") {
			listing[""] = files
		} else {
			listing[partition] = files
		}
	}
	return listing, err
}

// applyListing changes some sizes, of which there may be none yet, by a later record. A log only grows.
func applyListing(sizes map[string]int64, changes map[string]fileInfo) map[string]int64 {
	if sizes == nil {
		sizes = make(map[string]int64, len(changes))
	}
	for name, file := range changes {
		if file.Deleted {
			delete(sizes, name)
		} else {
			sizes[name] = max(sizes[name], file.Size)
		}
	}
	return sizes
}
