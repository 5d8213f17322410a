package parquet

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/parquet-go/parquet-go/format"

	"lakecomb/internal/column"
	"lakecomb/internal/storage"
)

// Leaves returns the number of vectors in a batch of the reader's schema.
func (r *Reader) Leaves() int { return len(r.sources) }

// Read decodes one leaf of one row group.
func (r *Reader) Read(group, leaf int) (v *column.Vector, err error) {
	defer r.survive(&err)
	s, rows := &r.sources[leaf], int(r.RowsIn(group))
	if s.from == nil || rows == 0 {
		return column.Constant(s.leaf, s.constant, rows), nil
	}
	d := decoders.Get().(*chunkDecoder)
	defer decoders.Put(d)
	defer d.reset()

	meta := &r.footer.RowGroups[group].Columns[s.from.leaf].MetaData
	d.chunk = column.Resize(d.chunk, int(meta.TotalCompressedSize))
	if _, err := r.file.ReadAt(d.chunk, chunkStart(meta)); err != nil {
		return nil, err
	}
	if err := d.decode(s, meta, rows); err != nil {
		return nil, r.damaged("column %q, row group %d: %w", pathName(s.leaf), group, err)
	}
	v = &column.Vector{Leaf: s.leaf}
	if err := d.finish(s, v); err != nil {
		return nil, fmt.Errorf("%s: column %q: %w", r.name, pathName(s.leaf), err)
	}
	return v, nil
}

var errIllegalNull = errors.New("the file holds a null where the table allows none")

// finish hands the decoded chunk to v, in the levels and the type of the wanted leaf.
func (d *chunkDecoder) finish(s *source, v *column.Vector) error {
	def, rep := d.def, d.rep
	if s.from.def == 0 {
		def = make([]uint8, d.slots)
	}
	if s.absent && s.from.rep > 0 {
		kept := 0
		for slot := range rep {
			if rep[slot] <= s.maxRep {
				def[kept], rep[kept] = def[slot], rep[slot]
				kept++
			}
		}
		def, rep = def[:kept], rep[:kept]
	}
	if s.defs != nil {
		for slot, level := range def {
			def[slot] = s.defs[level]
		}
		if bytes.IndexByte(def, illegalNull) >= 0 {
			return errIllegalNull
		}
	}
	v.SetLevels(def, bytes.Clone(rep))
	v.Def = bytes.Clone(v.Def)

	present := len(d.words)
	v.Heap = d.heap
	if d.coded {
		v.Dict = append([]int64{}, d.dict...)
	}
	if s.converter != nil && !s.absent {
		if err := d.convert(s, v); err != nil {
			return err
		}
	}
	d.words = append(d.words, make([]int64, len(def)-present)...)
	v.SetValues(d.words, present)
	return nil
}

// convert replaces the physical values by those of the leaf's type.
func (d *chunkDecoder) convert(s *source, v *column.Vector) (err error) {
	convert, toBytes := s.converter(), v.Type.InBytes()
	v.Heap = column.Heap{}
	words := d.words
	if d.coded {
		words = v.Dict
	}
	for i, word := range words {
		value := d.physical(word)
		if value, err = convert(value); err != nil {
			return err
		}
		if words[i] = value.Int; toBytes {
			words[i] = v.Heap.Add(value.Bytes)
		}
	}
	if d.coded && !toBytes {
		for i, code := range d.words {
			d.words[i] = v.Dict[code]
		}
		v.Dict = nil
	}
	return nil
}

// Footprint estimates the memory that a row group's vectors take.
func (r *Reader) Footprint(group int) (size int64) {
	rows := r.RowsIn(group)
	for i := range r.sources {
		s := &r.sources[i]
		if s.from == nil {
			size += 2 * rows
			continue
		}
		meta := &r.footer.RowGroups[group].Columns[s.from.leaf].MetaData
		width := int64(8)
		switch physical := s.from.element.Type.V; {
		case s.absent, physical == format.Boolean:
			width = 1
		case s.leaf.Type.InBytes():
			size += min(max(meta.TotalUncompressedSize, 0), 1<<40)
			if s.converter != nil || physical != format.ByteArray {
				width += 20
			}
		case s.converter == nil && (physical == format.Int32 || physical == format.Float):
			width = 4
		}
		if s.leaf.MaxRep > 0 {
			size += 4*rows + meta.NumValues
		}
		if meta.Statistics.NullCount > 0 || meta.Statistics.MinValue == nil {
			size += meta.NumValues
		}
		size += width * meta.NumValues
	}
	return size
}

// Preloaded returns the reader with what it needs of some row groups, and of their page indexes, in memory.
func (r *Reader) Preloaded(first, end int, indexes bool) (*Reader, error) {
	var spans []storage.Span
	for group := first; group < end; group++ {
		for i := range r.sources {
			if from := r.sources[i].from; from != nil {
				meta := &r.footer.RowGroups[group].Columns[from.leaf].MetaData
				spans = append(spans, storage.Span{Offset: chunkStart(meta), Length: meta.TotalCompressedSize})
			}
		}
	}
	if n := r.RowGroups(); indexes && n > 0 && len(r.footer.RowGroups[n-1].Columns) > 0 { // writers put them after the last chunk
		last := &r.footer.RowGroups[n-1].Columns[len(r.footer.RowGroups[n-1].Columns)-1].MetaData
		from := chunkStart(last) + last.TotalCompressedSize
		spans = append(spans, storage.Span{Offset: from, Length: max(0, min(64<<20, r.Size()-int64(len(r.encoded))-from))})
	}
	file := *r.File
	var err error
	file.file, err = storage.Preload(r.file, spans)
	return &Reader{&file, r.sources, [2]int{first, end}}, err
}

// Has reports whether a row group is preloaded.
func (r *Reader) Has(group int) bool { return r.loaded[0] <= group && group < r.loaded[1] }
