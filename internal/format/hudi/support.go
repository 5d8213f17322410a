package hudi

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"lakecomb/internal/table"
)

// addRefusals gives a snapshot the reasons why it cannot be read, rewritten, compacted or planned for.
func (v *View) addRefusals(ctx context.Context, s *table.Snapshot) error {
	keepsIDs, err := v.needsFileIDs(ctx)
	if err != nil {
		return err
	}
	unknown := v.config.unknownProtocol()
	s.Unschedulable = cmp.Or(unknown, v.rowsElsewhere(), keepsIDs)
	s.Unreadable = cmp.Or(v.rowsElsewhere(), v.undecodable(s))
	uncommittable := cmp.Or(unknown, s.Unreadable)
	if uncommittable == nil {
		if _, err := (metadataWriter{v}).readIndexes(ctx); errors.Is(err, table.ErrUnsupported) {
			uncommittable = err
		} else if err != nil {
			return v.blameIndexChange(ctx, err)
		}
	}
	s.Unwritable = cmp.Or(s.Unschedulable, uncommittable)
	s.Uncompactable = cmp.Or(uncommittable, v.files.unmergeable)
	if i := slices.IndexFunc(s.Files, func(f table.DataFile) bool { return f.Partial != "" }); i >= 0 && s.Unreadable == nil {
		s.Unreadable = table.Unsupportedf("%s: %s", s.Files[i].Path, s.Files[i].Partial)
	}
	return nil
}

// unknownProtocol refuses a table to which Lakecomb can commit nothing.
func (c *config) unknownProtocol() error {
	if c.version != 6 && c.version < 8 {
		return table.Unsupportedf("table version %d is not supported; Lakecomb writes versions 6, 8 and 9", c.version)
	}
	if format := cmp.Or(c.stored["hoodie.table.format"], "native"); !strings.EqualFold(format, "native") {
		return table.Unsupportedf("the table also keeps metadata in the format %q, which would not learn of the change", format)
	}
	return nil
}

// rowsElsewhere refuses a table with rows in files that are not Hudi's own.
func (v *View) rowsElsewhere() error {
	if v.config.stored["hoodie.bootstrap.base.path"] != "" {
		return table.Unsupportedf("the table is bootstrapped: its rows may lie in files outside it")
	}
	if v.files.foreign != "" {
		return table.Redirectf(
			"%s is not named as Hudi's writers name their files, as when XTable adds another format's; maintain the table in that format",
			v.files.foreign,
		)
	}
	return nil
}

// needsFileIDs returns the refusal of a clustering, if the writers' index could not follow rows to new file groups.
func (v *View) needsFileIDs(ctx context.Context) (refusal, err error) {
	if index := v.config.outsideIndex(); index != "" {
		return table.Unsupportedf(
			"the writers' index %s keeps file IDs outside the table, so after a clustering it would send updates to the replaced files",
			index,
		), nil
	}
	bucketed, err := v.bucketed(ctx)
	if err != nil || !bucketed {
		return nil, err
	}
	return table.Unsupportedf(
		"the table has a bucket index, which finds a key by its file ID, and clustering makes new file IDs",
	), nil
}

// outsideIndex names the writers' index, if it remembers where keys lie and no commit tells it of a move.
func (c *config) outsideIndex() string {
	switch {
	case c.indexClass != "" && !strings.HasPrefix(c.indexClass, "org.apache.hudi.index.bloom.") && !strings.HasPrefix(c.indexClass, "org.apache.hudi.index.simple."):
		return c.indexClass
	case c.indexType == "hbase", c.indexType == "inmemory", c.indexType == "flink_state" && !c.appendsOnly:
		return strings.ToUpper(c.indexType)
	}
	return ""
}

func (v *View) undecodable(s *table.Snapshot) error {
	if err := v.config.unknownBaseFiles(s.Files); err != nil {
		return err
	}
	for _, column := range s.Schema {
		if found, has := column.Type.Find(
			func(t table.Type) bool { return t.Kind == table.Opaque || t.Kind == table.Struct && len(t.Fields) == 0 },
		); has {
			return table.Unsupportedf("column %q has the type %s, which is not supported", column.Name, found)
		}
	}
	return nil
}

// bucketID matches the file IDs of a bucket index, which start with the bucket's number. A random ID
// does so once in 40,000 times.
var bucketID = regexp.MustCompile(`^000\d{5}-`)

// bucketed goes by the files too, since the kind of index is mostly a writer's option and not in the table.
func (v *View) bucketed(ctx context.Context) (bool, error) {
	lead := 0
	for _, all := range v.files.partitions {
		for i := range all {
			lead--
			if strings.HasPrefix(all[i].FileID, "000") && bucketID.MatchString(all[i].FileID) {
				lead += 2
			}
		}
	}
	hashing, err := v.store.List(ctx, metaDir+"/.bucket_index")
	return lead > 0 || len(hashing) > 0 || v.config.indexType == "bucket" ||
		strings.EqualFold(v.config.stored["hoodie.storage.layout.type"], "bucket"), err
}
