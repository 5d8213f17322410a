package paimon

import (
	"context"
	"fmt"
	"path"
	"slices"

	"lakecomb/internal/option"
	"lakecomb/internal/storage"
	"lakecomb/internal/table"
	"lakecomb/internal/text"
)

func (rec reclaimer) expired(ctx context.Context) (*table.Garbage, error) {
	due, err := rec.findOverdue(ctx)
	if err != nil {
		return nil, err
	}
	garbage := &table.Garbage{Reason: due.reason}
	limit := func(old []reference, noun string) []reference {
		if more := int64(len(old)) - due.snapshots.limit; more > 0 {
			notice := fmt.Sprintf("%s more could go; run again, or raise %s", text.Count(more, noun), optExpireLimit)
			garbage.Notices = append(garbage.Notices, notice)
			return old[:due.snapshots.limit]
		}
		return old
	}
	due.oldSnapshots = limit(due.oldSnapshots, "snapshot")
	due.oldChangelogs = limit(due.oldChangelogs, "changelog")
	e := &expiry{reclaimer: rec, overdue: due}
	e.describe(garbage)
	garbage.Remove = e.remove
	if len(e.leaving()) == 0 {
		return garbage, nil
	}
	return garbage, e.plan(ctx, garbage)
}

// expiry is the removal of what a branch no longer keeps.
type expiry struct {
	reclaimer
	*overdue
	// files go after the references' own.
	files []string
}

func (e *expiry) leaving() []reference {
	return slices.Concat(e.oldTags, e.oldChangelogs, e.oldSnapshots)
}

func (e *expiry) describe(garbage *table.Garbage) {
	for _, s := range e.oldSnapshots {
		garbage.Versions = append(garbage.Versions, s.version())
	}
	for _, changelog := range e.oldChangelogs {
		garbage.Changelogs = append(garbage.Changelogs, changelog.version())
	}
	for _, tag := range e.oldTags {
		garbage.OldTags = append(garbage.OldTags, tagName(tag))
	}
	for _, tag := range e.newTags {
		garbage.NewTags = append(garbage.NewTags, tagName(tag))
	}
	for _, c := range e.silent {
		garbage.Consumers = append(garbage.Consumers, c.name)
	}
	o := &option.Reader{Stored: e.schema.Options}
	if key, _, set := o.LookUp("tag.callbacks", "metastore.tag-to-partition"); set && len(e.oldTags)+len(e.newTags) > 0 {
		garbage.Notices = append(garbage.Notices, key+" is not applied to the tags that Lakecomb makes or removes")
	}
}

func (e *expiry) plan(ctx context.Context, garbage *table.Garbage) error {
	gone := map[string]bool{}
	for _, h := range e.leaving() {
		gone[h.path] = true
	}
	references := slices.Clone(e.references)
	for _, s := range e.oldSnapshots {
		if e.decoupled {
			changelog := reference{snapshot: s.snapshot, path: e.branch.numberedPath("changelog", s.ID), kind: changelogReference}
			references = append(references, changelog)
		}
	}
	references = append(references, e.newTags...)
	n, err := e.findReachable(ctx, references, func(h reference) bool { return !gone[h.path] })
	if err != nil {
		return err
	}
	stays := func(h reference) bool { return h.kind == snapshotReference && !gone[h.path] }
	if i := slices.IndexFunc(n.incomplete, stays); i >= 0 {
		clear(n.released)
		garbage.Notices = append(garbage.Notices,
			n.incomplete[i].path+" stays but lacks manifests, so only the snapshots go; run orphans once it has expired too")
	}
	// Only what a listing shows is deleted, so no link is followed.
	dirs := map[string]bool{}
	for _, names := range []map[string]bool{n.released, gone} {
		for name := range names {
			for dir := path.Dir(name); dir != "." && dir != "/" && !dirs[dir]; dir = path.Dir(dir) {
				dirs[dir] = true
			}
		}
	}
	stored, err := storage.Walk(ctx, e.store, func(dir string) bool { return dirs[dir] })
	if err != nil {
		return err
	}
	external, unreached, err := e.listExternal(ctx, n.released)
	if err != nil {
		return err
	}
	if unreached != "" {
		garbage.Notices = append(
			garbage.Notices,
			"the expired files in "+unreached+" stay, since that kind of storage is not supported",
		)
	}
	own := 0
	for _, file := range append(stored, external...) {
		name := checksummed(file.Name)
		switch {
		case gone[file.Name]:
			own++
		case gone[name], n.released[name] && !n.wants(name):
			e.files = append(e.files, file.Name)
		default:
			continue
		}
		garbage.Files = append(garbage.Files, table.StoredFile{Path: file.Name, Size: file.Size})
	}
	if own < len(gone) {
		return table.Conflictf("some of the snapshots are links, or another writer was expiring them")
	}
	return nil
}

// remove makes the new tags while their snapshots are there, and removes each reference before its files, the
// oldest first. So every one that a crash leaves is whole, and the rest are orphans.
func (e *expiry) remove(ctx context.Context) error {
	for _, tag := range e.newTags {
		if err := e.tags.create(ctx, e.branch, tag); err != nil {
			return err
		}
	}
	for _, c := range e.silent {
		if err := e.branch.removeConsumer(ctx, c); err != nil {
			return err
		}
	}
	for _, h := range e.leaving() {
		if h.kind == snapshotReference && e.decoupled {
			if err := e.keepAsChangelog(ctx, h); err != nil {
				return err
			}
		}
		if err := e.store.Remove(ctx, h.path); err != nil {
			return err
		}
	}
	for _, old := range [][]reference{e.oldChangelogs, e.oldSnapshots} {
		if len(old) == 0 {
			continue
		}
		kind := old[0].kind
		if err := e.branch.hint(ctx, referenceFolders[kind], "EARLIEST", e.own[kind][len(old)].snapshot); err != nil {
			return err
		}
	}
	if err := e.unchanged(ctx, slices.Concat(e.references, e.newTags)); err != nil {
		return err
	}
	return storage.RemoveAll(ctx, e.store, e.files)
}

func (e *expiry) keepAsChangelog(ctx context.Context, s reference) error {
	data, err := storage.ReadFile(ctx, e.store, s.path)
	if err != nil {
		return err
	}
	if err := e.store.Put(ctx, e.branch.numberedPath("changelog", s.ID), data); err != nil {
		return err
	}
	return e.branch.hint(ctx, "changelog", "LATEST", s.snapshot)
}
