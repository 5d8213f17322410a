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

	"lakecomb/internal/option"
	"lakecomb/internal/paimon/binrow"
	"lakecomb/internal/storage"
	"lakecomb/internal/table"
)

// unborn is a bucket-unaware append table whose schema is written with its first commit, so that a
// failure before then leaves no table.
type unborn struct {
	*Table
	schemaJSON []byte
}

var reservedNames = []string{"_SEQUENCE_NUMBER", "_VALUE_KIND", "_LEVEL", "rowkind", "_ROW_ID"}

// Create returns a new table. It writes nothing yet.
func Create(store storage.Store, definition table.Definition) (table.NewTable, error) {
	if err := checkDefinition(definition); err != nil {
		return nil, err
	}
	file := schemaFile{
		Version: schemaVersion, PartitionKeys: definition.Schema.Select(definition.PartitionColumns).Names(), PrimaryKeys: []string{},
		Options: map[string]string{"bucket": "-1", "file.format": "parquet"}, TimeMillis: time.Now().UnixMilli(),
	}
	maps.Copy(file.Options, definition.Options)
	if definition.TargetFileSize > 0 {
		file.Options["target-file-size"] = fmt.Sprint(definition.TargetFileSize, " b")
	}
	file.Fields = formatFields(definition.Schema, &file.HighestFieldID)
	file.HighestFieldID--

	t := &unborn{Table: newTable(store, table.OpenOptions{})}
	var err error
	if t.schemaJSON, err = json.MarshalIndent(file, "", "  "); err != nil {
		return nil, err
	}
	if t.schema, err = parseSchema(t.schemaJSON); err != nil {
		return nil, err
	}
	if t.config, err = newConfig(t.schema, definition.Options); err != nil {
		return nil, err
	}
	return t, unwritable(t.schema)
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
	_, err := option.Overrides(definition.Options, nil, withStatsModes(createOptions, definition.Schema), "Paimon")
	return err
}

// SlotFor implements [table.NewTable].
func (t *unborn) SlotFor(partition []table.Value) (table.Slot, error) {
	slot, err := t.config.paths.slot(place{partition: string(binrow.Encode(t.config.paths.fields, partition)), totalBuckets: -1})
	if err != nil {
		return table.Slot{}, err
	}
	return *slot, nil
}

// Begin implements [table.Table].
func (t *unborn) Begin(context.Context, table.Work) (table.Transaction, error) {
	return birth{transaction{Table: t.Table, id: t.writer}, t.schemaJSON}, nil
}

// birth is the transaction that makes a table.
type birth struct {
	transaction
	schemaJSON []byte
}

// Commit writes the schema, and then the first snapshot.
func (t birth) Commit(ctx context.Context, change table.Change) (version string, err error) {
	name := t.numberedPath("schema", 0)
	if err = t.store.PutIfAbsent(ctx, name, t.schemaJSON); errors.Is(err, fs.ErrExist) {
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
