package hudi

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"lakecomb/internal/column"
	"lakecomb/internal/format/hudi/metadata"
	"lakecomb/internal/format/hudi/timeline"
	"lakecomb/internal/storage"
	"lakecomb/internal/table"
)

// indexes says what a commit writes to the metadata table.
type indexes struct {
	partitions []string
	// columns are those that have statistics.
	columns []int
	// nested are the leaves within structs that have statistics.
	nested []int
	// keysByPartition is set for a record index that has file groups for each partition.
	keysByPartition bool
	// typed and typedPartitions are set for statistics in version 2 of their index.
	typed, typedPartitions bool
}

// definitions is the file in which a table of version 8 or later describes its indexes.
type definitions struct {
	ByName map[string]definition `json:"indexDefinitions"`
}

type definition struct {
	Name     string            `json:"indexName"`
	Type     string            `json:"indexType"`
	Function string            `json:"indexFunction"`
	Columns  []string          `json:"sourceFields"`
	Options  map[string]string `json:"indexOptions"`
	Version  string            `json:"version,omitempty"`
}

// blameIndexChange turns a failure to use the indexes into a conflict, if a writer has dropped or added one
// since the table was opened. A Spark job drops each index that its own options do not ask for.
func (t *Table) blameIndexChange(ctx context.Context, failure error) error {
	if failure == nil || errors.Is(failure, table.ErrConflict) || errors.Is(failure, storage.ErrUnknown) {
		return failure
	}
	now, err := readProperties(ctx, t.store)
	for _, key := range []string{keyIndexes, keyIndexes + ".inflight"} {
		if err == nil && now[key] != t.config.stored[key] {
			return table.Conflictf("another writer dropped or added an index of the metadata table")
		}
	}
	return failure
}

// readIndexes fails with ErrUnsupported if there is an index that Lakecomb cannot keep right.
func (w metadataWriter) readIndexes(ctx context.Context) (x indexes, err error) {
	c := w.config
	if building := strings.TrimSpace(c.stored[keyIndexes+".inflight"]); building != "" {
		return x, table.Unsupportedf("the metadata table's index %s is being built", building)
	}
	if len(c.indexes) == 0 {
		return x, nil
	}
	var defined definitions
	if name := c.stored[keyIndexDefs]; name != "" && c.version >= 8 {
		data, err := storage.ReadFile(ctx, w.store, name)
		if err != nil {
			return x, err
		}
		if len(data) == 0 { // Hudi writes the file in place
			return x, table.Conflictf("%s is empty, as it is while another writer replaces it", name)
		}
		if err := json.Unmarshal(data, &defined); err != nil {
			return x, fmt.Errorf("%s: damaged: %w", name, err)
		}
	}
	for _, name := range c.indexes {
		if strings.HasPrefix(name, "secondary_index_") {
			continue // it leads to record keys, which stay as they are
		}
		if err := w.checkIndex(name, defined.ByName[name]); err != nil {
			return x, err
		}
		x.partitions = append(x.partitions, name)
	}
	if err := w.files.metadata.Check(ctx, x.partitions); err != nil {
		return x, err
	}
	stats := defined.ByName[metadata.ColumnStats]
	x.typed = stats.Version == "V2"
	x.typedPartitions = cmp.Or(defined.ByName[metadata.PartitionStats].Version, stats.Version) == "V2"
	if len(stats.Columns) == 0 && len(c.statsColumns) > 0 {
		stats.Columns = c.statsColumns
	}
	if c.has(metadata.ColumnStats) {
		x.columns = w.statsColumns(stats.Columns)
		x.nested, err = w.statsLeaves(stats.Columns)
	}
	x.keysByPartition = defined.ByName[metadata.RecordIndex].Options["isPartitioned"] == "true"
	return x, err
}

func (w metadataWriter) checkIndex(name string, defined definition) error {
	var problem string
	switch {
	case !slices.Contains([]string{metadata.Files, metadata.ColumnStats, metadata.PartitionStats, metadata.RecordIndex, metadata.BloomFilters}, name):
	case !w.config.has(metadata.Files):
		problem = " without the listing of files"
	case !slices.Contains([]string{"", "V1", "V2"}, defined.Version):
		problem = " in version " + defined.Version
	case (name == metadata.RecordIndex || name == metadata.BloomFilters) && !w.config.metaFields:
		problem = " without meta fields"
	default:
		return nil
	}
	return table.Unsupportedf("the metadata table has the index %s%s, which Lakecomb cannot keep right", name, problem)
}

// statsColumns returns the named columns that still exist, or without names all that can have statistics.
func (w metadataWriter) statsColumns(names []string) (columns []int) {
	for c, column := range w.schema.columns {
		if column.Type.Scalar() && (len(names) == 0 || slices.Contains(names, column.Name)) {
			columns = append(columns, c)
		}
	}
	return columns
}

// statsLeaves returns the leaves of the named fields within structs.
func (w metadataWriter) statsLeaves(names []string) (leaves []int, err error) {
	for i, leaf := range column.Leaves(w.schema.columns) {
		if len(leaf.Path) > 1 && leaf.MaxRep == 0 && slices.Contains(names, dotted(leaf.Path)) {
			leaves = append(leaves, i)
		}
		collection := slices.IndexFunc(
			leaf.Path,
			func(f table.Field) bool { return f.Type.Kind == table.List || f.Type.Kind == table.Map },
		)
		for _, name := range names {
			if collection >= 0 && strings.HasPrefix(name, dotted(leaf.Path[:collection+1])+".") {
				return nil, table.Unsupportedf(
					"the index column_stats covers %q, within a list or a map, which Lakecomb cannot keep right",
					name,
				)
			}
		}
	}
	return leaves, nil
}

func dotted(path table.Schema) string { return strings.Join(path.Names(), ".") }

// indexedColumns returns the columns that have statistics, and then the nested fields.
func (w metadataWriter) indexedColumns(x indexes) []metadata.Column {
	columns := w.schema.statsColumns(x.columns)
	if len(x.nested) == 0 {
		return columns
	}
	leaves := column.Leaves(w.schema.columns)
	for _, i := range x.nested {
		path := leaves[i].Path
		columns = append(
			columns,
			metadata.Column{Name: dotted(path), Type: leaves[i].Type, Fixed: w.schema.widths[path[len(path)-1].ID] > 0},
		)
	}
	return columns
}

func (s *schema) statsColumns(positions []int) (columns []metadata.Column) {
	for _, field := range s.columns.Select(positions) {
		columns = append(columns, metadata.Column{Name: field.Name, Type: field.Type, Fixed: s.widths[field.ID] > 0})
	}
	return columns
}

func (x indexes) has(partition string) bool { return slices.Contains(x.partitions, partition) }

// changedBy returns the indexes that an action changes. A compaction leaves each key in its file group.
func (x indexes) changedBy(action string) indexes {
	if action == timeline.Compaction {
		x.partitions = slices.DeleteFunc(
			slices.Clone(x.partitions),
			func(name string) bool { return name == metadata.RecordIndex },
		)
	}
	return x
}
