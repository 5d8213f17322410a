package paimon

import (
	"slices"

	"lakecomb/internal/format/paimon/binrow"
	"lakecomb/internal/format/paimon/manifest"
	"lakecomb/internal/option"
	"lakecomb/internal/table"
	"lakecomb/internal/text"
)

// maxBucketKeys is the most combinations of key values from which buckets are derived, as in Paimon.
const maxBucketKeys = 1000

// bucketFilter knows the only buckets in which a query can find rows. A nil filter allows all.
type bucketFilter struct {
	// bucketOf has a function for each possible key, from the number of buckets to the key's.
	bucketOf []func(buckets int64) int64
}

// keyColumns returns the primary key without the partition columns.
func (s *tableSchema) keyColumns() []int {
	return s.positions(
		slices.DeleteFunc(slices.Clone(s.PrimaryKeys), func(name string) bool { return slices.Contains(s.PartitionKeys, name) }),
	)
}

// positions returns nothing if some name is not a column's.
func (s *tableSchema) positions(names []string) []int {
	columns := make([]int, len(names))
	for i, name := range names {
		columns[i] = slices.Index(s.columns.Names(), name)
		if columns[i] < 0 {
			return nil
		}
	}
	return columns
}

// bucketKey returns the columns that fix a row's bucket, if the table has a fixed number of those.
func (s *tableSchema) bucketKey(buckets int) []int {
	o := &option.Reader{Stored: s.Options}
	names := text.SplitList(o.Text("", "bucket-key"))
	if buckets <= 0 {
		return nil
	}
	if len(names) > 0 {
		return s.positions(names)
	}
	return s.keyColumns()
}

func newBucketFilter(t *Table, where table.Condition) *bucketFilter {
	o := &option.Reader{Stored: t.schema.Options}
	columns := t.config.BucketKey
	if len(columns) == 0 {
		return nil
	}
	keyType := t.schema.columns.Select(columns)
	keys := [][]table.Value{nil}
	for i, column := range columns {
		values, confined := where.Values(column)
		// Equal floats, such as the two zeros, can have different bytes and so different buckets.
		if !confined || keyType[i].Type.Float() || len(keys)*len(values) > maxBucketKeys {
			return nil
		}
		var longer [][]table.Value
		for _, key := range keys {
			for _, value := range values {
				longer = append(longer, append(slices.Clip(key), value))
			}
		}
		keys = longer
	}

	function := bucketFunction(o, keyType)
	if function == nil {
		return nil
	}
	f := new(bucketFilter)
	for _, key := range keys {
		f.bucketOf = append(f.bucketOf, func(buckets int64) int64 { return function(key, buckets) })
	}
	return f
}

// bucketFunction returns the table's way from the values of a bucket key to a bucket, or nil if it is unknown.
func bucketFunction(o *option.Reader, keyType table.Schema) func(key []table.Value, buckets int64) int64 {
	switch o.Word("default", "bucket-function.type") {
	case "default":
		return func(key []table.Value, buckets int64) int64 {
			rest := int64(binrow.Hash(binrow.Encode(keyType, key))) % buckets
			return max(rest, -rest)
		}
	case "mod":
		return func(key []table.Value, buckets int64) int64 { return (key[0].Int%buckets + buckets) % buckets }
	}
	return nil
}

// allows reports whether some key lies in a range of buckets, out of that many.
func (f *bucketFilter) allows(buckets manifest.Range, total int64) bool {
	return f == nil || !buckets.Known || buckets.Min < 0 || total <= 0 ||
		slices.ContainsFunc(f.bucketOf, func(bucketOf func(int64) int64) bool {
			bucket := bucketOf(total)
			return bucket >= buckets.Min && bucket <= buckets.Max
		})
}
