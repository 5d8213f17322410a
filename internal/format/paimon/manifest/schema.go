// Package manifest encodes Paimon's manifests, manifest lists and index manifests. They are Avro
// files whose schemas grow with each release, so every file is read with its own schema, by field
// name, and fields that the package does not know are carried over. It does no I/O.
package manifest

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/twmb/avro"

	"lakecomb/internal/table"
)

// Schema is the Avro schema of a file.
type Schema struct {
	text  string
	codec *avro.Schema
	root  *avroType
	// shape is the same for two schemas whose records have the same fields and the same bytes.
	shape string

	readers sync.Pool // of *entryReader
}

// Record is a decoded Avro record.
type Record = map[string]any

// Schemas parses each distinct schema once. It is safe for concurrent use.
type Schemas struct{ known sync.Map }

func (s *Schemas) parse(text string) (*Schema, error) {
	if schema, ok := s.known.Load(text); ok {
		return schema.(*Schema), nil
	}
	schema, err := parseSchema(text)
	if err != nil {
		return nil, err
	}
	stored, _ := s.known.LoadOrStore(text, schema)
	return stored.(*Schema), nil
}

// maxSchemaBytes is a hundred times the longest schema that Paimon writes.
const maxSchemaBytes = 256 << 10

func parseSchema(text string) (*Schema, error) {
	if len(text) > maxSchemaBytes {
		return nil, errors.New("the Avro schema is longer than the limit of 256 KiB")
	}
	codec, err := avro.Parse(text)
	if err != nil {
		return nil, err
	}
	tree := codec.Root()
	root, err := compile(tree.ExpandReferences())
	if err != nil {
		return nil, err
	}
	var shape strings.Builder
	root.describe(&shape)
	return &Schema{text: text, codec: codec, root: root, shape: shape.String()}, nil
}

func mustParse(text string) *Schema {
	schema, err := parseSchema(text)
	if err != nil {
		panic(err)
	}
	return schema
}

// Cover returns a schema that has every field of all the given ones. It is one of them if it can be,
// so that records are copied as they are.
func Cover(schemas ...*Schema) (*Schema, error) {
	widest := slices.MaxFunc(schemas, func(a, b *Schema) int { return strings.Count(a.shape, ":") - strings.Count(b.shape, ":") })
	var merged any
	if err := json.Unmarshal([]byte(widest.text), &merged); err != nil {
		return nil, err
	}
	changed := false
	seen := map[string]bool{widest.shape: true}
	for _, schema := range schemas {
		if seen[schema.shape] {
			continue
		}
		seen[schema.shape] = true
		var other any
		if err := json.Unmarshal([]byte(schema.text), &other); err != nil {
			return nil, err
		}
		changed = addFields(merged, other) || changed
	}
	if !changed {
		return widest, nil
	}
	text, err := json.Marshal(merged)
	if err != nil {
		return nil, err
	}
	schema, err := parseSchema(string(text))
	if err != nil {
		return nil, table.Unsupportedf("the manifests have Avro schemas that cannot be combined: %w", err)
	}
	return schema, nil
}

// recordIn returns the record that a type in JSON is, or holds as an optional value or as items.
func recordIn(t any) map[string]any {
	switch t := t.(type) {
	case []any:
		for _, branch := range t {
			if record := recordIn(branch); record != nil {
				return record
			}
		}
	case map[string]any:
		if _, ok := t["fields"].([]any); ok {
			return t
		}
		return recordIn(t["items"])
	}
	return nil
}

// addFields appends to the record in a type the fields that only another type has, at any depth.
// An optional field that either lacks gets the default null, which its records then take.
func addFields(into, from any) (changed bool) {
	target := recordIn(into)
	source := recordIn(from)
	if target == nil || source == nil {
		return false
	}
	fields := target["fields"].([]any)
	others := source["fields"].([]any)
	find := func(in []any, field any) int {
		return slices.IndexFunc(in, func(f any) bool { return f.(map[string]any)["name"] == field.(map[string]any)["name"] })
	}
	for _, other := range others {
		if i := find(fields, other); i >= 0 {
			changed = addFields(fields[i].(map[string]any)["type"], other.(map[string]any)["type"]) || changed
		} else {
			fields = append(fields, other)
			changed = true
			defaultToNull(other.(map[string]any))
		}
	}
	for _, field := range fields {
		if find(others, field) < 0 {
			changed = defaultToNull(field.(map[string]any)) || changed
		}
	}
	target["fields"] = fields
	return changed
}

func defaultToNull(field map[string]any) (changed bool) {
	branches, _ := field["type"].([]any)
	if _, has := field["default"]; has || len(branches) == 0 || branches[0] != "null" {
		return false
	}
	field["default"] = nil
	return true
}

// Current reports whether today's Paimon could have written the schema. The oldest releases wrapped
// each record in a union.
func (s *Schema) Current() bool { return s.root.kind == recordKind }

func (s *Schema) decode(raw []byte) (Record, error) {
	var record Record
	_, err := s.codec.Decode(raw, &record)
	return record, err
}

func (s *Schema) encode(dst []byte, record Record) ([]byte, error) {
	dst, err := s.codec.AppendEncode(dst, record)
	if err != nil {
		return nil, table.Unsupportedf("the metadata has a field that Lakecomb cannot fill: %w", err)
	}
	return dst, nil
}

