package paimon

import (
	"cmp"
	"context"
	"fmt"
	"path"
	"slices"

	"golang.org/x/sync/semaphore"

	"lakecomb/internal/column"
	"lakecomb/internal/datafile"
	"lakecomb/internal/format/paimon/fileindex"
	"lakecomb/internal/format/paimon/manifest"
	"lakecomb/internal/storage"
	"lakecomb/internal/table"
)

const indexSuffix = ".index"

// storedIndexes is where a data file's indexes are: in its entry, or in a file beside it. The zero value is none.
type storedIndexes struct {
	embedded []byte
	path     string
}

func indexesOf(e *manifest.Entry, file table.DataFile) storedIndexes {
	for _, name := range e.ExtraFiles() {
		if path.Ext(name) == indexSuffix && path.Base(name) == name {
			return storedIndexes{path: storage.Beside(file.Path, name)}
		}
	}
	return storedIndexes{embedded: e.EmbeddedIndex}
}

// String returns what [table.DataFile.Indexes] holds. No path begins as a container does, with a zero.
func (s storedIndexes) String() string { return cmp.Or(s.path, string(s.embedded)) }

func parseIndexes(text string) storedIndexes {
	if text[0] == 0 {
		return storedIndexes{embedded: []byte(text)}
	}
	return storedIndexes{path: text}
}

func (s storedIndexes) read(ctx context.Context, store storage.Store) ([]byte, error) {
	if s.path == "" {
		return s.embedded, nil
	}
	return storage.ReadFile(ctx, store, s.path)
}

func (s storedIndexes) addTo(file *manifest.NewFile) {
	file.EmbeddedIndex = s.embedded
	if s.path != "" {
		file.ExtraFiles = []string{path.Base(s.path)}
	}
}

// indexer builds the indexes of new files. It reads their columns back from storage, so it is the same for every way
// in which a file comes to be.
type indexer struct {
	*Table
	// files takes the indexes that lie beside their data files.
	files         storage.Store
	bitmapVersion int
}

// bytesPerIndexedRow is about the most that an index other than a bloom filter takes while it is built, but for its strings.
const bytesPerIndexedRow = 100

// buildIndexes returns those of a change's new data files, by their paths.
func (t *Table) buildIndexes(ctx context.Context, files storage.Store, change table.Change) (map[string]storedIndexes, error) {
	if len(t.config.indexes) == 0 {
		return nil, nil
	}
	x := &indexer{Table: t, files: files}
	var err error
	if x.bitmapVersion, err = t.bitmapVersionFor(ctx, change); err != nil {
		return nil, err
	}
	var added []table.NewFile
	for _, replacement := range change {
		added = append(added, replacement.Added...)
	}
	budget := max(t.options.Scratch.Memory/2, 1)
	memory := semaphore.NewWeighted(budget)
	built := make([]storedIndexes, len(added))
	err = t.pool.Overlap(ctx, len(added), func(ctx context.Context, i int) (err error) {
		need := min(budget, x.memoryFor(added[i]))
		if err := memory.Acquire(ctx, need); err != nil {
			return err
		}
		defer memory.Release(need)
		built[i], err = x.index(ctx, added[i])
		return err
	})
	byPath := map[string]storedIndexes{}
	for i, file := range added {
		byPath[file.Path] = built[i]
	}
	return byPath, err
}

// bitmapVersionFor returns 2 if the writers are seen to use it. Paimon 1.0 reads only version 1, and all later releases read both.
func (t *Table) bitmapVersionFor(ctx context.Context, change table.Change) (int, error) {
	i := slices.IndexFunc(t.config.indexes, func(x columnIndex) bool { return x.Kind == fileindex.Bitmap && x.Version == 0 })
	var newest table.DataFile
	for _, replacement := range change {
		for _, file := range replacement.Removed {
			if file.Indexes != "" && !file.Created.Before(newest.Created) {
				newest = file
			}
		}
	}
	if i < 0 || newest.Indexes == "" {
		return 1, nil
	}
	container, err := parseIndexes(newest.Indexes).read(ctx, t.store)
	if err != nil {
		return 1, nil //nolint:nilerr // the old index is about to go, so its faults do not matter
	}
	found, _ := fileindex.Find(container, t.config.indexes[i].Name)
	if slices.ContainsFunc(found, func(x fileindex.Index) bool { return x.BitmapVersion() == 2 }) {
		return 2, nil
	}
	return 1, nil
}

func (x *indexer) memoryFor(file table.NewFile) (need int64) {
	for _, index := range x.config.indexes {
		if index.Kind != fileindex.BloomFilter {
			need += bytesPerIndexedRow * file.Rows
		}
	}
	return need + 2*indexBatchBytes
}

