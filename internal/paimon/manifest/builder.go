package manifest

import (
	"bytes"

	"lakecomb/internal/paimon/binrow"
	"lakecomb/internal/table"
)

// Builder makes one manifest in memory, and the bounds that its list will state.
type Builder struct {
	file *container
	meta Meta

	partitionType table.Schema
	partitions    []table.Stats
	// last is the previous entry's partition, which the next one mostly shares.
	last       []byte
	lastValues []table.Value

	lacksRowIDs, mixedBuckets bool
}

// NewBuilder starts a manifest. The schema must cover those of its entries.
func NewBuilder(schema *Schema, codec Codec, partitionType table.Schema) *Builder {
	b := &Builder{file: newContainer(schema, codec), partitionType: partitionType}
	for range partitionType {
		b.partitions = append(b.partitions, table.StatsOf(table.Null(), 0))
	}
	return b
}

// Add appends an entry, with every field that it has.
func (b *Builder) Add(e *Entry) (err error) {
	if b.last == nil || !bytes.Equal(e.Partition, b.last) {
		if b.lastValues, err = binrow.Decode(b.partitionType, e.Partition); err != nil {
			return err
		}
		b.last = append(b.last[:0], e.Partition...)
		for i, v := range b.lastValues {
			b.partitions[i].Add(b.partitionType[i].Type, table.StatsOf(v, 0))
		}
	}
	for i, v := range b.lastValues {
		if v.Null {
			b.partitions[i].Nulls++
		}
	}

	m := &b.meta
	b.mixedBuckets = b.mixedBuckets || b.Len() > 0 && m.TotalBuckets != e.TotalBuckets
	b.lacksRowIDs = b.lacksRowIDs || e.FirstRowID < 0
	m.TotalBuckets, m.SchemaID = e.TotalBuckets, max(m.SchemaID, e.SchemaID)
	m.Buckets.Include(e.Bucket, e.Bucket)
	m.Levels.Include(e.Level, e.Level)
	m.RowIDs.Include(e.FirstRowID, e.FirstRowID+e.Rows-1)
	if e.Kind == Add {
		m.Added++
	} else {
		m.Deleted++
	}

	if b.file.block, err = b.file.schema.convert(b.file.block, e.Schema, e.Raw); err != nil {
		return err
	}
	return b.file.added()
}

// Len returns the number of entries so far.
func (b *Builder) Len() int64 { return b.meta.Added + b.meta.Deleted }

// Size returns the bytes so far, short of the block that is being filled.
func (b *Builder) Size() int64 { return int64(len(b.file.out)) }

// Finish returns the manifest, and its entry for a list under the given name.
func (b *Builder) Finish(name string) ([]byte, *Meta, error) {
	err := b.file.flush()
	m := b.meta
	m.Name, m.Size = name, b.Size()
	if b.lacksRowIDs {
		m.RowIDs = Range{}
	}
	if b.mixedBuckets || m.TotalBuckets < 0 {
		m.TotalBuckets = 0
	}
	m.Partitions = EncodeStats(b.partitionType, b.partitions)
	return b.file.out, &m, err
}

// EncodeStats encodes the statistics of the schema's columns.
func EncodeStats(schema table.Schema, stats []table.Stats) Stats {
	var lows, highs []table.Value
	var nulls []int64
	for i, s := range stats {
		s = s.Portable(schema[i].Type)
		lows, highs, nulls = append(lows, s.Min), append(highs, s.Max), append(nulls, s.Nulls)
	}
	return Stats{Min: binrow.Encode(schema, lows), Max: binrow.Encode(schema, highs), Nulls: nulls}
}

// Column decodes the statistics of one of the schema's columns. What is missing or damaged is unknown.
func (s Stats) Column(schema table.Schema, i int) table.Stats {
	stats := table.UnknownStats()
	if len(s.Nulls) == len(schema) {
		stats.Nulls = s.Nulls[i]
	}
	low, lowErr := binrow.Field(s.Min, len(schema), i, schema[i].Type)
	high, highErr := binrow.Field(s.Max, len(schema), i, schema[i].Type)
	if lowErr == nil && highErr == nil {
		stats.Min, stats.Max = low, high
	}
	return stats
}
