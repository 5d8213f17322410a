package archive

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"lakecomb/internal/storage"
)

// Since table version 8, the archive is an LSM tree of Parquet files named FIRST_LAST_LEVEL.parquet.
// A file counts once the manifest that _version_ names lists it.

const (
	versionName    = "_version_"
	manifestPrefix = "manifest_"
	// keptManifests lets a reader finish with the files that it set out to read.
	keptManifests = 3
)

type manifest struct {
	Files []treeFile `json:"files"`
	// version is zero if the archive has no manifest yet.
	version int
}

type treeFile struct {
	Name string `json:"fileName"`
	Size int64  `json:"fileLen"`
}

func treeName(first, last string, level int) string {
	return fmt.Sprintf("%s_%s_%d.parquet", first, last, level)
}

// span returns what the file's name says.
func (f treeFile) span() (first, last string, level int) {
	first, rest, _ := strings.Cut(strings.TrimSuffix(f.Name, ".parquet"), "_")
	last, rest, _ = strings.Cut(rest, "_")
	level, _ = strconv.Atoi(rest)
	return first, last, level
}

func (m *manifest) has(name string) bool {
	return slices.ContainsFunc(m.Files, func(file treeFile) bool { return file.Name == name })
}

// manifestVersions returns those among the entries of an archive's folder, in order.
func manifestVersions(entries []storage.Entry) (versions []int) {
	for _, entry := range entries {
		if number, isManifest := strings.CutPrefix(entry.Name, manifestPrefix); isManifest {
			if version, err := strconv.Atoi(number); err == nil {
				versions = append(versions, version)
			}
		}
	}
	slices.Sort(versions)
	return versions
}

func (a Archive) manifestPath(version int) string {
	return path.Join(a.Dir, fmt.Sprint(manifestPrefix, version))
}

// newestManifest goes by the folder where _version_ is missing, as it is for a moment when Hudi replaces it.
func (a Archive) newestManifest(ctx context.Context) (*manifest, error) {
	entries, err := a.store().List(ctx, a.Dir)
	if err != nil {
		return nil, err
	}
	versions := manifestVersions(entries)
	if len(versions) == 0 {
		return new(manifest), nil
	}
	version := versions[len(versions)-1]
	if stated, err := storage.ReadFile(ctx, a.store(), path.Join(a.Dir, versionName)); err == nil {
		if n, err := strconv.Atoi(string(stated)); err == nil {
			version = n
		}
	}
	return a.readManifest(ctx, version)
}

func (a Archive) readManifest(ctx context.Context, version int) (*manifest, error) {
	data, err := storage.ReadFile(ctx, a.store(), a.manifestPath(version))
	if err != nil {
		return nil, err
	}
	m := &manifest{version: version}
	if err := json.Unmarshal(data, m); err != nil {
		return nil, fmt.Errorf("%s: damaged: %w", a.manifestPath(version), err)
	}
	return m, nil
}

// publish makes a changed manifest the next.
func (a Archive) publish(ctx context.Context, m *manifest) error {
	m.version++
	content, err := json.Marshal(m)
	if err != nil {
		return err
	}
	if err := a.store().Put(ctx, a.manifestPath(m.version), content); err != nil {
		return err
	}
	return a.store().Put(ctx, path.Join(a.Dir, versionName), []byte(strconv.Itoa(m.version)))
}

// removeUnlisted removes the older manifests, and the files that none of the others lists.
func (a Archive) removeUnlisted(ctx context.Context, keep int) error {
	entries, err := a.store().List(ctx, a.Dir)
	if err != nil {
		return err
	}
	versions := manifestVersions(entries)
	old := max(0, len(versions)-keep)
	var unwanted []string
	for _, version := range versions[:old] {
		unwanted = append(unwanted, a.manifestPath(version))
	}
	listed := new(manifest)
	for _, version := range versions[old:] {
		m, err := a.readManifest(ctx, version)
		if err != nil {
			return err
		}
		listed.Files = append(listed.Files, m.Files...)
	}
	for _, entry := range entries {
		if path.Ext(entry.Name) == ".parquet" && !listed.has(entry.Name) {
			unwanted = append(unwanted, path.Join(a.Dir, entry.Name))
		}
	}
	return storage.RemoveWithChecksums(ctx, a.store(), unwanted)
}
