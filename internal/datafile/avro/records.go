package avro

import (
	"errors"
	"fmt"

	"github.com/twmb/avro"

	"lakecomb/internal/column"
	"lakecomb/internal/table"
)

// RecordDecoder decodes records that lie outside any container. It is safe for concurrent use.
type RecordDecoder struct {
	wanted table.Schema
	fields []decoder
	// targets has each field's place among the wanted columns, or -1.
	targets []int
}

// NewRecordDecoder takes a record's schema, and the same as columns, which are matched with those wanted by field ID.
func NewRecordDecoder(record *avro.SchemaNode, written, wanted table.Schema) (*RecordDecoder, error) {
	d := &RecordDecoder{wanted: wanted}
	record = record.ExpandReferences()
	for i := range record.Fields {
		var from, to *table.Type
		target := wanted.IndexOfID(written[i].ID)
		if target >= 0 {
			from, to = &written[i].Type, &wanted[target].Type
		}
		field, err := compiler{derived: true}.compile(&record.Fields[i].Type, from, to, 1)
		if err != nil {
			return nil, fmt.Errorf("column %q: %w", written[i].Name, err)
		}
		d.fields = append(d.fields, field)
		d.targets = append(d.targets, target)
	}
	return d, nil
}

// Decode returns the vectors of each wanted column, or none for one that the records lack.
func (d *RecordDecoder) Decode(records [][]byte) ([][]*column.Vector, error) {
	writers := make([]*column.CellWriter, len(d.fields))
	for i, target := range d.targets {
		if target >= 0 {
			writers[i] = column.NewCellWriter(d.wanted[target], target)
			writers[i].Expect(len(records))
		}
	}
	c := new(cursor)
	for _, c.data = range records {
		for i, decode := range d.fields {
			cell := decode(c)
			if writers[i] == nil || c.err != nil {
				continue
			}
			if err := writers[i].Append(cell); err != nil {
				return nil, err
			}
		}
		if len(c.data) > 0 {
			c.fail(errors.New("a record has more bytes than its schema accounts for"))
		}
		if c.err != nil {
			return nil, c.err
		}
	}
	columns := make([][]*column.Vector, len(d.wanted))
	for i, w := range writers {
		if w != nil {
			columns[d.targets[i]] = w.Finish()
		}
	}
	return columns, nil
}
