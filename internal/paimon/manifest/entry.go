package manifest

import (
	"bytes"
	"fmt"
	"strings"

	"lakecomb/internal/table"
)

// The kinds of entry.
const (
	Add    = 0
	Delete = 1
)

const entryVersion = 2

// Entry adds a data file to a table or deletes one. Its slices point into Raw.
type Entry struct {
	// Raw is the whole record, in Schema.
	Raw    []byte
	Schema *Schema

	Kind, Bucket, TotalBuckets, Level int64
	Partition, Name                   []byte
	Size, Rows, SchemaID              int64
	MinSequence, MaxSequence          int64
	// Created is the writer's wall clock, in milliseconds.
	Created int64
	// FirstRowID is negative if the file has no row IDs.
	FirstRowID                  int64
	EmbeddedIndex, ExternalPath []byte

	version                           int64
	keyStats, valueStats              rawStats
	extraFiles, statsColumns, written array
}

type rawStats struct {
	min, max []byte
	nulls    array
}

// array is an Avro array that has not been decoded. It has no type if it is null.
type array struct {
	t   *avroType
	raw []byte
}

func (a array) each(visit func(c *cursor, item *avroType)) {
	if a.t == nil {
		return
	}
	c := cursor{data: a.raw}
	for n := c.block(); n > 0; n = c.block() {
		for range n {
			visit(&c, c.resolve(a.t.parts[0]))
		}
	}
}

func (a array) strings() []string {
	var items []string
	a.each(func(c *cursor, item *avroType) {
		if item.kind == bytesKind {
			items = append(items, string(c.bytes()))
		} else {
			c.skip(item)
		}
	})
	return items
}

// ExtraFiles returns the names of the files that lie beside the data file and go with it.
func (e *Entry) ExtraFiles() []string { return e.extraFiles.strings() }

// Partial reports whether the file holds only some columns of its rows.
func (e *Entry) Partial() bool { return e.written.t != nil }

// StatsColumns names the columns that have statistics, unless those are all of the file's schema.
func (e *Entry) StatsColumns() (names []string, all bool) {
	return e.statsColumns.strings(), e.statsColumns.t == nil
}

// ValueStats covers the StatsColumns.
func (e *Entry) ValueStats() Stats { return e.valueStats.decode() }

// KeyStats covers the columns of the primary key that are not partition columns.
func (e *Entry) KeyStats() Stats { return e.keyStats.decode() }

func (r rawStats) decode() Stats {
	stats := Stats{Min: r.min, Max: r.max}
	r.nulls.each(func(c *cursor, item *avroType) {
		if item.kind == numberKind {
			stats.Nulls = append(stats.Nulls, c.number())
		} else {
			c.skip(item)
			stats.Nulls = append(stats.Nulls, -1)
		}
	})
	return stats
}

// Clone returns an entry with memory of its own.
func (e *Entry) Clone() *Entry {
	clone := new(Entry)
	_ = e.Schema.readEntry(clone, &cursor{data: bytes.Clone(e.Raw)}) // these bytes were read before
	return clone
}

// step reads one field of an entry. At most one of its destinations is set.
type step struct {
	t      *avroType
	number func(*Entry) *int64
	bytes  func(*Entry) *[]byte
	array  func(*Entry) *array
	// inner counts the steps after this one that read its record. The oldest writers made every
	// record optional, and those steps are passed over if it is null.
	inner int
}

var entrySteps = map[string]step{
	"_VERSION":                        {number: func(e *Entry) *int64 { return &e.version }},
	"_KIND":                           {number: func(e *Entry) *int64 { return &e.Kind }},
	"_PARTITION":                      {bytes: func(e *Entry) *[]byte { return &e.Partition }},
	"_BUCKET":                         {number: func(e *Entry) *int64 { return &e.Bucket }},
	"_TOTAL_BUCKETS":                  {number: func(e *Entry) *int64 { return &e.TotalBuckets }},
	"_FILE._FILE_NAME":                {bytes: func(e *Entry) *[]byte { return &e.Name }},
	"_FILE._FILE_SIZE":                {number: func(e *Entry) *int64 { return &e.Size }},
	"_FILE._ROW_COUNT":                {number: func(e *Entry) *int64 { return &e.Rows }},
	"_FILE._VALUE_STATS._MIN_VALUES":  {bytes: func(e *Entry) *[]byte { return &e.valueStats.min }},
	"_FILE._VALUE_STATS._MAX_VALUES":  {bytes: func(e *Entry) *[]byte { return &e.valueStats.max }},
	"_FILE._VALUE_STATS._NULL_COUNTS": {array: func(e *Entry) *array { return &e.valueStats.nulls }},
	"_FILE._KEY_STATS._MIN_VALUES":    {bytes: func(e *Entry) *[]byte { return &e.keyStats.min }},
	"_FILE._KEY_STATS._MAX_VALUES":    {bytes: func(e *Entry) *[]byte { return &e.keyStats.max }},
	"_FILE._KEY_STATS._NULL_COUNTS":   {array: func(e *Entry) *array { return &e.keyStats.nulls }},
	"_FILE._MIN_SEQUENCE_NUMBER":      {number: func(e *Entry) *int64 { return &e.MinSequence }},
	"_FILE._MAX_SEQUENCE_NUMBER":      {number: func(e *Entry) *int64 { return &e.MaxSequence }},
	"_FILE._SCHEMA_ID":                {number: func(e *Entry) *int64 { return &e.SchemaID }},
	"_FILE._LEVEL":                    {number: func(e *Entry) *int64 { return &e.Level }},
	"_FILE._EXTRA_FILES":              {array: func(e *Entry) *array { return &e.extraFiles }},
	"_FILE._CREATION_TIME":            {number: func(e *Entry) *int64 { return &e.Created }},
	"_FILE._EMBEDDED_FILE_INDEX":      {bytes: func(e *Entry) *[]byte { return &e.EmbeddedIndex }},
	"_FILE._VALUE_STATS_COLS":         {array: func(e *Entry) *array { return &e.statsColumns }},
	"_FILE._EXTERNAL_PATH":            {bytes: func(e *Entry) *[]byte { return &e.ExternalPath }},
	"_FILE._FIRST_ROW_ID":             {number: func(e *Entry) *int64 { return &e.FirstRowID }},
	"_FILE._WRITE_COLS":               {array: func(e *Entry) *array { return &e.written }},
}

