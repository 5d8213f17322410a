package deltalog

import (
	"cmp"
	"fmt"
	"io"
	"slices"
	"strconv"

	"lakecomb/internal/column"
	"lakecomb/internal/datafile"
	"lakecomb/internal/datafile/avro"
	"lakecomb/internal/datafile/parquet"
	"lakecomb/internal/format/hudi/logfile"
	"lakecomb/internal/table"
)

// readSize is how much of a block is fetched at a time.
const readSize = 4 << 20

type schemaKey struct {
	text, instant string
	partial       bool
}

// blockSchema is how the records of a data block become vectors.
type blockSchema struct {
	// written is the block's own columns, and wanted those of the table that come from it.
	written, wanted table.Schema
	decoder         *avro.RecordDecoder
	// partial is set if the records leave the other columns as they were. Otherwise those are null.
	partial bool
}

func (r *reader) schemaOf(b *block) (*blockSchema, error) {
	partial, _ := strconv.ParseBool(cmp.Or(b.Header[logfile.Partial], "false")) // Java takes any other word for false
	key := schemaKey{b.Header[logfile.Schema], b.Header[logfile.Instant], partial}
	if known := r.schemas[key]; known != nil {
		return known, nil
	}
	node, written, err := r.Describe(key.text, key.instant, partial)
	if err != nil {
		return nil, err
	}
	s := &blockSchema{written: written, partial: partial}
	for position, field := range r.Columns {
		switch {
		case r.fileName >= 0 && r.leaves[r.fileName].Column == position:
		case written.IndexOfID(field.ID) >= 0:
			s.wanted = append(s.wanted, field)
		case field.Required && !partial:
			return nil, table.Unsupportedf("it lacks the column %q, which allows no null", field.Name)
		}
	}
	for _, leaf := range slices.Concat(r.orderBy, []int{r.key}) {
		if field := r.leaves[leaf].Path[0]; s.wanted.IndexOfID(field.ID) < 0 {
			return nil, table.Unsupportedf("it lacks the column %q, which the merge goes by", field.Name)
		}
	}
	if s.decoder, err = avro.NewRecordDecoder(node, written, s.wanted); err != nil {
		return nil, err
	}
	r.schemas[key] = s
	return s, nil
}

func (r *reader) cutAvro(b *block, opened logfile.Block, limit int64, emit emitter) error {
	content := opened.Read(min(limit, readSize))
	for content.Left > 0 {
		var records [][]byte
		stored := make([]byte, 0, min(limit, b.size))
		for content.Left > 0 && r.footprint(b, int64(len(stored)), int64(len(records))) < limit {
			start := len(stored)
			stored = content.Record(stored)
			records = append(records, stored[start:])
		}
		if content.Err != nil {
			break
		}
		err := emit(len(records), func() (*datafile.Records, error) {
			columns, err := b.schema.decoder.Decode(records)
			if err != nil {
				return nil, err
			}
			vectors := slices.Concat(columns...)
			if err := r.checkCalendar(vectors); err != nil {
				return nil, err
			}
			return r.rowsOf(b.schema, vectors, len(records), r.footprint(b, int64(len(stored)), int64(len(records)))), nil
		})
		if err != nil {
			return err
		}
	}
	return content.Err
}

// checkCalendar refuses early dates in Avro, which does not say in which calendar they are.
func (r *reader) checkCalendar(vectors []*column.Vector) error {
	for _, v := range vectors {
		limit, matters := parquet.CalendarsAgreeFrom(v.Type)
		if !matters || r.Gregorian {
			continue
		}
		if least := v.Stats().Min; !least.Null && v.Type.Instant(least).Before(limit) {
			return earlyDates(v.Path[0].Name)
		}
	}
	return nil
}

func earlyDates(column string) error {
	return table.Redirectf("the column %q has dates before 1582 or timestamps before 1900, which a rewrite could shift; "+
		"if the table's writers and readers use spark.sql.parquet.datetimeRebaseModeInRead=CORRECTED, say so with that option", column)
}

