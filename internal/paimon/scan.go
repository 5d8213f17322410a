package paimon

import (
	"context"
	"slices"
	"sync"

	"lakecomb/internal/option"
	"lakecomb/internal/paimon/manifest"
	"lakecomb/internal/table"
)

// Scan implements [table.Table].
func (t *Table) Scan(ctx context.Context, version string, where table.Predicate) (*table.Scan, error) {
	s, metas, err := t.manifestsAt(ctx, version)
	if err != nil {
		return nil, err
	}
	o := &option.Reader{Stored: t.schema.Options}
	p := &pruner{
		Table: t, where: where, buckets: t.newBucketFilter(where), keys: t.schema.keyColumns(),
		replacing: o.Word("deduplicate", "merge-engine") == "deduplicate",
		skipped:   map[string]table.Rule{}, merged: map[*table.Slot]*mergedBucket{}, needed: make([]bool, len(metas)),
	}
	scan := &table.Scan{Skipped: p.skipped, Prunable: p.prunable}
	scan.Snapshot, err = t.describe(ctx, s, metas, func(position int, e *manifest.Entry, file table.DataFile) error {
		return p.observe(ctx, position, e, file)
	})
	if err != nil {
		return nil, err
	}
	p.pruneMerged()
	for i, meta := range metas {
		scan.Manifests = append(scan.Manifests, p.manifestRule(meta, p.needed[i]))
	}
	return scan, nil
}

// pruner applies the rules by which Paimon's scan skips manifests and files.
type pruner struct {
	*Table
	where   table.Predicate
	buckets *bucketFilter
	keys    []int
	// replacing is set if a newer row of a primary-key table replaces the older whole.
	replacing bool

	mu      sync.Mutex
	skipped map[string]table.Rule
	merged  map[*table.Slot]*mergedBucket
	// needed marks the manifests that have a file in one of the query's buckets.
	needed []bool
}

// mergedBucket is the files of a primary-key table's bucket that their keys do not rule out.
type mergedBucket struct {
	levels            manifest.Range
	matching, useless []string // by the statistics of all columns
}

// prunable reports whether rows may be skipped by a column before they are merged with others.
func (p *pruner) prunable(column int) bool {
	return !p.config.dataEvolution && (len(p.schema.PrimaryKeys) == 0 || slices.Contains(p.keys, column))
}

func (p *pruner) manifestRule(meta *manifest.Meta, needed bool) table.Rule {
	inPartitions := p.where.MayMatch(meta.Added+meta.Deleted, func(column int) table.Stats {
		if field := slices.Index(p.schema.partitionColumns, column); field >= 0 {
			return meta.Partitions.Column(p.config.paths.fields, field)
		}
		return table.UnknownStats()
	})
	total := meta.TotalBuckets
	if total == 0 {
		total = int64(p.config.buckets)
	}
	switch {
	case !inPartitions:
		return table.ByPartition
	case !needed && !p.buckets.allows(meta.Buckets, total):
		return table.ByBucket
	}
	return ""
}

func (p *pruner) observe(ctx context.Context, position int, e *manifest.Entry, file table.DataFile) error {
	written, err := p.schemaOf(ctx, e.SchemaID)
	if err != nil {
		return err
	}
	matches := func(usable func(column int) bool) bool {
		return p.where.MayMatch(e.Rows, func(column int) table.Stats {
			if field := slices.Index(p.schema.partitionColumns, column); field >= 0 {
				return table.StatsOf(file.Slot.Values[field], e.Rows)
			}
			if !usable(column) {
				return table.UnknownStats()
			}
			return columnStats(e, written, p.schema.columns[column])
		})
	}
	inBucket := p.buckets.allows(manifest.Range{Min: e.Bucket, Max: e.Bucket, Known: true}, e.TotalBuckets)
	var rule table.Rule
	switch {
	case !matches(func(int) bool { return false }):
		rule = table.ByPartition
	case !inBucket:
		rule = table.ByBucket
	case !matches(p.prunable):
		rule = table.ByStatistics
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	p.needed[position] = p.needed[position] || inBucket
	if rule != "" {
		p.skipped[file.Path] = rule
	} else if len(p.schema.PrimaryKeys) > 0 {
		if p.merged[file.Slot] == nil {
			p.merged[file.Slot] = new(mergedBucket)
		}
		bucket := p.merged[file.Slot]
		bucket.levels.Include(e.Level, e.Level)
		if matches(func(int) bool { return true }) {
			bucket.matching = append(bucket.matching, file.Path)
		} else {
			bucket.useless = append(bucket.useless, file.Path)
		}
	}
	return nil
}

// pruneMerged skips files of a primary-key table by their values. A file without a matching row may
// still hold the newer version of a row that matches elsewhere, unless the bucket is one sorted run.
func (p *pruner) pruneMerged() {
	for _, bucket := range p.merged {
		oneRun := bucket.levels.Min > 0 && bucket.levels.Min == bucket.levels.Max
		if oneRun || p.replacing && len(bucket.matching) == 0 {
			for _, name := range bucket.useless {
				p.skipped[name] = table.ByStatistics
			}
		}
	}
}

// Bounds implements [table.Table].
func (t *Table) Bounds(ctx context.Context, files []table.DataFile, columns []int) (table.Bounds, error) {
	wanted, bounds := make(map[string]bool, len(files)), table.Bounds{}
	for _, file := range files {
		wanted[file.Path] = true
	}
	var mu sync.Mutex
	slots := slotCache{rules: &t.config.paths}
	return bounds, t.live(ctx, t.listed, func(_ int, e *manifest.Entry) error {
		file, err := slots.dataFile(e)
		if err != nil || !wanted[file.Path] {
			return err
		}
		written, err := t.schemaOf(ctx, e.SchemaID)
		if err != nil {
			return err
		}
		e = e.Clone() // a bound may point into it
		stats := make([]table.Stats, len(columns))
		for i, column := range columns {
			stats[i] = columnStats(e, written, t.schema.columns[column])
		}
		mu.Lock()
		defer mu.Unlock()
		bounds[file.Path] = stats
		return nil
	})
}

// columnStats returns what an entry states of a column of the current schema.
func columnStats(e *manifest.Entry, written *tableSchema, column table.Field) table.Stats {
	position := written.columns.IndexOfID(column.ID)
	if position < 0 {
		return table.StatsOf(table.Null(), e.Rows) // it was added later
	}
	covered, stats := written.columns, e.ValueStats()
	if keys := written.keyColumns(); slices.Contains(keys, position) {
		covered, stats = written.columns.Select(keys), e.KeyStats()
	} else if names, all := e.StatsColumns(); !all {
		covered = written.columns.Select(written.positions(names))
	}
	field := covered.IndexOfID(column.ID)
	if field < 0 || !column.Type.Scalar() {
		return table.UnknownStats()
	}
	found := stats.Column(covered, field)
	if column.Type.Kind == table.Binary { // writers disagree on the order of binary values
		found.Min, found.Max = table.Null(), table.Null()
	}
	return found.Widened(covered[field].Type, column.Type)
}
