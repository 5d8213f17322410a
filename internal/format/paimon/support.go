package paimon

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"lakecomb/internal/format/paimon/manifest"
	"lakecomb/internal/option"
	"lakecomb/internal/table"
)

var errKeyed = table.Redirectf(
	"a primary-key table keeps several versions of each row, which readers merge; use Table.Compact for it",
)

// unreadable returns why the live files of a table with this schema are not simply its rows.
func unreadable(s *tableSchema) error {
	if len(s.PrimaryKeys) > 0 {
		return errKeyed
	}
	return undecodable(s)
}

// undecodable returns why not even what the files hold can be read.
func undecodable(s *tableSchema) error {
	o := &option.Reader{Stored: s.Options}
	kind := o.Word("table", "type")
	switch {
	case kind != "table" && kind != "materialized-table":
		return table.Unsupportedf("tables of the type %q are not supported", kind)
	case o.Word("", "write-mode") == "change-log" && len(s.PrimaryKeys) == 0:
		return table.Unsupportedf("tables with write-mode=change-log are not supported: their rows are merged by count")
	case o.Flag(false, "data-evolution.enabled"):
		return table.Unsupportedf("data evolution (data-evolution.enabled) is not supported: one row may lie in several files")
	}
	for _, column := range s.columns {
		if t, found := column.Type.Find(isOpaque); found {
			return table.Unsupportedf("column %q has the type %s, which is not supported", column.Name, t)
		}
	}
	for _, field := range s.partitionType() {
		if field.Type.Kind == table.Binary {
			return table.Unsupportedf("the partition column %q is binary, which is not supported", field.Name)
		}
	}
	return o.Err
}

func isOpaque(t table.Type) bool { return t.Kind == table.Opaque }

// uncommittable returns why not even metadata can be committed to a table with this schema.
func uncommittable(s *tableSchema) error {
	o := &option.Reader{Stored: s.Options}
	if format := o.Word("avro", "manifest.format"); format != "avro" {
		return table.Unsupportedf("%s manifests (manifest.format) are not supported", format)
	}
	if o.Word("disabled", "metadata.iceberg.storage") != "disabled" {
		return table.Unsupportedf(
			"Iceberg-compatible metadata (metadata.iceberg.storage) is not supported: it would miss this commit",
		)
	}
	return nil
}

// unwritable returns why the data files of a table with this schema cannot be replaced.
func unwritable(s *tableSchema) error {
	if err := unreadable(s); err != nil {
		return err
	}
	o := &option.Reader{Stored: s.Options}
	if format := o.Word("parquet", "file.format"); format != "parquet" {
		return table.Unsupportedf("%s data files (file.format) are not supported, only Parquet", strings.ToUpper(format))
	}
	return unwritableFiles(s)
}

// unwritableFiles returns why new files would not be as the table wants them, whatever their format.
func unwritableFiles(s *tableSchema) error {
	o := &option.Reader{Stored: s.Options}
	switch {
	case o.Flag(false, "row-tracking.enabled"):
		return table.Unsupportedf("row tracking (row-tracking.enabled) is not supported: moving a row would change its ID")
	case o.Word("none", "data-file.external-paths.strategy") != "none":
		return table.Unsupportedf("external paths (data-file.external-paths) are not supported")
	}
	for _, key := range slices.Sorted(maps.Keys(s.Options)) {
		value := o.Word("", key)
		switch {
		case strings.HasPrefix(key, "file-index.") && strings.HasSuffix(key, ".columns") && value != "":
			return table.Unsupportedf("file indexes (%s) are not supported: the new files would lack them", key)
		case strings.HasPrefix(key, "parquet.bloom.filter.enabled") && value == "true":
			return table.Unsupportedf("Parquet bloom filters (%s) are not supported: the new files would lack them", key)
		case strings.HasPrefix(key, "parquet.encryption.") || strings.HasPrefix(key, "parquet.crypto."):
			return table.Unsupportedf("Parquet encryption (%s) is not supported", key)
		}
	}
	return uncommittable(s)
}

// unreadableFile returns why a live file cannot be read as whole rows.
func unreadableFile(e *manifest.Entry, name string, keyed bool) error {
	extension := path.Ext(name)
	switch {
	case len(e.ExternalPath) > 0:
		return table.Unsupportedf("%s: data files at external paths are not supported", e.ExternalPath)
	case e.Partial():
		return table.Unsupportedf("%s: files that hold only some columns are not supported", name)
	case keyed && extension == ".avro":
	case extension != ".parquet":
		return table.Unsupportedf(
			"%s: %s data files are not supported, only Parquet",
			name,
			strings.ToUpper(strings.TrimPrefix(extension, ".")),
		)
	}
	return nil
}

// unwritableFile returns why a live file cannot be replaced. A file index is no reason once the
// table has stopped asking for them, and Paimon's own compaction drops it too.
func unwritableFile(e *manifest.Entry, name string) error {
	if e.FirstRowID >= 0 {
		return table.Unsupportedf("%s: files with row IDs are not supported", name)
	}
	for _, extra := range e.ExtraFiles() {
		if !strings.HasSuffix(extra, ".index") {
			return table.Unsupportedf("%s: its companion file %q is of a kind that is not supported", name, extra)
		}
	}
	return nil
}

// unwritableIndex returns why an index ties the table's files to something else.
func unwritableIndex(index *manifest.Index, s *tableSchema) error {
	for _, file := range index.Files {
		// A compaction keeps each key in its bucket, which is all that the hash index knows.
		if file.Type != manifest.DeletionVectors && (file.Type != manifest.Hashes || len(s.PrimaryKeys) == 0) {
			return table.Unsupportedf("the table has an index of the type %q, which is not supported", file.Type)
		}
	}
	return nil
}

// commitNotices returns what the table asks of each commit, and Lakecomb's do not do.
func commitNotices(o *option.Reader) []string {
	if classes := o.Text("", "commit.callbacks"); strings.TrimSpace(classes) != "" {
		return []string{fmt.Sprintf("commit.callbacks (%s) are Java classes, and are not called for Lakecomb's commits", classes)}
	}
	return nil
}

// rewriteNotices returns what a user should know before data files are replaced.
func (c *config) rewriteNotices(o *option.Reader) (notices []string) {
	if _, _, set := o.LookUp("target-file-row-num"); set {
		notices = append(
			notices,
			"target-file-row-num does not limit the new files, which are cut by size alone, as in Paimon's own compaction",
		)
	}
	// Such a commit names a data file only inside an index file, and these writers do not check that it
	// is still live. Nothing in an earlier snapshot can make them fail.
	if c.deletionVectors {
		writer := "any Paimon release"
		if c.buckets <= 0 {
			writer = "Paimon before 1.3"
		}
		notices = append(
			notices,
			"a DELETE, UPDATE or MERGE by "+writer+" that begins before this run's commit and ends after it "+
				"does not remove its rows, as beside Paimon's own compaction; do not run them at the same time",
		)
	}
	return notices
}
