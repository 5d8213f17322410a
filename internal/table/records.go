package table

import "time"

// A keyed table stores records: versions of a row, which readers merge by key. A record has the table's
// columns, then a sequence number, then a kind.

// RecordKind says what a record does to its key.
type RecordKind uint8

// The kinds, by the numbers that files store.
const (
	Insert RecordKind = iota
	UpdateBefore
	UpdateAfter
	Delete
)

// Retracts reports whether the record takes a row away.
func (k RecordKind) Retracts() bool { return k == UpdateBefore || k == Delete }

// Records is how a keyed table stores and merges its records.
type Records struct {
	MergeRules
	// Stored is the schema of a new file, and Sources the record's column for each of its columns.
	Stored  Schema
	Sources []int
	// EncodingOf says how a new file is written.
	EncodingOf func(RecordFile) Encoding
	// Route returns the slot of a key, among those of an unsorted slot's partition if it has that many buckets.
	// It is set if the table can have unsorted slots.
	Route func(unsorted Slot, buckets int64) (Router, error)
	// Abandoned is set if the table's writers leave compaction to another job.
	Abandoned bool
}

// Router sends keys to the buckets of one partition.
type Router struct {
	Slots []Slot
	// BucketOf returns a position in Slots.
	BucketOf func(key []Value) int
}

// Engine is a way to make one record of a key's versions.
type Engine uint8

// The engines.
const (
	// KeepLast keeps the newest version whole, and KeepFirst the oldest.
	KeepLast Engine = iota
	KeepFirst
	// PartialUpdate keeps the newest value of each column, or of each sequence group.
	PartialUpdate
	// Aggregate folds each column with its function.
	Aggregate
)

// MergeRules say what becomes of the versions of a key. Columns are given by their position in Schema.
type MergeRules struct {
	// Schema is that of a record.
	Schema Schema
	Key    []int
	Engine Engine
	// OrderBy orders the versions before their sequence numbers do. Nulls are the oldest in both directions.
	OrderBy    []int
	Descending bool

	IgnoreDeletes bool
	// RemoveOnDelete makes a delete clear the whole row, in the engines that go column by column.
	RemoveOnDelete bool
	// Functions has one for each of the table's columns, in those engines.
	Functions []Function
	Groups    []SequenceGroup

	// WholeAboveZero is set if a record above level 0 has been merged with all older ones. Only the newest
	// such record counts then, or the older would count twice.
	WholeAboveZero bool
	// MarksOldRows is set if a lookup deletes the older row that it finds from that row's file.
	MarksOldRows bool
	// ChangeColumns, if there are any, are those of which one must differ for an update to be in the changelog.
	ChangeColumns []int
	// TimeColumn and Lifetime, unless that is zero, say when a record expires.
	TimeColumn int
	Lifetime   time.Duration
}

// Columns returns the table's own columns.
func (r *MergeRules) Columns() Schema { return r.Schema[:r.SequenceColumn()] }

// SequenceColumn returns the position of a record's sequence number.
func (r *MergeRules) SequenceColumn() int { return len(r.Schema) - 2 }

// KindColumn returns the position of a record's kind.
func (r *MergeRules) KindColumn() int { return len(r.Schema) - 1 }

// KeySchema returns the columns of the key.
func (r *MergeRules) KeySchema() Schema { return r.Schema.Select(r.Key) }

// NeedsOlderValues reports whether a lookup needs more of an older record than that it is there.
func (r *MergeRules) NeedsOlderValues(changelog Changelog) bool {
	if r.Engine == KeepFirst {
		return false
	}
	return changelog != NoChangelog || r.Engine != KeepLast || len(r.OrderBy) > 0 || r.IgnoreDeletes
}

// EpochSeconds returns the time that a value of the time column stands for. A bigint counts seconds or,
// from 10^12 on, milliseconds.
func (t Type) EpochSeconds(v Value) int64 {
	switch {
	case t.Kind == Timestamp:
		return t.Instant(v).UnixMilli() / 1000
	case v.Int >= 1e12:
		return v.Int / 1000
	}
	return v.Int
}

// SequenceGroup is some columns that take a record's values only if it is the newest by columns of their own.
type SequenceGroup struct {
	OrderBy, Columns []int
	// RemovesRow makes a delete that is the group's newest clear the whole row.
	RemovesRow bool
}

// FunctionName names a way to fold the values of a column.
type FunctionName string

// The functions.
const (
	// NoFunction is for a column of a sequence group that simply takes the newest value.
	NoFunction FunctionName = ""
	// GroupOrder is for a column that orders such a group. It takes the newest value, even a retraction's.
	GroupOrder          FunctionName = "sequence-group"
	KeyValue            FunctionName = "primary-key"
	LastValue           FunctionName = "last_value"
	LastNonNull         FunctionName = "last_non_null_value"
	FirstValue          FunctionName = "first_value"
	FirstNonNull        FunctionName = "first_non_null_value"
	Min                 FunctionName = "min"
	Max                 FunctionName = "max"
	BoolAnd             FunctionName = "bool_and"
	BoolOr              FunctionName = "bool_or"
	Sum                 FunctionName = "sum"
	Product             FunctionName = "product"
	ListAgg             FunctionName = "listagg"
	Collect             FunctionName = "collect"
	MergeMap            FunctionName = "merge_map"
	MergeMapByTime      FunctionName = "merge_map_with_keytime"
	NestedUpdate        FunctionName = "nested_update"
	NestedPartialUpdate FunctionName = "nested_partial_update"
	Bitmap32            FunctionName = "rbm32"
	Bitmap64            FunctionName = "rbm64"
)

// Function is a fold with its options.
type Function struct {
	Name          FunctionName
	IgnoreRetract bool
	// Distinct is for ListAgg and Collect, and Delimiter for ListAgg.
	Distinct  bool
	Delimiter string
	// NestedKey and NestedOrder are fields of a list's rows. For MergeMapByTime, NestedOrder is the time of a map's values.
	NestedKey, NestedOrder []int
	NullKeys               NullKeys
	// Limit is the most rows that NestedUpdate keeps.
	Limit int
}

// NullKeys says what becomes of a nested row with a null in its key.
type NullKeys uint8

// The choices.
const (
	MergeNullKeys NullKeys = iota
	IgnoreNullKeys
	RefuseNullKeys
)
