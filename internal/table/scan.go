package table

import "github.com/RoaringBitmap/roaring/v2"

// Condition is a query's filter, as far as a format needs to know it.
type Condition interface {
	// MayMatch reports whether some row of a set can satisfy it, given the statistics of the set's columns.
	MayMatch(rows int64, stats func(column int) Stats) bool
	// Columns returns those that it tests.
	Columns() []int
	// Values returns all that a column can hold in a matching row, if equalities confine it to a list.
	Values(column int) (values []Value, confined bool)
	// Rows returns the positions of the rows of a file that may satisfy it, given those that may pass each test of a
	// column. Nil stands for all rows.
	Rows(passing func(column int, test Test) *roaring.Bitmap) *roaring.Bitmap
}

// Test is a comparison with a value. It says which rows pass: those with a null, a lower value, that value or a higher one.
type Test struct {
	Value                     Value
	Null, Below, Equal, Above bool
}

// Rule is a reason why a query does not read something. The zero value means that it does.
type Rule string

// The rules, in the order in which they are tried.
const (
	ByPartition  Rule = "partition"
	ByBucket     Rule = "bucket"
	ByStatistics Rule = "statistics"
	ByIndex      Rule = "index"
)

// Scan is what a query reads of a snapshot, as far as metadata tells.
type Scan struct {
	*Snapshot
	// Manifests has a rule for each metadata file that lists data files.
	Manifests []Rule
	// Skipped has the rule for each data file that is not read, by its path.
	Skipped map[string]Rule
	// Prunable reports whether a column's statistics may skip parts of a file that is read.
	Prunable func(column int) bool
}
