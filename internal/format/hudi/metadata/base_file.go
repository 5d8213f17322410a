package metadata

import (
	"bytes"
	"context"
	"encoding/binary"
	"math/rand/v2"
	"path"
	"slices"
	"strconv"

	"github.com/twmb/avro"

	"lakecomb/internal/format"
	"lakecomb/internal/format/hudi/bloom"
	"lakecomb/internal/format/hudi/hfile"
	"lakecomb/internal/format/hudi/slice"
	"lakecomb/internal/format/hudi/timeline"
	"lakecomb/internal/spill"
	"lakecomb/internal/storage"
	"lakecomb/internal/table"
)

// sortedRecords holds the records of a slice, to give them by key and then in the order of their writing.
type sortedRecords struct {
	sorter *spill.Sorter
	codecs []*avro.Schema
	count  int64
}

func (t *Table) sortRecords(ctx context.Context, partition string, s slice.Slice, into *sortedRecords) error {
	buffer := into.sorter.Borrow()
	defer buffer.Release()
	var sortKey, entry []byte
	reader := &scanner{Table: t, schemas: map[string]*avro.Schema{}}
	reader.visit = func(key, value []byte, codec *avro.Schema) error {
		if !slices.Contains(into.codecs, codec) {
			into.codecs = append(into.codecs, codec)
		}
		into.count++
		sortKey = table.Type{Kind: table.Binary}.AppendKey(sortKey[:0], table.Value{Bytes: key})
		sortKey = binary.BigEndian.AppendUint64(sortKey, uint64(into.count))
		entry = binary.BigEndian.AppendUint32(entry[:0], uint32(slices.Index(into.codecs, codec)))
		entry = append(append(binary.BigEndian.AppendUint32(entry, uint32(len(key))), key...), value...)
		return buffer.Add(sortKey, entry)
	}
	return reader.slice(ctx, partition, s)
}

// eachFolded visits the keys that are left, in order, each with its one record.
func (r *sortedRecords) eachFolded(newest encoder, visit func(key, value []byte) error) error {
	f := &fold{encoder: newest, alike: map[*avro.Schema]bool{}}
	var current []byte
	finish := func() error {
		value, err := f.result()
		if err != nil || len(value) == 0 {
			return err
		}
		return visit(current, value)
	}
	err := r.sorter.Each(func(_, entry []byte) error {
		codec := r.codecs[binary.BigEndian.Uint32(entry)]
		keyEnd := 8 + binary.BigEndian.Uint32(entry[4:])
		if key := entry[8:keyEnd]; !bytes.Equal(key, current) {
			if err := finish(); err != nil {
				return err
			}
			current = append(current[:0], key...)
		}
		return f.add(entry[keyEnd:], codec)
	})
	if err != nil {
		return err
	}
	return finish()
}

// writeBase merges a slice into a new base file, and reads that back.
func (t *Table) writeBase(
	ctx context.Context, partition string, s slice.Slice, instant string, scratch format.Scratch,
) (timeline.WriteStat, error) {
	file := slice.File{Name: s.FileID + "_" + strconv.Itoa(int(rand.Int32())) + "-0-0_" + instant + ".hfile"}
	stat := timeline.WriteStat{
		FileID:   s.FileID,
		Path:     path.Join(partition, file.Name),
		Previous: s.Operation(partition, 0).BaseInstant,
	}
	newest, err := t.newEncoder()
	if err != nil {
		return stat, err
	}
	records := &sortedRecords{sorter: spill.NewSorter(scratch.Memory/4, 1, scratch.TempDir)}
	defer records.sorter.Close()
	if err := t.sortRecords(ctx, partition, s, records); err != nil {
		return stat, err
	}
	out, err := t.store.Create(ctx, path.Join(Root, stat.Path))
	if err != nil {
		return stat, err
	}
	defer out.Abort()
	base := newBaseWriter(out, records.count)
	if err := records.eachFolded(newest, base.add); err != nil {
		return stat, fault(partition, file, err)
	}
	if err := base.finish(newest.schema); err != nil {
		return stat, err
	}
	stat.Rows, stat.Size = int64(base.file.Entries()), base.size
	return stat, t.verifyBase(ctx, partition, file, base.sum)
}

// baseWriter writes an HFile with the range of its keys and their bloom filter, as Hudi's readers expect of a base file.
type baseWriter struct {
	out  storage.Writer
	file hfile.Writer
	keys *bloom.Index
	size int64
	sum  recordSum
}

func newBaseWriter(out storage.Writer, mostKeys int64) *baseWriter {
	const usualEntries, mostEntries, falsePositives = 60000, 100000, 1e-9
	shape := bloom.Shape{
		Entries:        int(min(usualEntries, max(100, mostKeys))),
		MaxEntries:     mostEntries,
		FalsePositives: falsePositives,
	}
	return &baseWriter{out: out, keys: bloom.New(shape, 0)}
}

func (w *baseWriter) add(key, value []byte) error {
	w.sum.add(key, value)
	if err := w.keys.Add(key); err != nil {
		return err
	}
	if err := w.file.Add(key, value); err != nil {
		return err
	}
	return w.write(w.file.Drain())
}

func (w *baseWriter) write(data []byte) error {
	if len(data) == 0 {
		return nil
	}
	w.size += int64(len(data))
	_, err := w.out.Write(data)
	return err
}

func (w *baseWriter) finish(schema string) error {
	entries := w.keys.Entries()
	w.file.SetMeta("bloomFilter", []byte(entries[bloom.FilterEntry]))
	w.file.AddInfo("bloomFilterTypeCode", entries[bloom.KindEntry])
	w.file.AddInfo("maxRecordKey", entries[bloom.MaxEntry])
	w.file.AddInfo("minRecordKey", entries[bloom.MinEntry])
	if err := w.write(w.file.Finish(schema)); err != nil {
		return err
	}
	return w.out.Finish()
}
