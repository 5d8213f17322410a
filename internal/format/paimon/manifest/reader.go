package manifest

import (
	"fmt"
	"strings"

	"lakecomb/internal/table"
)

// entryReader reads the records of one schema into one Entry, a step for each field.
type entryReader struct {
	*Entry
	steps []step
}

type step struct {
	// t is the field's type, or with optional set its type when it is not null.
	t        *avroType
	kind     avroKind
	optional bool
	// null is the byte that picks the union's null branch.
	null byte
	// At most one destination is set.
	number *int64
	bytes  *[]byte
	array  *array
	// inner counts the steps after this one that read its record, which are passed over if it is
	// null. The oldest writers made every record optional.
	inner int
}

func (e *Entry) destinations() map[string]step {
	return map[string]step{
		"_VERSION": {number: &e.version}, "_KIND": {number: &e.Kind}, "_PARTITION": {bytes: &e.Partition},
		"_BUCKET": {number: &e.Bucket}, "_TOTAL_BUCKETS": {number: &e.TotalBuckets},
		"_FILE._FILE_NAME":                {bytes: &e.Name},
		"_FILE._FILE_SIZE":                {number: &e.Size},
		"_FILE._ROW_COUNT":                {number: &e.Rows},
		"_FILE._MIN_KEY":                  {bytes: &e.MinKey},
		"_FILE._MAX_KEY":                  {bytes: &e.MaxKey},
		"_FILE._DELETE_ROW_COUNT":         {number: &e.Deletes},
		"_FILE._KEY_STATS._MIN_VALUES":    {bytes: &e.keyStats.min},
		"_FILE._KEY_STATS._MAX_VALUES":    {bytes: &e.keyStats.max},
		"_FILE._KEY_STATS._NULL_COUNTS":   {array: &e.keyStats.nulls},
		"_FILE._VALUE_STATS._MIN_VALUES":  {bytes: &e.valueStats.min},
		"_FILE._VALUE_STATS._MAX_VALUES":  {bytes: &e.valueStats.max},
		"_FILE._VALUE_STATS._NULL_COUNTS": {array: &e.valueStats.nulls},
		"_FILE._MIN_SEQUENCE_NUMBER":      {number: &e.MinSequence},
		"_FILE._MAX_SEQUENCE_NUMBER":      {number: &e.MaxSequence},
		"_FILE._SCHEMA_ID":                {number: &e.SchemaID},
		"_FILE._LEVEL":                    {number: &e.Level},
		"_FILE._EXTRA_FILES":              {array: &e.extraFiles},
		"_FILE._CREATION_TIME":            {number: &e.Created},
		"_FILE._EMBEDDED_FILE_INDEX":      {bytes: &e.EmbeddedIndex},
		"_FILE._VALUE_STATS_COLS":         {array: &e.statsColumns},
		"_FILE._EXTERNAL_PATH":            {bytes: &e.ExternalPath},
		"_FILE._FIRST_ROW_ID":             {number: &e.FirstRowID},
		"_FILE._WRITE_COLS":               {array: &e.written},
	}
}

func (s *Schema) newEntryReader() (*entryReader, error) {
	r := &entryReader{Entry: &Entry{Schema: s}}
	unbound := r.destinations()
	var wrong error
	var flatten func(t *avroType, path string)
	flatten = func(t *avroType, path string) {
		next, wanted := unbound[path]
		delete(unbound, path)
		next.optional = t.kind == unionKind && len(t.parts) == 2 && t.parts[0].isNull() != t.parts[1].isNull()
		if next.optional {
			if t.parts[1].isNull() {
				next.null = 2
			}
			t = t.parts[1-next.null/2]
		}
		next.t, next.kind = t, t.kind
		fits := next.number != nil && t.kind == numberKind || next.bytes != nil && t.kind == bytesKind ||
			next.array != nil && t.kind == arrayKind
		if wanted && !fits {
			wrong = table.Unsupportedf("the field %s has an Avro type that Paimon does not give it", path)
		}
		at := len(r.steps)
		if t.kind != recordKind || next.optional {
			r.steps = append(r.steps, next)
		}
		for i, name := range t.names {
			flatten(t.parts[i], strings.TrimPrefix(path+"."+name, "."))
		}
		if t.kind == recordKind && next.optional {
			r.steps[at].inner = len(r.steps) - at - 1
		}
	}
	flatten(s.root, "")
	for _, name := range []string{"_VERSION", "_KIND", "_PARTITION", "_BUCKET", "_FILE._FILE_NAME", "_FILE._ROW_COUNT", "_FILE._LEVEL"} {
		if _, missing := unbound[name]; missing {
			return nil, fmt.Errorf("not a manifest: it has no field %s", name)
		}
	}
	return r, wrong
}

// read fills the entry from the next record.
func (r *entryReader) read(c *cursor) error {
	e := r.Entry
	start := c.at
	*e = Entry{Schema: e.Schema, FirstRowID: -1, Deletes: -1}
	data := c.data
	at := c.at
	for i := 0; i < len(r.steps) && at <= len(data); i++ {
		step := &r.steps[i]
		if step.optional {
			at++
			if at > len(data) || data[at-1]&^2 != 0 { // the branch is 0 or 1, in zigzag form
				return errShort
			}
			if data[at-1] == step.null {
				i += step.inner
				continue
			}
		}
		var n int64
		switch from := at; step.kind {
		case recordKind:
		case numberKind:
			n, at = varint(data, at)
			if step.number != nil {
				*step.number = n
			}
		case bytesKind:
			n, at = varint(data, at)
			if at > len(data) || uint64(n) > uint64(len(data)-at) {
				return errShort
			}
			at += int(n)
			if step.bytes != nil {
				*step.bytes = data[at-int(n) : at]
			}
		default:
			if step.kind == arrayKind && at < len(data) && data[at] == 0 { // most are empty
				at++
			} else {
				c.at = at
				c.skip(step.t)
				at = c.at
			}
			if step.array != nil {
				*step.array = array{step.t, data[from:at]}
			}
		}
	}
	if at > len(data) || c.err != nil {
		return errShort
	}
	c.at, e.Raw = at, data[start:at]
	switch {
	case e.version != entryVersion:
		return table.Unsupportedf("manifest entries of version %d are not supported", e.version)
	case e.Kind != Add && e.Kind != Delete, e.Size < 0, e.Rows < 0:
		return fmt.Errorf("the entry for %q has the kind %d, %d bytes and %d rows", e.Name, e.Kind, e.Size, e.Rows)
	}
	return nil
}

// parseEntry returns the entry of one record, which it keeps.
func (s *Schema) parseEntry(raw []byte) (*Entry, error) {
	r, ok := s.readers.Get().(*entryReader)
	if !ok {
		var err error
		if r, err = s.newEntryReader(); err != nil {
			return nil, err
		}
	}
	defer s.readers.Put(r)
	err := r.read(&cursor{data: raw})
	return new(*r.Entry), err
}

// Entries calls visit with each entry of a manifest. The entry is valid only during the call.
func (f *File) Entries(visit func(*Entry) error) error {
	r, err := f.Schema.newEntryReader()
	if err != nil {
		return err
	}
	return f.each(func(c *cursor) error {
		if err := r.read(c); err != nil {
			return err
		}
		return visit(r.Entry)
	})
}
