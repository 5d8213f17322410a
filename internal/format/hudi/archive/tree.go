package archive

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strings"

	"lakecomb/internal/column"
	"lakecomb/internal/datafile/parquet"
	"lakecomb/internal/format/hudi/timeline"
	"lakecomb/internal/storage"
	"lakecomb/internal/table"
)

const (
	// filesInMerge of one level become one of the next, unless they are over maxMergedBytes together.
	filesInMerge   = 10
	maxMergedBytes = 1000 << 20
	// groupBytes bounds what is held in memory.
	groupBytes = 32 << 20
)

// treeColumns are those of a file of the tree, which has a row for each instant.
func treeColumns() table.Schema {
	text, bytes := table.Type{Kind: table.String}, table.Type{Kind: table.Binary}
	return table.Schema{
		{
			ID:   0,
			Name: "instantTime",
			Type: text,
		},
		{ID: 1, Name: "completionTime", Type: text},
		{ID: 2, Name: "action", Type: text},
		{ID: 3, Name: "metadata", Type: bytes},
		{ID: 4, Name: "plan", Type: bytes},
		{ID: 5, Name: "version", Type: table.Type{Kind: table.Int32}, Required: true},
	}
}

// rowSource hands the rows of a new file to write, a row group at a time.
type rowSource func(write func(*column.Batch) error) error

func (a Archive) addToTree(ctx context.Context, instants []*timeline.Instant) error {
	m, err := a.newestManifest(ctx)
	if err != nil {
		return err
	}
	name := treeName(instants[0].Time, instants[len(instants)-1].Time, 0)
	if m.has(name) { // an earlier attempt came this far
		return nil
	}
	file, err := a.writeFile(ctx, name, func(write func(*column.Batch) error) error { return a.rowsOf(ctx, instants, write) })
	if err != nil {
		return err
	}
	m.Files = append(m.Files, file)
	return a.publish(ctx, m)
}

func (a Archive) rowsOf(ctx context.Context, instants []*timeline.Instant, write func(*column.Batch) error) error {
	writers := column.NewCellWriters(treeColumns())
	size := 0
	for i, instant := range instants {
		row, err := a.rowOf(ctx, instant)
		if err != nil {
			return err
		}
		for c, value := range row {
			size += len(value.Bytes)
			if err := writers[c].Append(column.Cell{Value: value}); err != nil {
				return err
			}
		}
		if size < groupBytes && i < len(instants)-1 {
			continue
		}
		if err := write(column.FinishBatch(writers)); err != nil {
			return err
		}
		writers, size = column.NewCellWriters(treeColumns()), 0
	}
	return nil
}

func (a Archive) rowOf(ctx context.Context, instant *timeline.Instant) ([]table.Value, error) {
	var planIn []timeline.State // as in Hudi, the last of these that is not empty
	switch instant.ActionIn(timeline.Requested) {
	case timeline.Clean, timeline.Compaction, timeline.LogCompaction:
		planIn = []timeline.State{timeline.Requested}
	case timeline.ReplaceCommit, timeline.Clustering:
		planIn = []timeline.State{timeline.Requested, timeline.Inflight}
	}
	plan := table.Null()
	for _, state := range planIn {
		content, err := a.content(ctx, instant, state)
		if err != nil {
			return nil, err
		}
		if len(content) > 0 {
			plan = table.Value{Bytes: content}
		}
	}
	result, err := a.content(ctx, instant, timeline.Completed)
	return []table.Value{
		{Bytes: []byte(instant.Time)}, {Bytes: []byte(cmp.Or(instant.Completion, instant.Time))}, {Bytes: []byte(instant.Action)},
		{Bytes: result, Null: len(result) == 0}, plan, {Int: 1},
	}, err
}

func (a Archive) writeFile(ctx context.Context, name string, rows rowSource) (treeFile, error) {
	encoder, err := parquet.NewEncoder(treeColumns(), table.Encoding{Compression: "gzip", NoDictionary: true, NoFieldIDs: true})
	if err != nil {
		return treeFile{}, err
	}
	at := path.Join(a.Dir, name)
	if err := storage.RemoveWithChecksums(ctx, a.store(), []string{at}); err != nil { // no manifest lists it
		return treeFile{}, err
	}
	out, err := a.store().Create(ctx, at)
	if err != nil {
		return treeFile{}, err
	}
	defer out.Abort()
	w, err := encoder.NewWriter(out)
	if err != nil {
		return treeFile{}, err
	}
	err = rows(func(batch *column.Batch) (err error) {
		chunks := make([]*parquet.Chunk, len(batch.Vectors))
		for leaf, v := range batch.Vectors {
			if chunks[leaf], err = encoder.Encode(leaf, v, column.Sequence(batch.Rows)); err != nil {
				return err
			}
		}
		return w.WriteRowGroup(chunks)
	})
	if err != nil {
		return treeFile{}, err
	}
	written, err := w.Finish()
	if err != nil {
		return treeFile{}, err
	}
	return treeFile{name, written.Size}, out.Finish()
}

