package paimon

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"lakecomb/internal/format/paimon/manifest"
	"lakecomb/internal/table"
)

// View is one snapshot of a table.
type View struct {
	*Table
	snapshot *table.Snapshot
	// id is the snapshot's.
	id     int64
	metas  []*manifest.Meta
	levels levelCounts
}

// View implements [table.Table].
func (t *Table) View(ctx context.Context, version string) (table.View, error) {
	s, metas, err := t.manifestsAt(ctx, version)
	if err != nil {
		return nil, err
	}
	view, err := readView(ctx, t, s, metas, nil)
	if err != nil {
		return nil, err
	}
	return view, nil
}

// Snapshot implements [table.View].
func (v *View) Snapshot() *table.Snapshot { return v.snapshot }

// ManifestBounds implements [table.ManifestLister].
func (v *View) ManifestBounds() (all []table.ManifestBounds) {
	for _, meta := range v.metas {
		bounds := table.ManifestBounds{Buckets: table.UnknownStats(), Partitions: table.UnknownStats()}
		if meta.Buckets.Known {
			bounds.Buckets.Min, bounds.Buckets.Max = table.Value{Int: meta.Buckets.Min}, table.Value{Int: meta.Buckets.Max}
		}
		if fields := v.config.paths.fields; len(fields) > 0 {
			bounds.Partitions = meta.Partitions.Column(fields, 0)
		}
		all = append(all, bounds)
	}
	return all
}

// filePosition is where a live file stands among the others.
type filePosition struct{ sequence, level int64 }

// readView reads a snapshot's live files. If observe is set, it sees each one's entry, on any thread.
func readView(ctx context.Context, t *Table, s *snapshot, metas []*manifest.Meta,
	observe func(position int, e *manifest.Entry, file table.DataFile) error,
) (*View, error) {
	result := &table.Snapshot{
		Version:          s.version(),
		Schema:           t.schema.columns,
		PartitionColumns: t.schema.partitionColumns,
		FileSchemas:      map[int64]table.Schema{},
		FindMisplaced:    t.findMisplaced,
		Times:            t.config.Encoding.Times,
		Unreadable:       cmp.Or(unreadable(t.schema), t.config.paths.outside()),
		Unwritable:       cmp.Or(unwritable(t.schema), t.config.paths.outside()),
	}
	keyed := t.config.keyed
	if keyed != nil { // those of the files and vectors join these, and asKeyed then puts them in their places
		result.Unreadable = cmp.Or(keyed.unmergeable, t.config.paths.outside())
		result.Unwritable = cmp.Or(keyed.uncompactable, t.config.paths.outside())
	}
	if t.config.tracksRows {
		result.Tracking = trackingColumns
	}
	if s.ID > 1 {
		result.Previous = strconv.FormatInt(s.ID-1, 10)
	}
	var mu sync.Mutex
	slots := slotCache{rules: &t.config.paths}
	files := newPerManifest[table.DataFile](metas)
	placed := newPerManifest[filePosition](metas)
	err := t.manifests.live(ctx, metas, func(position int, e *manifest.Entry) error {
		file, err := slots.dataFile(e)
		if err == nil && keyed != nil {
			file.Keyed, err = keyed.describe(e)
		}
		if err != nil {
			return fmt.Errorf("%s/%s: %w", manifestDir, metas[position].Name, err)
		}
		file.Indexes = indexesOf(e, file).String()
		if t.config.tracksRows {
			file.Origin = &table.Origin{FirstRowID: e.FirstRowID, Version: e.MaxSequence}
		}
		files.add(position, file)
		placed.add(position, filePosition{e.MinSequence, e.Level})
		unreadable, unwritable := t.config.unreadableFile(e, file.Path), t.config.unwritableFile(e, file.Path)
		if unreadable != nil || unwritable != nil {
			mu.Lock()
			result.Unreadable = cmp.Or(result.Unreadable, unreadable)
			result.Unwritable = cmp.Or(result.Unwritable, unreadable, unwritable)
			mu.Unlock()
		}
		if observe != nil {
			return observe(position, e, file)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}

	positions := placed.joined()
	result.Files = files.joined()
	view := &View{Table: t, snapshot: result, id: s.ID, metas: metas}
	if view.levels, err = view.readLevels(ctx, result.Files, positions); err != nil {
		return nil, err
	}
	if t.config.buckets > 0 && keyed == nil {
		result.Files = bySequence(result.Files, positions)
	}
	if err := checkDistinct(s, result.Files); err != nil {
		return nil, err
	}
	if err := view.addFileSchemas(ctx, result); err != nil {
		return nil, err
	}
	if err := (deletionVectors{t}).addDeletions(ctx, s, result); err != nil {
		return nil, err
	}
	result.Unwritable = cmp.Or(result.Unwritable, t.config.unknownZone(result))
	if keyed != nil {
		asKeyed(result)
	}
	return view, nil
}

// asKeyed makes the refusals of a snapshot those of its merging, since its files never are its rows.
func asKeyed(s *table.Snapshot) {
	s.Unmergeable, s.Uncompactable = s.Unreadable, s.Unwritable
	s.Unreadable, s.Unwritable = errKeyed, errKeyed
}

// bySequence returns files as Paimon reads a bucket's: by sequence number, and then in the order of their manifests.
func bySequence(files []table.DataFile, positions []filePosition) []table.DataFile {
	order := make([]int, len(files))
	for i := range order {
		order[i] = i
	}
	slices.SortFunc(order, func(a, b int) int { return cmp.Or(cmp.Compare(positions[a].sequence, positions[b].sequence), a-b) })
	sorted := make([]table.DataFile, len(files))
	following := map[*table.Slot]int64{}
	for i, from := range slices.Backward(order) {
		file := files[from]
		sequence := positions[from].sequence
		next, hasNext := following[file.Slot]
		file.TiedWithNext = hasNext && next == sequence
		following[file.Slot] = sequence
		sorted[i] = file
	}
	return sorted
}

// checkDistinct refuses a file that is live twice, since one DELETE would remove both.
func checkDistinct(s *snapshot, files []table.DataFile) error {
	seen := make(map[string]struct{}, len(files))
	for i := range files {
		if _, twice := seen[files[i].Path]; twice {
			return fmt.Errorf("%s: damaged metadata: snapshot %d lists the file twice", files[i].Path, s.ID)
		}
		seen[files[i].Path] = struct{}{}
	}
	return nil
}

// manifestsAt returns a version's snapshot and manifests. No version is the newest.
func (t *Table) manifestsAt(ctx context.Context, version string) (*snapshot, []*manifest.Meta, error) {
	s, err := t.branch.snapshotAt(ctx, version)
	if err != nil {
		return nil, nil, err
	}
	metas, err := t.manifests.manifestsOf(ctx, s)
	return s, metas, err
}