// planEntry flattens the schema's records into a step for each field.
func (s *Schema) planEntry() {
	found := map[string]bool{}
	var flatten func(t *avroType, path string)
	flatten = func(t *avroType, path string) {
		switch {
		case t.kind == recordKind:
			for i, name := range t.names {
				flatten(t.parts[i], strings.TrimPrefix(path+"."+name, "."))
			}
		case t.kind == unionKind && len(t.parts) == 2 && t.parts[0].isNull() && t.parts[1].kind == recordKind:
			at := len(s.steps)
			s.steps = append(s.steps, step{t: t})
			flatten(t.parts[1], path)
			s.steps[at].inner = len(s.steps) - at - 1
		default:
			next := entrySteps[path]
			next.t, found[path] = t, true
			s.steps = append(s.steps, next)
		}
	}
	flatten(s.root, "")
	for _, name := range []string{"_VERSION", "_KIND", "_PARTITION", "_BUCKET", "_FILE._FILE_NAME", "_FILE._ROW_COUNT", "_FILE._LEVEL"} {
		if !found[name] {
			s.err = fmt.Errorf("not a manifest: it has no field %s", name)
		}
	}
}

func (s *Schema) readEntry(e *Entry, c *cursor) error {
	if s.once.Do(s.planEntry); s.err != nil {
		return s.err
	}
	*e = Entry{Schema: s, FirstRowID: -1}
	start := c.at
	for i := 0; i < len(s.steps); i++ {
		step := &s.steps[i]
		switch t := c.resolve(step.t); {
		case t.isNull():
			i += step.inner
		case step.inner > 0:
		case t.kind == numberKind && step.number != nil:
			*step.number(e) = c.number()
		case t.kind == bytesKind && step.bytes != nil:
			*step.bytes(e) = c.bytes()
		case t.kind == arrayKind && step.array != nil:
			from := c.at
			c.skip(t)
			*step.array(e) = array{t, c.data[from:c.at]}
		default:
			c.skip(t)
		}
	}
	e.Raw = c.data[start:c.at]
	switch {
	case c.err != nil:
		return c.err
	case e.version != entryVersion:
		return table.Unsupportedf("manifest entries of version %d are not supported", e.version)
	case e.Kind != Add && e.Kind != Delete, e.Size < 0, e.Rows < 0:
		return fmt.Errorf("the entry for %q has the kind %d, %d bytes and %d rows", e.Name, e.Kind, e.Size, e.Rows)
	}
	return nil
}

// Entries calls visit with each entry of a manifest. The entry is valid only during the call.
func (f *File) Entries(visit func(*Entry) error) error {
	e := new(Entry)
	return f.each(func(c *cursor) error {
		if err := f.Schema.readEntry(e, c); err != nil {
			return err
		}
		return visit(e)
	})
}

// Deletion returns the DELETE for an ADD. Expiry finds the file and its extra files through it.
func (e *Entry) Deletion() (*Entry, error) {
	record, err := e.Schema.decode(e.Raw)
	if err != nil {
		return nil, err
	}
	record["_KIND"] = Delete
	return e.Schema.entryOf(record)
}

func (s *Schema) entryOf(record Record) (*Entry, error) {
	raw, err := s.encode(nil, record)
	if err != nil {
		return nil, err
	}
	e := new(Entry)
	return e, s.readEntry(e, &cursor{data: raw})
}

// NewFile describes a new data file of an append table.
type NewFile struct {
	Partition                []byte
	Bucket, TotalBuckets     int64
	Name                     string
	Size, Rows, SchemaID     int64
	MinSequence, MaxSequence int64
	Created                  int64
	Compacted                bool
	Stats                    Stats
	// StatsColumns is nil if Stats covers every column.
	StatsColumns []string
}

// Entry returns the ADD for the file.
func (f NewFile) Entry() (*Entry, error) {
	noKey := make([]byte, 12) // a binary row without fields
	file := Record{
		"_FILE_NAME": f.Name, "_FILE_SIZE": f.Size, "_ROW_COUNT": f.Rows, "_MIN_KEY": noKey, "_MAX_KEY": noKey,
		"_KEY_STATS": Stats{Min: noKey, Max: noKey}.record(), "_VALUE_STATS": f.Stats.record(),
		"_MIN_SEQUENCE_NUMBER": f.MinSequence, "_MAX_SEQUENCE_NUMBER": f.MaxSequence, "_SCHEMA_ID": f.SchemaID,
		"_LEVEL": 0, "_EXTRA_FILES": []string{}, "_CREATION_TIME": f.Created, "_DELETE_ROW_COUNT": int64(0), "_FILE_SOURCE": int32(0),
	}
	if f.Compacted {
		file["_FILE_SOURCE"] = int32(1)
	}
	if f.StatsColumns != nil {
		file["_VALUE_STATS_COLS"] = f.StatsColumns
	}
	return EntrySchema().entryOf(Record{
		"_VERSION": entryVersion, "_KIND": Add, "_PARTITION": f.Partition, "_BUCKET": f.Bucket, "_TOTAL_BUCKETS": f.TotalBuckets, "_FILE": file,
	})
}
