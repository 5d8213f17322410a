package paimon

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"lakecomb/internal/option"
	"lakecomb/internal/table"
	"lakecomb/internal/text"
)

var engines = map[string]table.Engine{
	"deduplicate":    table.KeepLast,
	"first-row":      table.KeepFirst,
	"partial-update": table.PartialUpdate,
	"aggregation":    table.Aggregate,
}

// rulesReader turns a table's options into merge rules. It keeps the first refusal in Err.
type rulesReader struct {
	*option.Reader
	table.MergeRules
	schema *tableSchema
}

// mergeRules returns the schema of a record and its key even if the rest is refused.
func mergeRules(schema *tableSchema) (table.MergeRules, error) {
	r := &rulesReader{Reader: &option.Reader{Stored: schema.Options}, schema: schema}
	r.Schema = append(slices.Clone(schema.columns),
		table.Field{ID: sequenceFieldID, Name: "_SEQUENCE_NUMBER", Type: table.Type{Kind: table.Int64}, Required: true},
		table.Field{ID: kindFieldID, Name: "_VALUE_KIND", Type: table.Type{Kind: table.Int8}, Required: true},
	)
	r.readKey()
	r.readOrder()
	r.readEngine()
	r.readLookup()
	r.readExpiry()
	return r.MergeRules, r.Err
}

func (r *rulesReader) refuse(message string, args ...any) {
	r.Err = cmp.Or(r.Err, table.Unsupportedf(message, args...))
}

// columnsOf returns the positions of the columns in a list, which stands in an option.
func (r *rulesReader) columnsOf(key, list string) []int {
	names := text.SplitList(list)
	columns := r.schema.positions(names)
	if len(columns) != len(names) {
		r.refuse("%s names a column that the table does not have: %s", key, list)
	}
	return columns
}

func (r *rulesReader) columnsIn(key string) []int { return r.columnsOf(key, r.Text("", key)) }

// ordering refuses columns by which Lakecomb cannot order versions.
func (r *rulesReader) ordering(key string, columns []int) []int {
	for _, field := range r.Schema.Select(columns) {
		if !field.Type.Scalar() {
			r.refuse("column %q of %s is a %s, and ordering by a nested column is not supported", field.Name, key, field.Type)
		}
	}
	return columns
}

func (r *rulesReader) readKey() {
	r.Key = r.ordering("the primary key", r.schema.keyColumns())
	if len(r.Key) == 0 {
		r.refuse("the primary key has no column beside the partition columns")
	}
	for _, field := range r.KeySchema() {
		if field.Type.Float() {
			r.refuse(
				"the key column %q is a float, which is not supported: Paimon's releases order floats differently",
				field.Name,
			)
		}
	}
	if r.Flag(false, "pk-clustering-override") {
		r.refuse("pk-clustering-override is not supported: the files are not in the order of their keys")
	}
}

func (r *rulesReader) readOrder() {
	r.OrderBy = r.ordering("sequence.field", r.columnsIn("sequence.field"))
	r.Descending = r.Word("ascending", "sequence.field.sort-order") == "descending"
	if r.Flag(false, "sequence.snapshot-ordering") {
		r.refuse("sequence.snapshot-ordering is not supported")
	}
}

func (r *rulesReader) readEngine() {
	name := r.Word("deduplicate", "merge-engine")
	engine, known := engines[name]
	if !known {
		r.refuse("the merge-engine %q is not supported", name)
	}
	r.Engine = engine
	r.IgnoreDeletes = r.Flag(false,
		"ignore-delete", "first-row.ignore-delete", "deduplicate.ignore-delete", "partial-update.ignore-delete")
	if engine == table.PartialUpdate {
		r.readGroups()
	}
	if engine == table.PartialUpdate || engine == table.Aggregate {
		r.RemoveOnDelete = r.Flag(false, name+".remove-record-on-delete")
		for c := range r.Columns() {
			r.Functions = append(r.Functions, r.functionOf(c))
		}
	}
	if r.RemoveOnDelete && len(r.Groups) > 0 {
		r.refuse("partial-update.remove-record-on-delete is not supported together with sequence groups")
	}
}

func (r *rulesReader) readGroups() {
	removing := r.columnsIn("partial-update.remove-record-on-sequence-group")
	taken := r.schema.positions(r.schema.PrimaryKeys)
	for _, key := range slices.Sorted(maps.Keys(r.Stored)) {
		inner, isField := strings.CutPrefix(key, "fields.")
		names, isGroup := strings.CutSuffix(inner, ".sequence-group")
		if !isField || !isGroup {
			continue
		}
		group := table.SequenceGroup{OrderBy: r.ordering(key, r.columnsOf(key, names))}
		group.Columns = slices.DeleteFunc(r.columnsIn(key), func(c int) bool { return slices.Contains(group.OrderBy, c) })
		group.RemovesRow = slices.ContainsFunc(group.OrderBy, func(c int) bool { return slices.Contains(removing, c) })
		for _, c := range slices.Concat(group.OrderBy, group.Columns) {
			if slices.Contains(taken, c) {
				r.refuse("column %q of %s is also in the key or in another group, which is not supported", r.Schema[c].Name, key)
			}
			taken = append(taken, c)
		}
		r.Groups = append(r.Groups, group)
	}
}

func (r *rulesReader) readLookup() {
	r.MarksOldRows = r.Flag(false, "deletion-vectors.enabled")
	r.WholeAboveZero = r.MarksOldRows || r.Engine == table.KeepFirst || r.Flag(false, "force-lookup") ||
		r.Word(producerNone, "changelog-producer") == producerLookup
	if !r.Flag(false, "changelog-producer.row-deduplicate") {
		return
	}
	ignored := text.SplitList(r.Text("", "changelog-producer.row-deduplicate-ignore-fields"))
	for c, field := range r.Columns() {
		if !slices.Contains(ignored, field.Name) || slices.Contains(r.Key, c) {
			r.ChangeColumns = append(r.ChangeColumns, c)
		}
	}
}

func (r *rulesReader) readExpiry() {
	lifetime := r.Duration(0, "record-level.expire-time")
	if lifetime == 0 {
		return
	}
	columns := r.columnsIn("record-level.time-field")
	if len(columns) != 1 ||
		!slices.Contains([]table.Kind{table.Int32, table.Int64, table.Timestamp}, r.Schema[columns[0]].Type.Kind) {
		r.refuse("record-level.time-field must name one int, bigint or timestamp column")
		return
	}
	r.TimeColumn, r.Lifetime = columns[0], lifetime
}
