package paimon

import (
	"cmp"
	"slices"

	"lakecomb/internal/option"
	"lakecomb/internal/table"
)

// mostBuckets is far above what a partition has, and keeps a mistyped option from filling the memory.
const mostBuckets = 1 << 20

// planDistribution gives the postponed files of a partition to its buckets, which hold the settled ones.
func (p *compactionPlanner) planDistribution(postponed, settled []table.DataFile) (table.Compaction, error) {
	pass := table.Merge{Inputs: slices.Clone(postponed)}
	// Files of the same millisecond stay in the order of their commits.
	slices.SortStableFunc(pass.Inputs, func(a, b table.DataFile) int { return a.Created.Compare(b.Created) })
	if p.producer == producerInput {
		pass.Changelog = table.AllInputs
	}
	c := table.Compaction{Slot: *postponed[0].Slot, SchemaID: p.view.schema.ID, Merges: []table.Merge{pass}, Planned: postponed}
	for _, file := range settled {
		bucket, err := bucketOf(*file.Slot)
		if err != nil {
			return c, err
		}
		if c.Buckets != 0 && c.Buckets != bucket.totalBuckets || bucket.totalBuckets <= 0 {
			return c, table.Redirectf("%s: the partition's files disagree on the number of buckets; rescale it", file.Slot.Dir)
		}
		c.Buckets = bucket.totalBuckets
		c.FirstSequence = max(c.FirstSequence, file.Keyed.MaxSequence+1)
	}
	c.Buckets = cmp.Or(c.Buckets, max(0, p.newBuckets), p.bucketsFor(postponed))
	if c.Buckets > mostBuckets {
		return c, table.Unsupportedf("%s: %d buckets are more than the %d that are supported", c.Slot.Dir, c.Buckets, mostBuckets)
	}
	return c, nil
}

func (p *compactionPlanner) bucketsFor(files []table.DataFile) int64 {
	amount, each := table.TotalSize(files), p.bucketBytes
	if p.bucketRows > 0 {
		amount, each = 0, p.bucketRows
		for _, file := range files {
			amount += file.Rows
		}
	}
	return max(0, amount-1)/each + 1
}

func route(schema *tableSchema, c *config, postponed table.Slot, buckets int64) (router table.Router, err error) {
	place, err := bucketOf(postponed)
	if err != nil {
		return router, err
	}
	for bucket := range buckets {
		slot, err := c.paths.slot(bucketID{place.partition, bucket, buckets})
		if err != nil {
			return router, err
		}
		router.Slots = append(router.Slots, *slot)
	}
	columns := schema.bucketKey(int(buckets))
	var inKey []int
	for _, column := range columns {
		inKey = append(inKey, slices.Index(schema.keyColumns(), column))
	}
	if len(inKey) == 0 || slices.Contains(inKey, -1) {
		return router, table.Unsupportedf("bucket-key must be a part of the primary key")
	}
	function := bucketFunction(&option.Reader{Stored: schema.Options}, schema.columns.Select(columns))
	values := make([]table.Value, len(inKey))
	router.BucketOf = func(key []table.Value) int {
		for i, position := range inKey {
			values[i] = key[position]
		}
		return int(function(values, buckets))
	}
	return router, nil
}
