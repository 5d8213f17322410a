package hudi

import (
	"cmp"
	"context"
	"path"
	"slices"

	"github.com/twmb/avro"

	"lakecomb/internal/datafile"
	"lakecomb/internal/format/hudi/deltalog"
	"lakecomb/internal/format/hudi/slice"
	"lakecomb/internal/table"
)

// OpenLogs implements [datafile.LogSource].
func (t *Table) OpenLogs(ctx context.Context, file table.DataFile) (datafile.LogReader, error) {
	return t.logs().Open(ctx, file)
}

func (t *Table) logs() deltalog.Table {
	key := t.config.stored[keyRecordKeyFields]
	if t.config.metaFields {
		key = t.schema.columns[recordKeyColumn].Name
	}
	return deltalog.Table{
		Timeline: t.timeline, Columns: t.schema.columns, Rules: t.config.merging, Key: key,
		Gregorian: t.config.gregorian, Describe: t.schema.describeBlock,
	}
}

// unmergeable says why Lakecomb can apply none of the table's logs, if it cannot.
func (t *Table) unmergeable() error {
	return cmp.Or(t.config.merging.Refusal, t.logs().CheckColumns(), t.unmergeableTimestamps())
}

// logsOf describes some logs of a slice, or returns nil if there are none.
func (s *fileSlice) logsOf(partition string, files []slice.File, until string) *table.Logs {
	if len(files) == 0 {
		return nil
	}
	logs := &table.Logs{NoBase: s.Base.Name == "", Until: until}
	for _, file := range files {
		logs.Files = append(
			logs.Files,
			table.LogFile{Path: path.Join(partition, file.Name), Size: file.Size, Committed: s.stated[file.Name]},
		)
	}
	return logs
}

// describeBlock returns the columns of a log block, with the IDs that their names stood for at its instant.
func (s *schema) describeBlock(text, instant string, partial bool) (*avro.SchemaNode, table.Schema, error) {
	root, err := parseAvro(text)
	if err != nil {
		return nil, nil, err
	}
	id := s.idAt(instant)
	wanted := s.fileSchemas()[id]
	ids := map[string]int{}
	addIDs(ids, "", wanted)
	unknown := 1 << 30 // above any of the table's
	reader := &avroReader{
		schema: &schema{widths: map[int]int{}, defaulted: map[int]bool{}}, named: map[string]*avro.SchemaNode{},
		identify: func(path string) (int, bool) {
			if id, known := ids[path]; known {
				return id, true
			}
			unknown++
			return unknown, true
		},
	}
	record, err := reader.field("", "", "", root, 0)
	if err != nil {
		return nil, nil, err
	}
	written := table.Schema(record.Type.Fields)
	if partial {
		wanted = slices.DeleteFunc(slices.Clone(wanted), func(field table.Field) bool { return written.IndexOfID(field.ID) < 0 })
	}
	if problem := s.problemWith(id, wanted, written); problem != "" {
		return nil, nil, table.Unsupportedf("%s; only Hudi can merge it", problem)
	}
	return root, written, nil
}

// addIDs notes the ID of every field by the path that an [avroReader] gives it.
func addIDs(ids map[string]int, path string, fields []table.Field) {
	for _, field := range fields {
		ids[path+"\x00"+field.Name] = field.ID
		addIDs(ids, path+"\x00"+field.Name, field.Type.Fields)
	}
}
