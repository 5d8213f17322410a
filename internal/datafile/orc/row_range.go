package orc

import (
	"slices"

	"lakecomb/internal/column"
	"lakecomb/internal/datafile/rowrange"
	"lakecomb/internal/storage"
	"lakecomb/internal/table"
)

// rowIndexes is the index of a partial row range: the strides of some columns, by their number.
type rowIndexes map[int][]stride

// covers reports whether every column on a path can be read from the start of a stride.
func (x rowIndexes) covers(path []*node) bool {
	return !slices.ContainsFunc(path, func(n *node) bool { return x[n.id] == nil })
}

// slotBytes estimates the memory of a leaf in some rows that have so many values, but for its strings.
func (s *source) slotBytes(rows, values int64) int64 {
	size := max(rows, values) * s.leaf.SlotBytes()
	if values < rows || s.leaf.MaxRep > 0 {
		size += rows
	}
	return size
}

// stringBytes estimates the memory of so many values of that total length.
func (s *source) stringBytes(values, bytes int64) int64 {
	switch t := s.leaf.Type; {
	case t.Kind == table.String || t.Kind == table.Binary:
		return 4*values + bytes
	case t.InBytes():
		return 20 * values
	}
	return 0
}

// guessedRatio is how much larger than in the file the strings of a stripe without statistics are taken to be.
const guessedRatio = 10

// footprintIn returns the memory of a leaf in a whole stripe.
func (r *Reader) footprintIn(group int, s *source) (int64, error) {
	rows := r.RowsIn(group)
	n := s.column()
	if n == nil {
		return 2 * rows, nil
	}
	values, bytes := sizesIn(r.stripes[group].statsOf(n))
	if r.stripes[group].stats == nil {
		values, bytes = rows, guessedRatio*r.BytesIn(group)/int64(r.columns)
	}
	strings := s.stringBytes(values, bytes)
	if bytes > 0 && s.convert == nil {
		footer, err := r.footerOf(group)
		if err != nil {
			return 0, err
		}
		if footer.coded(n) {
			strings = dictionaryBytes(footer, n, values, bytes)
		}
	}
	return s.slotBytes(rows, values) + strings, nil
}

// dictionaryBytes estimates the memory of a dictionary, from the mean length of the column's values.
func dictionaryBytes(footer *stripeFooter, n *node, values, bytes int64) int64 {
	entries := min(footer.encodings[n.id].count(encodingDictionarySize), values)
	stored := footer.streams[streamID{n.id, dictionaryStream}].Length
	return 12*entries + max(stored, entries*(bytes/max(1, values)))
}

// RowRanges cuts a stripe into row ranges of about limit bytes at most, with rowBytes more for each row,
// and of at least one row. It goes by the statistics of the strides, so it holds where long values lie close together.
func (r *Reader) RowRanges(group int, limit, rowBytes int64) ([]rowrange.Range, error) {
	overhead := column.VectorBytes * int64(len(r.sources))
	whole := rowrange.Range{Group: group, To: r.RowsIn(group), Footprint: overhead}
	footprints := make([]int64, len(r.sources))
	for i, s := range r.sources {
		var err error
		if footprints[i], err = r.footprintIn(group, s); err != nil {
			return nil, r.named(err)
		}
		whole.Footprint += footprints[i]
	}
	if whole.Fits(limit, rowBytes) {
		return []rowrange.Range{whole}, nil
	}
	indexes, err := r.readRowIndexes(group)
	if err != nil {
		return nil, r.named(err)
	}
	var weights rowrange.Weights
	for i, s := range r.sources {
		n := s.column()
		if n == nil || indexes[n.id] == nil {
			weights.Add(0, whole.To, footprints[i])
			continue
		}
		for k, stride := range indexes[n.id] {
			from := int64(k) * r.stride
			to := min(from+r.stride, whole.To)
			weights.Add(from, to, s.slotBytes(to-from, stride.values)+s.stringBytes(stride.values, stride.bytes))
		}
	}
	whole.Index = indexes
	return weights.Cut(whole, limit, rowBytes, overhead), nil
}

func (r *Reader) readRowIndexes(group int) (rowIndexes, error) {
	footer, err := r.footerOf(group)
	if err != nil {
		return nil, err
	}
	loaded, err := r.preloaded(r.spansOf(footer, rowIndexStream))
	if err != nil {
		return nil, err
	}
	indexes := rowIndexes{}
	for _, n := range r.columnsRead() {
		if indexes[n.id], err = loaded.readRowIndex(group, footer, n); err != nil {
			return nil, err
		}
	}
	return indexes, nil
}

// columnsRead returns those on the way to any leaf, each once.
func (r *Reader) columnsRead() []*node {
	columns := []*node{r.root}
	for _, s := range r.sources {
		columns = append(columns, s.path...)
	}
	slices.SortFunc(columns, func(a, b *node) int { return a.id - b.id })
	return slices.Compact(columns)
}

func (r *Reader) spansOf(footer *stripeFooter, kinds ...streamKind) (spans []storage.Span) {
	for _, n := range r.columnsRead() {
		for _, kind := range kinds {
			if span := footer.streams[streamID{n.id, kind}]; span.Length > 0 {
				spans = append(spans, span)
			}
		}
	}
	return spans
}

func (r *Reader) preloaded(spans []storage.Span) (*Reader, error) {
	file := *r.File
	var err error
	if file.file, err = storage.Preload(r.file, spans); err != nil {
		return nil, readFailure{err}
	}
	return &Reader{&file, r.sources}, nil
}

// Preloaded returns the reader with what it needs of a stripe in memory.
func (r *Reader) Preloaded(group int) (*Reader, error) {
	footer, err := r.footerOf(group)
	if err != nil {
		return nil, r.named(err)
	}
	loaded, err := r.preloaded(r.spansOf(footer, presentStream, dataStream, lengthStream, dictionaryStream, secondaryStream))
	return loaded, r.named(err)
}

// BulkOf returns the bulk of one leaf. Streams are read a few blocks at a time, so only a dictionary or a long value counts,
// and only in a stripe where the leaf has some size.
func (r *Reader) BulkOf(leaf int, from int64) (bulk rowrange.Bulk, _ error) {
	n := r.sources[leaf].column()
	for group := 0; n != nil && group < len(r.stripes); group++ {
		values, bytes := sizesIn(r.stripes[group].statsOf(n))
		if bytes < from {
			continue
		}
		footer, err := r.footerOf(group)
		if err != nil {
			return bulk, r.named(err)
		}
		strides, err := r.readRowIndex(group, footer, n)
		if err != nil {
			return bulk, r.named(err)
		}
		for _, s := range append(strides, stride{values: values, bytes: bytes}) {
			bulk.Value = max(bulk.Value, s.bytes/max(1, s.values))
		}
		bulk.Page = max(bulk.Page, bulk.Value)
		if footer.coded(n) {
			bulk.Page = max(bulk.Page, dictionaryBytes(footer, n, values, bytes))
		}
	}
	return bulk, nil
}
