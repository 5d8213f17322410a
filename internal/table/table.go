package table

import (
	"context"
	"time"
)

// Table is what a format implements: one table, on one branch.
type Table interface {
	// Snapshot reads a version of the table. An empty version is the newest.
	Snapshot(ctx context.Context, version string) (*Snapshot, error)
	// Scan is Snapshot, with what an engine would skip for a query with the predicate.
	Scan(ctx context.Context, version string, where Predicate) (*Scan, error)
	// Schema returns the table's current columns, and the positions of its partition columns.
	Schema() (columns Schema, partitionColumns []int)
	// Settings returns how the table wants to be written.
	Settings() Settings
	// DeletedRows returns the ascending positions in a file of the rows that no longer count.
	DeletedRows(ctx context.Context, file DataFile) ([]uint32, error)
	// NewPath returns an unused path for a data file in a slot.
	NewPath(slot Slot) string
	// Commit makes a change the table's newest version, and returns that version. It fails with
	// ErrConflict if a removed file is no longer as it was read. After an error other than
	// ErrUncertain, the caller removes the files that were created through the table's store.
	Commit(ctx context.Context, change Change) (version string, err error)
}

// NewTable is a table that exists once its first change is committed.
type NewTable interface {
	Table
	// SlotFor returns the slot for rows with these values in the partition columns.
	SlotFor(partition []Value) (Slot, error)
}

// OpenOptions says which branch of a table to open, and overrides its stored options.
type OpenOptions struct {
	Branch string
	// Options are under the format's own names.
	Options map[string]string
	// Threads is how many metadata files are read at once. Zero is one for each core.
	Threads int
	Scratch Scratch
}

// Scratch is the room that a format has for sorting its metadata.
type Scratch struct {
	Memory int64
	// TempDir takes what does not fit in Memory. It is empty for the system's.
	TempDir string
}

// Definition describes a table to create.
type Definition struct {
	Schema           Schema
	PartitionColumns []int
	Options          map[string]string
}

// Snapshot is one version of a table, seen through the table's current schema.
type Snapshot struct {
	// Version is empty if nothing was ever committed.
	Version          string
	Schema           Schema
	PartitionColumns []int
	// Files are the live data files. Those of one slot are in the order in which engines read them.
	Files []DataFile
	// FileSchemas holds the schemas that the files were written with, by DataFile.SchemaID.
	FileSchemas map[int64]Schema
	// Unreadable is the reason why the files alone do not give the table's rows, if they do not.
	Unreadable error
	// Unwritable is the reason why the files cannot be rewritten, if they cannot.
	Unwritable error
}

// Slot is a set of files that may be merged, such as one bucket of one partition.
type Slot struct {
	// Key identifies the slot. Only the format knows its meaning.
	Key string `json:"key"`
	// Dir holds the slot's files, relative to the table.
	Dir string `json:"dir"`
	// Partition is for people, as in "dt=2026-01-01/hour=3". It is empty without partitions.
	Partition string  `json:"partition"`
	Values    []Value `json:"values,omitempty"`
}

// DataFile is a live file of a snapshot.
type DataFile struct {
	// Path is relative to the table.
	Path     string    `json:"path"`
	Slot     *Slot     `json:"slot"`
	Size     int64     `json:"size"`
	Rows     int64     `json:"rows"`
	SchemaID int64     `json:"schema_id"`
	Created  time.Time `json:"created"`
	// External marks a file that really lies outside the table, not at Path.
	External bool `json:"external,omitempty"`
	// Deleted counts those of Rows that no longer count.
	Deleted int64 `json:"deleted,omitempty"`
	// Deletes tells the format where the deleted positions are. It is empty if there are none.
	Deletes string `json:"deletes,omitempty"`
}

// TotalSize returns the stored bytes of files.
func TotalSize(files []DataFile) (size int64) {
	for i := range files {
		size += files[i].Size
	}
	return size
}

// NewFile is a data file that has been written but not committed.
type NewFile struct {
	Path string `json:"path"`
	Size int64  `json:"size"`
	Rows int64  `json:"rows"`
	// Stats are exact, one for each column of the schema. They are unknown for nested columns.
	Stats []Stats `json:"stats"`
}

// Replacement exchanges some files of one slot for others that hold the same rows.
type Replacement struct {
	Slot    Slot       `json:"slot"`
	Removed []DataFile `json:"removed"`
	Added   []NewFile  `json:"added"`
}

// Change is what one commit does. With no removed file it appends rows.
type Change []Replacement

// Settings are a table's wishes for a rewrite, from its options and its format's defaults.
type Settings struct {
	TargetFileSize int64
	// SmallFileRatio is the share of the target size under which a file is small.
	SmallFileRatio float64
	// MinFiles is the least number of small files worth merging.
	MinFiles int
	// DeletedRatio is the share of deleted rows over which a file of any size is rewritten.
	DeletedRatio float64
	// ClusterBy and Layout are empty if the table has no wish.
	ClusterBy []string
	Layout    string
	// KeepOrder is the reason why rows must stay in their order within a slot, if they must.
	KeepOrder error
	// StatsLimit returns how many characters of a column's bounds the metadata keeps, which is
	// zero if it keeps no bounds, and what a user can do to have them kept whole.
	StatsLimit func(column int) (limit int, advice string)
	Encoding   Encoding
}

// Encoding says how data files are written.
type Encoding struct {
	// Compression is zstd, snappy, gzip, lz4, lz4_raw, brotli or none.
	Compression  string `json:"compression"`
	ZstdLevel    int    `json:"zstd_level"`
	NoDictionary bool   `json:"no_dictionary,omitempty"`
	// RowGroupSize bounds the stored bytes of a row group.
	RowGroupSize int64 `json:"row_group_size"`
}
