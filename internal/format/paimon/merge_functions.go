package paimon

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"lakecomb/internal/option"
	"lakecomb/internal/table"
	"lakecomb/internal/text"
)

// functionOf returns how the engines that go column by column fold one.
func (r *rulesReader) functionOf(c int) table.Function {
	field := r.Schema[c]
	grouped := slices.ContainsFunc(r.Groups, func(g table.SequenceGroup) bool { return slices.Contains(g.Columns, c) })
	name := table.FunctionName(r.Text("", "fields."+field.Name+".aggregate-function", "fields.default-aggregate-function"))
	switch {
	case slices.ContainsFunc(r.Groups, func(g table.SequenceGroup) bool { return slices.Contains(g.OrderBy, c) }):
		return table.Function{Name: table.GroupOrder}
	case r.Engine == table.Aggregate && slices.Contains(r.OrderBy, c):
		name = table.LastValue
	case slices.Contains(r.schema.PrimaryKeys, field.Name):
		name = table.KeyValue
	case name == table.NoFunction && grouped:
		return table.Function{}
	case name == table.NoFunction:
		name = table.LastNonNull
	case r.Engine == table.PartialUpdate && !grouped && name != table.LastNonNull:
		r.refuse("column %q has the function %s outside a sequence group, which is not supported", field.Name, name)
	}
	if name == "first_not_null_value" {
		name = table.FirstNonNull
	}
	fits, known := takesType(name, field.Type)
	if !known {
		r.refuse("the aggregate function %s, of column %q, is not supported", name, field.Name)
	} else if !fits {
		r.refuse("the aggregate function %s is not supported for column %q, which is a %s", name, field.Name, field.Type)
	}
	if !fits {
		return table.Function{}
	}
	return r.withOptions(name, field)
}

func takesType(name table.FunctionName, t table.Type) (fits, known bool) {
	switch name {
	case table.KeyValue, table.LastValue, table.LastNonNull, table.FirstValue, table.FirstNonNull:
		return true, true
	case table.Min, table.Max: // the releases disagree on the order of binary values
		return t.Scalar() && t.Kind != table.Binary, true
	case table.BoolAnd, table.BoolOr:
		return t.Kind == table.Boolean, true
	case table.Sum, table.Product:
		return t.Integer() || t.Float() || t.Kind == table.Decimal, true
	case table.ListAgg:
		return t.Kind == table.String, true
	case table.Bitmap32, table.Bitmap64:
		return t.Kind == table.Binary, true
	case table.Collect:
		return t.Kind == table.List, true
	case table.MergeMap:
		return t.Kind == table.Map, true
	case table.MergeMapByTime:
		return t.Kind == table.Map && t.Fields[1].Type.Kind == table.Struct, true
	case table.NestedUpdate, table.NestedPartialUpdate:
		return t.Kind == table.List && t.Fields[0].Type.Kind == table.Struct, true
	}
	return false, false
}

var nullKeyStrategies = map[string]table.NullKeys{
	"merge": table.MergeNullKeys, "ignore": table.IgnoreNullKeys, "error": table.RefuseNullKeys,
}

func (r *rulesReader) withOptions(name table.FunctionName, field table.Field) table.Function {
	prefix := "fields." + field.Name + "."
	f := table.Function{
		Name:          name,
		IgnoreRetract: r.Flag(false, prefix+"ignore-retract"),
		Distinct:      r.Flag(false, prefix+"distinct"),
		Delimiter:     r.Text(",", prefix+"list-agg-delimiter"),
		Limit:         math.MaxInt32,
	}
	switch name {
	case table.ListAgg:
		if f.Distinct && f.Delimiter == "" {
			r.refuse("%sdistinct is not supported with an empty delimiter", prefix)
		}
	case table.MergeMapByTime:
		row := table.Schema(field.Type.Fields[1].Type.Fields)
		f.NestedOrder = r.nestedFields(row, prefix+"ts-field", row[len(row)-1].Name)
		if len(f.NestedOrder) != 1 || row[f.NestedOrder[0]].Type.Kind != table.String {
			r.refuse("%sts-field must name one string field", prefix)
		}
	case table.NestedUpdate, table.NestedPartialUpdate:
		r.readNestedOptions(&f, field.Type.Fields[0].Type.Fields, prefix)
	}
	return f
}

func (r *rulesReader) readNestedOptions(f *table.Function, row table.Schema, prefix string) {
	f.NestedKey = r.nestedFields(row, prefix+"nested-key", "")
	f.NullKeys = option.Get(r.Reader, table.MergeNullKeys, "merge, ignore or error", func(word string) (table.NullKeys, bool) {
		strategy, known := nullKeyStrategies[strings.ToLower(word)]
		return strategy, known
	}, prefix+"nested-key-null-strategy")
	if f.Name == table.NestedPartialUpdate {
		if len(f.NestedKey) == 0 {
			r.refuse("nested_partial_update needs %snested-key", prefix)
		}
		return
	}
	f.Limit = max(0, r.Number(f.Limit, prefix+"count-limit"))
	f.NestedOrder = r.nestedFields(row, prefix+"nested-sequence-field", "")
	if slices.ContainsFunc(row.Select(f.NestedOrder), func(field table.Field) bool { return !field.Type.Scalar() }) {
		r.refuse("%snested-sequence-field names a nested field, which is not supported", prefix)
	}
}

// nestedFields returns the positions of the fields of a row that an option names.
func (r *rulesReader) nestedFields(row table.Schema, key, fallback string) (fields []int) {
	for _, name := range text.SplitList(cmp.Or(r.Text("", key), fallback)) {
		i := slices.Index(row.Names(), name)
		if i < 0 {
			r.refuse("%s names the field %q, which the rows do not have", key, name)
			return nil
		}
		fields = append(fields, i)
	}
	return fields
}
