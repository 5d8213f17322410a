package parquet

import (
	"regexp"

	"lakecomb/internal/table"
)

// Spark 4.0 writes a variant as a bare struct, and names the type only in its own schema in the footer.
const sparkSchemaEntry = "org.apache.spark.sql.parquet.row.metadata"

var sparkVariant = regexp.MustCompile(`"(type|elementType|valueType)":"variant"`)

// Schema returns the file's own columns. It fails if a column's type is not one of Lakecomb's.
// The fields have IDs from zero, depth first.
func (f *File) Schema() (table.Schema, error) {
	next := 0
	bareVariants := sparkVariant.MatchString(f.Entries()[sparkSchemaEntry])
	var convert func(n *node, path string) (table.Field, error)
	convert = func(n *node, path string) (table.Field, error) {
		field := table.Field{ID: next, Name: n.name, Required: !n.optional, Type: table.Type{Kind: n.kind}}
		next++
		if n.variant || bareVariants && n.shapedAsVariant() {
			field.Type = table.VariantType()
			if !n.shapedAsVariant() || len(n.children) != len(field.Type.Fields) {
				return field, table.Redirectf(
					"%s: column %q is a shredded variant, which is not supported; cast it to JSON text first",
					f.name,
					path,
				)
			}
			return field, nil
		}
		if n.element != nil {
			field.Type = storedAs(n.element).Type
			if field.Type.Kind == table.Opaque {
				return field, table.Unsupportedf(
					"%s: column %q has the Parquet type %s, which has no equivalent in a table",
					f.name,
					path,
					field.Type,
				)
			}
		}
		for _, child := range n.children {
			inner, err := convert(child, path+"."+child.name)
			if err != nil {
				return field, err
			}
			field.Type.Fields = append(field.Type.Fields, inner)
		}
		return field, nil
	}
	schema := make(table.Schema, len(f.root.children))
	for i, child := range f.root.children {
		var err error
		if schema[i], err = convert(child, child.name); err != nil {
			return nil, err
		}
	}
	return schema, nil
}

func (n *node) shapedAsVariant() bool {
	metadata := n.child("metadata")
	return metadata != nil && !metadata.optional && metadata.element != nil && n.child("value") != nil
}

// OnlyNulls reports whether a top-level scalar column has no value in any row. The footer can only rule that out.
func (f *File) OnlyNulls(field table.Field) (bool, error) {
	n := f.root.child(field.Name)
	if n.element == nil {
		return false, nil
	}
	for _, group := range f.footer.RowGroups {
		if group.Columns[n.leaf].MetaData.Statistics.NullCount != group.NumRows {
			return false, nil
		}
	}
	reader, err := f.Bind(table.Schema{field}, table.Schema{field}, nil)
	if err != nil {
		return false, err
	}
	for group := range f.RowGroups() {
		v, err := reader.Read(group, 0)
		if err != nil || v.Stats().Nulls != f.RowsIn(group) {
			return false, err
		}
	}
	return true, nil
}