// convert appends a record of the schema from as one of s, which covers it.
func (s *Schema) convert(dst []byte, from *Schema, raw []byte) ([]byte, error) {
	if from == s || from.shape == s.shape {
		return append(dst, raw...), nil
	}
	record, err := from.decode(raw)
	if err != nil {
		return nil, err
	}
	return s.encode(dst, record)
}

// The schemas of what Lakecomb writes anew, as Paimon 2 has them.
const (
	optionalInt   = `"type":["null","int"],"default":null`
	optionalLong  = `"type":["null","long"],"default":null`
	optionalNames = `"type":["null",{"type":"array","items":"string"}],"default":null`
	recordStart   = `{"type":"record","name":"record","namespace":"org.apache.paimon.avro.generated","fields":[{"name":"_VERSION","type":"int"},`
)

func statsField(name, record string) string {
	return fmt.Sprintf(`{"name":%q,"type":{"type":"record","name":%q,"fields":[{"name":"_MIN_VALUES","type":"bytes"},`+
		`{"name":"_MAX_VALUES","type":"bytes"},`+
		`{"name":"_NULL_COUNTS","type":["null",{"type":"array","items":["null","long"]}],"default":null}]}}`, name, record+name)
}

// EntrySchema returns the schema of new entries.
var EntrySchema = sync.OnceValue(func() *Schema {
	return mustParse(recordStart + `{"name":"_KIND","type":"int"},{"name":"_PARTITION","type":"bytes"},` +
		`{"name":"_BUCKET","type":"int"},{"name":"_TOTAL_BUCKETS","type":"int"},` +
		`{"name":"_FILE","type":{"type":"record","name":"record__FILE","fields":[` +
		`{"name":"_FILE_NAME","type":"string"},{"name":"_FILE_SIZE","type":"long"},{"name":"_ROW_COUNT","type":"long"},` +
		`{"name":"_MIN_KEY","type":"bytes"},{"name":"_MAX_KEY","type":"bytes"},` +
		statsField("_KEY_STATS", "record__FILE_") + `,` + statsField("_VALUE_STATS", "record__FILE_") + `,` +
		`{"name":"_MIN_SEQUENCE_NUMBER","type":"long"},{"name":"_MAX_SEQUENCE_NUMBER","type":"long"},` +
		`{"name":"_SCHEMA_ID","type":"long"},{"name":"_LEVEL","type":"int"},` +
		`{"name":"_EXTRA_FILES","type":{"type":"array","items":"string"}},` +
		`{"name":"_CREATION_TIME","type":["null",{"type":"long","logicalType":"timestamp-millis"}],"default":null},` +
		`{"name":"_DELETE_ROW_COUNT",` + optionalLong + `},{"name":"_EMBEDDED_FILE_INDEX","type":["null","bytes"],"default":null},` +
		`{"name":"_FILE_SOURCE",` + optionalInt + `},{"name":"_VALUE_STATS_COLS",` + optionalNames + `},` +
		`{"name":"_EXTERNAL_PATH","type":["null","string"],"default":null},{"name":"_FIRST_ROW_ID",` + optionalLong + `},` +
		`{"name":"_WRITE_COLS",` + optionalNames + `}]}}]}`)
})

var listSchema = sync.OnceValue(func() *Schema {
	return mustParse(recordStart + `{"name":"_FILE_NAME","type":"string"},{"name":"_FILE_SIZE","type":"long"},` +
		`{"name":"_NUM_ADDED_FILES","type":"long"},{"name":"_NUM_DELETED_FILES","type":"long"},` +
		statsField("_PARTITION_STATS", "record_") + `,{"name":"_SCHEMA_ID","type":"long"},` +
		`{"name":"_MIN_BUCKET",` + optionalInt + `},{"name":"_MAX_BUCKET",` + optionalInt + `},` +
		`{"name":"_MIN_LEVEL",` + optionalInt + `},{"name":"_MAX_LEVEL",` + optionalInt + `},` +
		`{"name":"_MIN_ROW_ID",` + optionalLong + `},{"name":"_MAX_ROW_ID",` + optionalLong + `},` +
		`{"name":"_TOTAL_BUCKETS",` + optionalInt + `},{"name":"_EXTRA_FILES",` + optionalNames + `}]}`)
})

var indexSchema = sync.OnceValue(func() *Schema {
	return mustParse(recordStart + `{"name":"_KIND","type":"int"},{"name":"_PARTITION","type":"bytes"},` +
		`{"name":"_BUCKET","type":"int"},{"name":"_INDEX_TYPE","type":"string"},{"name":"_FILE_NAME","type":"string"},` +
		`{"name":"_FILE_SIZE","type":"long"},{"name":"_ROW_COUNT","type":"long"},` +
		`{"name":"_DELETIONS_VECTORS_RANGES","type":["null",{"type":"array","items":["null",` +
		`{"type":"record","name":"record__DELETIONS_VECTORS_RANGES","fields":[{"name":"f0","type":"string"},` +
		`{"name":"f1","type":"int"},{"name":"f2","type":"int"},{"name":"_CARDINALITY",` + optionalLong + `}]}]}],"default":null}]}`)
})
