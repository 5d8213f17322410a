package paimon

import (
	"context"
	"slices"
	"sync"

	"lakecomb/internal/format/paimon/manifest"
	"lakecomb/internal/option"
	"lakecomb/internal/table"
)

// Scan implements [table.Table].
func (t *Table) Scan(ctx context.Context, version string, where table.Condition) (*table.Scan, error) {
	s, metas, err := t.manifestsAt(ctx, version)
	if err != nil {
		return nil, err
	}
	o := &option.Reader{Stored: t.schema.Options}
	p := &pruner{
		Table: t, where: where, buckets: newBucketFilter(t, where), keys: t.schema.keyColumns(),
		replacing: o.Word("deduplicate", "merge-engine") == "deduplicate",
		skipped:   map[string]table.Rule{}, merged: map[*table.Slot]*mergedBucket{}, needed: make([]bool, len(metas)),
	}
	scan := &table.Scan{Skipped: p.skipped, Prunable: p.prunable}
	view, err := readView(ctx, t, s, metas, func(position int, e *manifest.Entry, file table.DataFile) error {
		return p.observe(ctx, position, e, file)
	})
	if err != nil {
		return nil, err
	}
	scan.Snapshot = view.snapshot
	p.pruneMerged()
	if err := p.pruneByIndexes(ctx, scan.Snapshot); err != nil {
		return nil, err
	}
	for i, meta := range metas {
		scan.Manifests = append(scan.Manifests, p.manifestRule(meta, p.needed[i]))
	}
	return scan, nil
}

// pruner applies the rules by which Paimon's scan skips manifests and files.
type pruner struct {
	*Table
	where   table.Condition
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

func (b *mergedBucket) oneRun() bool {
	return b != nil && b.levels.Min > 0 && b.levels.Min == b.levels.Max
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
	written, err := p.branch.schemaOf(ctx, e.SchemaID)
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
		if bucket.oneRun() || p.replacing && len(bucket.matching) == 0 {
			for _, name := range bucket.useless {
				p.skipped[name] = table.ByStatistics
			}
		}
	}
}