// readFile visits some columns of a file's rows.
func (a Archive) readFile(ctx context.Context, name string, columns table.Schema, visit func(*column.Batch) error) error {
	file, err := parquet.Open(ctx, a.store(), path.Join(a.Dir, path.Base(name)))
	if err != nil {
		return err
	}
	defer file.Close()
	reader, err := file.Bind(columns, columns, nil)
	if err != nil {
		return err
	}
	for group := range file.RowGroups() {
		ranges, err := reader.RowRanges(group, groupBytes, 0)
		if err != nil {
			return err
		}
		for _, rows := range ranges {
			batch := &column.Batch{Rows: int(rows.To - rows.From), Vectors: make([]*column.Vector, len(columns))}
			for leaf := range columns {
				if batch.Vectors[leaf], err = reader.ReadRowRange(rows, leaf); err != nil {
					return err
				}
			}
			if err := visit(batch); err != nil {
				return err
			}
		}
	}
	return nil
}

// Completions returns when some archived instants, which are in order, completed. It leaves out those that it does not find.
func (a Archive) Completions(ctx context.Context, instants []string) (map[string]string, error) {
	m, err := a.newestManifest(ctx)
	if err != nil {
		return nil, err
	}
	completions := map[string]string{}
	note := func(batch *column.Batch) error {
		for row := range batch.Rows {
			instant, completion := string(batch.Vectors[0].Value(row).Bytes), string(batch.Vectors[1].Value(row).Bytes)
			if _, wanted := slices.BinarySearch(instants, instant); wanted {
				completions[instant] = max(completions[instant], cmp.Or(completion, instant))
			}
		}
		return nil
	}
	for _, file := range m.Files {
		first, last, _ := file.span()
		if i, _ := slices.BinarySearch(instants, first); i == len(instants) || instants[i] > last {
			continue
		}
		if err := a.readFile(ctx, file.Name, treeColumns()[:2], note); err != nil {
			return nil, err
		}
	}
	return completions, nil
}

// tidyTree merges each level that is full into the next.
func (a Archive) tidyTree(ctx context.Context) error {
	m, err := a.newestManifest(ctx)
	if err != nil {
		return err
	}
	level := 0
	for inputs := m.toMerge(level); len(inputs) > 1; inputs = m.toMerge(level) {
		level++
		merged, err := a.merge(ctx, inputs, level)
		if err != nil {
			return err
		}
		m.Files = append(slices.DeleteFunc(m.Files, func(file treeFile) bool { return slices.Contains(inputs, file) }), merged)
		if err := a.publish(ctx, m); err != nil {
			return err
		}
	}
	return a.removeUnlisted(ctx, keptManifests+level)
}

// toMerge returns the oldest files of a level, if it is full.
func (m *manifest) toMerge(level int) (inputs []treeFile) {
	files := slices.DeleteFunc(slices.Clone(m.Files), func(file treeFile) bool {
		_, _, own := file.span()
		return own != level
	})
	if len(files) < filesInMerge {
		return nil
	}
	slices.SortFunc(files, func(a, b treeFile) int { return strings.Compare(a.Name, b.Name) })
	var size int64
	for _, file := range files[:filesInMerge] {
		inputs = append(inputs, file)
		if size += file.Size; size > maxMergedBytes {
			break
		}
	}
	return inputs
}

func (a Archive) merge(ctx context.Context, inputs []treeFile, level int) (treeFile, error) {
	first, last, _ := inputs[0].span()
	for _, file := range inputs {
		_, until, _ := file.span()
		last = max(last, until)
	}
	return a.writeFile(ctx, treeName(first, last, level), func(write func(*column.Batch) error) error {
		for _, file := range inputs {
			if err := a.readFile(ctx, file.Name, treeColumns(), write); err != nil {
				return err
			}
		}
		return nil
	})
}
