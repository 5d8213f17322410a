package paimon

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"lakecomb/internal/option"
	"lakecomb/internal/table"
)

// holder is what keeps files in being: a snapshot, a tag or a changelog, of any branch.
type holder struct {
	*snapshot
	// path is that of its own file.
	path string
	// changelog marks what outlives a snapshot for streaming readers. It needs only the files that it added.
	changelog bool
}

// knownFields are those of snapshots and tags. Any other might name a file.
var knownFields = []string{
	"version", "uuid", "id", "schemaId", "baseManifestList", "baseManifestListSize", "deltaManifestList", "deltaManifestListSize",
	"changelogManifestList", "changelogManifestListSize", "indexManifest", "commitUser", "writerVersion", "commitIdentifier",
	"commitKind", "timeMillis", "logOffsets", "totalRecordCount", "deltaRecordCount", "changelogRecordCount", "watermark",
	"statistics", "properties", "nextRowId", "operation", "tagCreateTime", "tagTimeRetained",
}

// text returns a field that names a file, or nothing.
func (s *snapshot) text(field string) (name string) {
	_ = json.Unmarshal(s.fields[field], &name) // it is absent or null
	return name
}

// unsweepable returns why the files of a table may be needed in ways that its snapshots do not show.
func (t *Table) unsweepable() error {
	if t.catalog.REST != nil {
		return table.Unsupportedf("a REST catalog may keep snapshots, tags and branches that the table's files do not show")
	}
	if kind := (&option.Reader{Stored: t.schema.Options}).Word("table", "type"); kind != "table" && kind != "materialized-table" {
		return table.Unsupportedf("tables of the type %q are not supported", kind)
	}
	for _, column := range t.schema.columns {
		if opaque, found := column.Type.Find(isOpaque); found {
			return table.Unsupportedf("column %q has the type %s, whose values may lie in files of their own", column.Name, opaque)
		}
	}
	return uncommittable(t.schema)
}

// holderPaths lists the holders of every branch.
func (t *Table) holderPaths(ctx context.Context) (paths []string, err error) {
	branches, err := t.named(ctx, "branch", "branch-")
	if err != nil {
		return nil, err
	}
	dirs := []string{"."}
	for _, branch := range branches {
		dirs = append(dirs, "branch/branch-"+branch)
	}
	for _, dir := range dirs {
		for _, kind := range []string{"snapshot", "tag", "changelog"} {
			names, err := t.named(ctx, path.Join(dir, kind), kind+"-")
			if err != nil {
				return nil, err
			}
			for _, name := range names {
				if kind == "tag" || strings.Trim(name, "0123456789") == "" {
					paths = append(paths, path.Join(dir, kind, kind+"-"+name))
				}
			}
		}
	}
	return paths, nil
}

func (t *Table) readHolders(ctx context.Context) ([]holder, error) {
	if err := t.unsweepable(); err != nil {
		return nil, err
	}
	paths, err := t.holderPaths(ctx)
	if err != nil {
		return nil, err
	}
	holders := make([]holder, len(paths))
	return holders, t.pool.Requests(ctx, len(paths), func(ctx context.Context, i int) error {
		s, err := t.readSnapshot(ctx, paths[i])
		if err != nil {
			return err
		}
		for _, field := range slices.Sorted(maps.Keys(s.fields)) {
			if !slices.Contains(knownFields, field) && string(s.fields[field]) != "null" {
				return table.Unsupportedf("%s: its field %q is of an unknown kind, and may refer to files", paths[i], field)
			}
		}
		if base := path.Base(paths[i]); strings.HasPrefix(base, "snapshot-") && base != "snapshot-"+s.version() {
			return fmt.Errorf("%s: damaged snapshot: it has the ID %d", paths[i], s.ID)
		}
		holders[i] = holder{s, paths[i], strings.HasPrefix(path.Base(paths[i]), "changelog-")}
		return nil
	})
}

// unchanged fails if a tag or a branch has been made since the holders were read. It could be of a
// version that is gone from the snapshots, and so keep files that nothing seemed to need.
func (t *Table) unchanged(ctx context.Context, holders []holder) error {
	paths, err := t.holderPaths(ctx)
	known := map[string]bool{}
	for _, h := range holders {
		known[h.path], known[path.Dir(h.path)] = true, true
	}
	for _, name := range paths {
		if !known[name] && (strings.HasPrefix(path.Base(name), "tag-") || strings.HasPrefix(name, "branch/") && !known[path.Dir(name)]) {
			return table.Conflictf("%s was made meanwhile", name)
		}
	}
	return err
}
