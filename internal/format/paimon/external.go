package paimon

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"lakecomb/internal/option"
	"lakecomb/internal/storage"
	"lakecomb/internal/table"
	"lakecomb/internal/text"
)

// A table may keep data files outside its folder. The entry of such a file has its whole URL, which is then its path here too.

// externalPaths is the folders outside the table that its options name.
type externalPaths struct {
	// named has them all, and used those that take new files.
	named, used []string
}

func readExternalPaths(o *option.Reader) (paths externalPaths) {
	strategy := o.Word("none", "data-file.external-paths.strategy")
	only := o.Word("", "data-file.external-paths.specific-fs")
	for _, folder := range text.SplitList(o.Text("", "data-file.external-paths")) {
		paths.named = append(paths.named, storage.CleanURL(folder))
		scheme, _, _ := strings.Cut(folder, ":")
		if strategy != "none" && (strategy != "specific-fs" || strings.EqualFold(scheme, only)) {
			paths.used = append(paths.used, storage.CleanURL(folder))
		}
	}
	return paths
}

// refusal returns why new files cannot be put where the table wants them.
func (p externalPaths) refusal() error {
	if i := slices.IndexFunc(p.used, func(folder string) bool { return !storage.IsURL(folder) }); i >= 0 {
		return table.Redirectf("%q in data-file.external-paths has no scheme; begin it with file:// or s3://", p.used[i])
	}
	return nil
}

// pathFor returns that of a new file. The folders take turns by the file's serial number.
func (p externalPaths) pathFor(slot table.Slot, name string, serial int64) string {
	inTable := path.Join(slot.Dir, name)
	if len(p.used) == 0 {
		return inTable
	}
	return p.used[serial%int64(len(p.used))] + "/" + inTable
}

// holds reports whether a file lies in one of the folders. Metadata can name any file, so only these are ever deleted.
func (p externalPaths) holds(url string) bool {
	return slices.ContainsFunc(p.named, func(folder string) bool { return strings.HasPrefix(url, folder+"/") })
}

// externalPathOf returns what an entry states of a path.
func externalPathOf(name string) string {
	if storage.IsURL(name) {
		return name
	}
	return ""
}

// homeOf returns where a file would lie within the table, which identifies it wherever it does lie.
func homeOf(file table.DataFile) string { return path.Join(file.Slot.Dir, path.Base(file.Path)) }

// listExternal lists the folders outside the table that hold some files, and names what it finds by URL.
// It also returns a folder on a kind of store that Lakecomb does not know, if there is one.
func (t *Table) listExternal(ctx context.Context, files map[string]bool) (found []storage.Entry, unreached string, _ error) {
	folders := map[string]bool{}
	for name := range files {
		if storage.IsURL(name) {
			folders[storage.Beside(name, "")] = true
		}
	}
	for _, folder := range slices.Sorted(maps.Keys(folders)) {
		entries, err := t.store.List(ctx, folder)
		if errors.Is(err, table.ErrUnsupported) {
			unreached = folder
		} else if err != nil {
			return nil, "", err
		}
		for _, entry := range entries {
			if !entry.Dir && !entry.Link {
				entry.Name = folder + entry.Name
				found = append(found, entry)
			}
		}
	}
	return found, unreached, nil
}
