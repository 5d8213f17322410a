package hudi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/twmb/avro"

	"lakecomb/internal/datafile"
	"lakecomb/internal/format/hudi/deltalog"
	"lakecomb/internal/format/hudi/model"
	"lakecomb/internal/format/hudi/timeline"
	"lakecomb/internal/table"
)

// The positions of the meta columns, which come before the table's own.
const (
	commitTimeColumn = iota
	sequenceColumn
	recordKeyColumn
	partitionPathColumn
	fileNameColumn
	metaColumns
)

// The entries of a commit that state the schema. The second gives the fields IDs, in a table whose
// columns may be renamed.
const (
	schemaEntry   = "schema"
	internalEntry = "latest_schema"
)

// schema is the columns of a base file as it would be written now.
type schema struct {
	// stated has the commit entries that the schema was read from.
	stated  map[string]string
	columns table.Schema
	// fileText is the Avro schema of those.
	fileText string
	// widths is that of [table.Encoding].
	widths map[int]int
	// defaulted has the IDs of the fields whose default is not null.
	defaulted map[int]bool
	// history is the versions of the schema that have IDs, oldest first.
	history []version
}

// readSchema takes the schema from the newest commit that could have changed it. Table services only
// repeat what they found, which may be out of date.
func (t *Table) readSchema(ctx context.Context) (*schema, error) {
	stated := map[string]string{schemaEntry: t.config.stored[keyCreateSchema]}
	source := propertiesFile
	repeated := false
	for _, instant := range slices.Backward(t.timeline.CompletedWrites()) {
		summary, err := t.timeline.Summary(ctx, instant)
		if errors.Is(err, timeline.ErrEmpty) {
			continue // a view finds out whether it should be
		}
		if err != nil {
			return nil, err
		}
		text := summary.Extra[schemaEntry]
		service := slices.Contains([]string{timeline.Cluster, timeline.Compact, "LOG_COMPACT", "INDEX"}, summary.Operation)
		if text == "" || text == `"null"` || service && repeated {
			continue
		}
		stated = map[string]string{schemaEntry: text}
		source = instant.Files[timeline.Completed]
		if internal := summary.Extra[internalEntry]; internal != "" {
			stated[internalEntry] = internal
		}
		repeated = service
		if !service {
			break
		}
	}
	s, err := parseSchema(stated, t.config)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", source, err)
	}
	return s, t.readHistory(ctx, s)
}

func parseSchema(stated map[string]string, c *config) (*schema, error) {
	s := &schema{stated: stated, widths: map[int]int{}, defaulted: map[int]bool{}}
	root, err := parseAvro(cmp.Or(stated[schemaEntry], `{"type":"record","name":"none","fields":[]}`))
	if err != nil {
		return nil, err
	}
	var current version
	if stated[internalEntry] != "" {
		if current, err = parseVersion([]byte(stated[internalEntry])); err != nil {
			return nil, err
		}
		s.history = []version{current}
	}
	var fields []avro.SchemaField
	meta := model.MetaColumns()
	if c.operations {
		meta = append(meta, deltalog.OperationColumn)
	}
	for _, name := range meta {
		fields = append(
			fields,
			avro.SchemaField{
				Name: name,
				Type: avro.SchemaNode{Type: "union", Branches: []avro.SchemaNode{{Type: "null"}, {Type: "string"}}},
			},
		)
	}
	for _, field := range root.Fields {
		if !slices.Contains(meta, field.Name) && (!c.paths.dropped || !slices.Contains(c.paths.fields, field.Name)) {
			fields = append(fields, field)
		}
	}
	reader := &avroReader{schema: s, named: map[string]*avro.SchemaNode{}, identify: current.identify}
	all, err := reader.field("", "", "", &avro.SchemaNode{Type: "record", Namespace: root.Namespace, Fields: fields}, 0)
	s.columns = all.Type.Fields
	if err == nil && c.settings.Encoding.Format == datafile.ORC && stated[schemaEntry] != "" {
		s.fileText, err = withColumns(stated[schemaEntry], s.columns.Names())
	}
	return s, err
}