// index builds a file's indexes, stores them, and probes what was stored.
func (x *indexer) index(ctx context.Context, file table.NewFile) (stored storedIndexes, err error) {
	builders := make([]fileindex.Builder, len(x.config.indexes))
	for i, index := range x.config.indexes {
		index.Version, index.Rows = cmp.Or(index.Version, x.bitmapVersion), file.Rows
		builders[i] = fileindex.NewBuilder(index.Spec)
	}
	probes, err := x.feed(ctx, file, builders)
	if err != nil {
		return stored, err
	}
	indexes := make([]fileindex.Index, len(builders))
	err = x.pool.Each(ctx, len(builders), func(i int) (err error) {
		indexes[i] = fileindex.Index{Name: x.config.indexes[i].Name, Kind: x.config.indexes[i].Kind}
		indexes[i].Data, err = builders[i].Finish()
		builders[i] = nil
		return err
	})
	if err != nil {
		return stored, err
	}
	container, err := fileindex.Join(slices.DeleteFunc(indexes, func(index fileindex.Index) bool { return index.Data == nil }))
	if err != nil {
		return stored, fmt.Errorf("%s: %w", file.Path, err)
	}
	if int64(len(container)) <= x.config.embedUpTo {
		stored.embedded = container
	} else {
		stored.path = file.Path + indexSuffix
		if err := storage.WriteFile(ctx, x.files, stored.path, container); err != nil {
			return stored, err
		}
	}
	if err := x.verify(ctx, stored, probes); err != nil {
		return stored, fmt.Errorf("verification failed, so nothing was committed: %s: %w", file.Path, err)
	}
	return stored, nil
}

const indexBatchBytes = 8 << 20

// feed gives each builder its values, and returns the probes for each.
func (x *indexer) feed(ctx context.Context, file table.NewFile, builders []fileindex.Builder) ([][]probe, error) {
	var columns []int
	for _, index := range x.config.indexes {
		columns = append(columns, index.column)
	}
	slices.Sort(columns)
	columns = slices.Compact(columns)
	binding := datafile.Binding{
		Written: x.schema.columns,
		Wanted:  x.schema.columns.Select(columns),
		Times:   x.config.Encoding.Times,
	}
	input := datafile.Input{Path: file.Path, Size: file.Size, Rows: file.Rows, Binding: binding}
	reader, err := datafile.NewReader(ctx, x.store, x.pool, input, datafile.BatchSize{Bytes: indexBatchBytes})
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	probes := make([][]probe, len(builders))
	for position := int64(0); ; {
		batch, err := reader.Next(ctx)
		if err != nil || batch == nil {
			return probes, err
		}
		err = x.pool.Each(ctx, len(builders), func(i int) error {
			index := x.config.indexes[i]
			vectors := batch.Leaves(slices.Index(columns, index.column))
			index.add(vectors, builders[i])
			probes[i] = index.appendProbes(probes[i], vectors, position, file.Rows)
			return nil
		})
		if err != nil {
			return nil, err
		}
		position += int64(batch.Rows)
	}
}

// add gives a builder the rows of a batch. It spells out each word of a dictionary only once.
func (x columnIndex) add(vectors []*column.Vector, builder fileindex.Builder) {
	v := vectors[0]
	if adder, inBulk := builder.(fileindex.IntAdder); inBulk && x.mapKey == nil && v.Def == nil && x.Type.Integer() {
		adder.AddInts(v.Words.All())
		return
	}
	repeater, repeats := builder.(fileindex.Repeater)
	if !repeats || x.mapKey != nil || v.Dict == nil {
		x.eachValue(vectors, builder.Add)
		return
	}
	// after has the row that follows each word's last one, or zero.
	after := make([]int, len(v.Dict))
	for row, word := range v.Words.All() {
		switch {
		case v.IsNull(row):
			builder.Add(table.Null())
			continue
		case after[word] > 0:
			repeater.Repeat(row + 1 - after[word])
		default:
			builder.Add(v.Value(row))
		}
		after[word] = row + 1
	}
}

// eachValue visits the index's value in each row of its column.
func (x columnIndex) eachValue(vectors []*column.Vector, visit func(table.Value)) {
	v := vectors[0]
	for row := range v.Rows() {
		if x.mapKey == nil {
			visit(v.Value(row))
			continue
		}
		value := table.Null()
		for slot := int(v.Starts[row]); slot < int(v.Starts[row+1]); slot++ {
			if !v.IsNull(slot) && string(v.Value(slot).Bytes) == *x.mapKey {
				value = vectors[1].Value(slot)
				break
			}
		}
		visit(value)
	}
}
