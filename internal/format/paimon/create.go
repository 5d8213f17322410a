package paimon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"strings"
	"time"

	"lakecomb/internal/datafile"
	"lakecomb/internal/format"
	"lakecomb/internal/format/paimon/binrow"
	"lakecomb/internal/option"
	"lakecomb/internal/storage"
	"lakecomb/internal/table"
)

// newTable is a table whose schema is written with its first commit, so that a
// failure before then leaves no table.
type newTable struct {
	*Table
	schemaJSON []byte
}

var reservedNames = []string{"_SEQUENCE_NUMBER", "_VALUE_KIND", "_LEVEL", "rowkind", "_ROW_ID"}

// Create implements [format.Format].
func (Format) Create(store storage.Store, definition table.Definition) (table.NewTable, error) {
	if err := checkDefinition(definition); err != nil {
		return nil, err
	}
	file := schemaFile{
		Version:       schemaVersion,
		PartitionKeys: definition.Schema.Select(definition.PartitionColumns).Names(),
		PrimaryKeys:   append([]string{}, definition.Schema.Select(definition.PrimaryKey).Names()...),
		Options:       map[string]string{"bucket": "-1", "file.format": "parquet"},
		TimeMillis:    time.Now().UnixMilli(),
	}
	if definition.Buckets > 0 {
		file.Options["bucket"] = fmt.Sprint(definition.Buckets)
	}
	maps.Copy(file.Options, definition.Options)
	if strings.EqualFold(file.Options["file.format"], datafile.ORC) { // instants then do not depend on anybody's time zone
		file.Options[optLegacyInstants] = "false"
	}
	if definition.TargetFileSize > 0 {
		file.Options["target-file-size"] = fmt.Sprint(definition.TargetFileSize, " b")
	}
	file.Fields = formatFields(definition.Schema, &file.HighestFieldID)
	file.HighestFieldID--

	schemaJSON, err := json.MarshalIndent(file, "", "  ")
	if err != nil {
		return nil, err
	}
	schema, err := parseSchema(schemaJSON)
	if err != nil {
		return nil, err
	}
	t, err := tableAt(&branch{store: store, dir: "."}, schema, definition.Options, format.OpenOptions{})
	if err != nil {
		return nil, err
	}
	if t.config.keyed != nil {
		return &newTable{t, schemaJSON}, t.config.keyed.uncompactable
	}
	return &newTable{t, schemaJSON}, unwritable(schema)
}

func checkDefinition(definition table.Definition) error {
	for _, column := range definition.Schema {
		if slices.Contains(reservedNames, column.Name) || strings.HasPrefix(column.Name, "_KEY_") {
			return table.Unsupportedf("column %q has a name that Paimon keeps for itself", column.Name)
		}
	}
	for _, column := range definition.Schema.Select(definition.PartitionColumns) {
		// Java versions print some numbers differently, and would look for them in different folders.
		if column.Type.Float() || column.Type.Kind == table.Binary {
			return table.Usagef("cannot partition by column %q, which is a %s", column.Name, column.Type)
		}
	}
	if len(definition.PrimaryKey) > 0 { // no user gives the options of such a table
		return nil
	}
	_, err := option.Overrides(definition.Options, nil, withStatsModes(createOptions, definition.Schema), "Paimon")
	return err
}

// SlotFor implements [table.NewTable].
func (t *newTable) SlotFor(partition []table.Value) (table.Slot, error) {
	slot, err := t.config.paths.slot(
		bucketID{partition: string(binrow.Encode(t.config.paths.fields, partition)), totalBuckets: -1},
	)
	if err != nil {
		return table.Slot{}, err
	}
	return *slot, nil
}

// Begin implements [table.NewTable].
func (t *newTable) Begin(context.Context) (table.Transaction, error) {
	work := table.Work{Job: table.Job{Command: "import"}}
	return firstCommit{transaction{Table: t.Table, work: work, id: t.names.writer}, t.schemaJSON}, nil
}

// firstCommit is the transaction that makes a table.
type firstCommit struct {
	transaction
	schemaJSON []byte
}

// Commit writes the schema, and then the first snapshot.
func (t firstCommit) Commit(ctx context.Context, change table.Change) (version string, err error) {
	name := t.branch.numberedPath("schema", 0)
	err = t.store.PutIfAbsent(ctx, name, t.schemaJSON)
	if errors.Is(err, fs.ErrExist) {
		return "", table.Conflictf("another writer created the table")
	}
	if errors.Is(err, storage.ErrUnknown) {
		return "", err // no snapshot refers to the files, and an empty table does no harm
	}
	if err == nil && len(change) > 0 {
		version, err = t.transaction.Commit(ctx, change)
	}
	if err != nil && !errors.Is(err, table.ErrUncertain) && !errors.Is(err, table.ErrConflict) {
		_ = t.store.Remove(context.WithoutCancel(ctx), name) // what stays is an empty table
	}
	return version, err
}
