package variant_test

import (
	"testing"

	"lakecomb/internal/column"
	"lakecomb/internal/datafile/variant"
	"lakecomb/internal/table"
)

func structOf(fields ...table.Field) table.Type {
	return table.Type{Kind: table.Struct, Fields: fields}
}

var (
	binary = table.Type{Kind: table.Binary}
	// shredded has the field b as a number.
	shredded = structOf(
		table.Field{Name: "metadata", Type: binary},
		table.Field{Name: "value", Type: binary},
		table.Field{Name: "typed_value", Type: structOf(
			table.Field{Name: "b", Type: structOf(table.Field{Name: "typed_value", Type: table.Type{Kind: table.Int64}})},
		)},
	)
)

func unshred(metadata, rest []byte, b int64) (column.Cell, error) {
	typed := column.Cell{Items: []column.Cell{{Items: []column.Cell{{Value: table.Value{Int: b}}}}}}
	parts := []column.Cell{{Value: table.Value{Bytes: metadata}}, {Value: table.Value{Bytes: rest, Null: rest == nil}}, typed}
	return variant.Unshred(shredded, column.Cell{Items: parts})
}

const (
	names = "\x01\x03\x00\x01\x02\x03cba"
	// others is {"a": true, "c": null}, with c's value first.
	others = "\x02\x02\x02\x00\x01\x00\x02\x00\x04"
)

func TestAFieldTakesItsPlaceAmongTheOthers(t *testing.T) {
	got, err := unshred([]byte(names), []byte(others), -129)
	if want := "\x02\x03\x02\x01\x00\x00\x01\x04\x05\x04\x10\x7f\xff\x00"; err != nil || string(got.Items[0].Bytes) != want {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := unshred([]byte("\x01\x01\x00\x01a"), nil, 1); err == nil {
		t.Error("a name that the metadata lacks was taken")
	}
}

func FuzzUnshred(f *testing.F) {
	f.Add([]byte(names), []byte(others))
	f.Fuzz(func(_ *testing.T, metadata, rest []byte) { _, _ = unshred(metadata, rest, 1) })
}
