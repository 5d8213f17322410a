package parquet

import (
	"bytes"
	"slices"

	"github.com/parquet-go/parquet-go/format"

	"lakecomb/internal/column"
	"lakecomb/internal/datafile/rowrange"
)

// Whole returns the row range of all the rows of a row group.
func (r *Reader) Whole(group int) rowrange.Range {
	w := rowrange.Range{Group: group, To: r.RowsIn(group)}
	for i := range r.sources {
		s := &r.sources[i]
		w.Footprint += column.VectorBytes
		if s.from == nil {
			w.Footprint += 2 * w.To
			continue
		}
		meta := r.chunkOf(group, s)
		width := s.slotBytes(meta)
		if s.hasStrings() {
			w.Footprint += min(max(meta.TotalUncompressedSize, 0), 1<<40)
			if sharesPrefixes(meta) { // the footer does not say how long the strings are
				width += int64(max(len(meta.Statistics.MinValue), len(meta.Statistics.MaxValue), len(meta.Statistics.Max), 64))
			}
		}
		w.Footprint += width * meta.NumValues
	}
	return w
}

func (s *source) hasStrings() bool { return !s.absent && s.leaf.Type.InBytes() }

// slotBytes returns the memory of a slot, but for what a page holds of its string.
func (s *source) slotBytes(meta *format.ColumnMetaData) int64 {
	size := s.leaf.SlotBytes()
	if s.hasStrings() && (s.converter != nil || s.from.element.Type.V != format.ByteArray) {
		size += 20
	}
	if meta.Statistics.NullCount > 0 || meta.Statistics.MinValue == nil {
		size++
	}
	return size
}

func sharesPrefixes(meta *format.ColumnMetaData) bool {
	return slices.Contains(meta.Encoding, format.DeltaByteArray)
}

// RowRanges cuts a row group into row ranges of about limit bytes at most, with rowBytes more for each row,
// and of at least one row. It goes by the sizes of the pages, so it holds where long values lie close together.
func (r *Reader) RowRanges(group int, limit, rowBytes int64) (ranges []rowrange.Range, err error) {
	defer r.survive(&err)
	whole := r.Whole(group)
	if whole.Fits(limit, rowBytes) {
		return []rowrange.Range{whole}, nil
	}
	var weights rowrange.Weights
	lists := pageLists{}
	for i := range r.sources {
		s := &r.sources[i]
		if s.from == nil {
			weights.Add(0, whole.To, 2*whole.To)
			continue
		}
		if lists[s.from.leaf], err = r.listPages(group, s); err != nil {
			return nil, err
		}
		for _, p := range lists[s.from.leaf].pages {
			weights.Add(p.firstRow, p.endRow, p.footprint)
		}
	}
	whole.Index = lists
	return weights.Cut(whole, limit, rowBytes, column.VectorBytes*int64(len(r.sources))), nil
}

// pageLists is the index of a partial row range, by the file's leaves.
type pageLists map[int]*pageList

// rowFilter picks rows from pages as they are decoded.
type rowFilter struct {
	from, to int64
	// begun counts the rows whose first slot lies in the pages so far.
	begun int64
}

// trimLevels drops those of a page's slots that lie outside the row range. It returns how many of the
// page's values come before the row range, and how many are in it.
func (d *chunkDecoder) trimLevels(slots int) (skip, keep int) {
	w := d.filter
	var first, end int
	if d.from.rep == 0 {
		first = int(min(max(w.from-w.begun, 0), int64(slots)))
		end = int(min(w.to-w.begun, int64(slots)))
		w.begun += int64(slots)
	} else {
		page := d.rep[len(d.rep)-slots:]
		for slot, level := range page {
			if level == 0 {
				w.begun++
			}
			if w.begun <= w.from {
				first = slot + 1
			}
			if w.begun <= w.to {
				end = slot + 1
			}
		}
		d.rep = append(d.rep[:len(d.rep)-slots], page[first:end]...)
	}
	if d.from.def == 0 {
		return first, end - first
	}
	page := d.def[len(d.def)-slots:]
	present := []byte{d.from.def}
	skip = bytes.Count(page[:first], present)
	keep = bytes.Count(page[first:end], present)
	d.def = append(d.def[:len(d.def)-slots], page[first:end]...)
	return skip, keep
}