// section is a block's content as a file of its own.
type section struct{ *io.SectionReader }

func (section) Close() error { return nil }

func (r *reader) openParquet(b *block, opened logfile.Block) (*parquet.Reader, error) {
	file, err := parquet.Read(
		fmt.Sprint("the content at byte ", b.offset),
		section{opened.Content},
		r.Timeline.Store.Traits().Remote,
	)
	if err != nil {
		return nil, err
	}
	return file.Bind(b.schema.written, b.schema.wanted, nil)
}

func (r *reader) measureParquet(b *block, opened logfile.Block) (records, footprint int64, err error) {
	file, err := r.openParquet(b, opened)
	if err != nil {
		return 0, 0, err
	}
	doubtful := []table.Calendar{table.JulianCalendar, table.UnstatedCalendar}
	if r.Gregorian {
		doubtful = doubtful[:1]
	}
	for _, calendar := range doubtful {
		column, err := file.OldDates(calendar)
		if err != nil {
			return 0, 0, err
		}
		if column != "" {
			return 0, 0, earlyDates(column)
		}
	}
	for group := range file.RowGroups() {
		footprint += file.Whole(group).Footprint
	}
	return file.Rows(), footprint, nil
}

// cutParquet decodes as it goes, since the log may be closed before a piece is asked for its records.
func (r *reader) cutParquet(b *block, opened logfile.Block, limit int64, emit emitter) error {
	file, err := r.openParquet(b, opened)
	if err != nil {
		return err
	}
	for group := range file.RowGroups() {
		if file.RowsIn(group) == 0 {
			continue
		}
		ranges, err := file.RowRanges(group, limit, 0)
		if err != nil {
			return err
		}
		for _, rows := range ranges {
			vectors := make([]*column.Vector, file.Leaves())
			for leaf := range vectors {
				if vectors[leaf], err = file.ReadRowRange(rows, leaf); err != nil {
					return err
				}
			}
			count := int(rows.To - rows.From)
			err := emit(
				count,
				func() (*datafile.Records, error) { return r.rowsOf(b.schema, vectors, count, rows.Footprint), nil },
			)
			if err != nil {
				return err
			}
		}
	}
	return nil
}

// rowsOf puts the vectors of a block's wanted columns in their places, and gives each record its effect.
func (r *reader) rowsOf(s *blockSchema, vectors []*column.Vector, rows int, footprint int64) *datafile.Records {
	records := &datafile.Records{Rows: rows, Vectors: make([]*column.Vector, len(r.leaves)), Footprint: footprint}
	for i, leaf := range r.leaves {
		switch {
		case len(vectors) > 0 && vectors[0].Path[0].ID == leaf.Path[0].ID:
			records.Vectors[i] = vectors[0]
			records.Vectors[i].Leaf = leaf
			vectors = vectors[1:]
		case !s.partial || i == r.fileName:
			records.Vectors[i] = column.Constant(leaf, table.Null(), rows)
		}
	}
	kept, deleted := r.Rules.effectOfRow(false), r.Rules.effectOfRow(true)
	if s.partial {
		kept |= table.SomeColumns
	}
	records.Effects = slices.Repeat([]table.Effect{kept}, rows)
	mark := func(leaf int, deletes func(table.Value) bool) {
		for row := 0; leaf >= 0 && records.Vectors[leaf] != nil && row < rows; row++ {
			if value := records.Vectors[leaf].Value(row); !value.Null && deletes(value) {
				records.Effects[row] = deleted
			}
		}
	}
	mark(r.deleted, func(v table.Value) bool { return v.Int != 0 })
	mark(r.operation, func(v table.Value) bool {
		return string(v.Bytes) == "D" || string(v.Bytes) == "-U" && !r.Rules.legacy()
	})
	mark(r.marker, func(v table.Value) bool { return r.leaves[r.marker].Type.Format(v) == r.Rules.deleteMarker })
	return records
}
