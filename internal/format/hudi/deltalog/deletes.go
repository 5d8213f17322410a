package deltalog

import (
	"math/big"
	"slices"
	"strconv"

	"github.com/twmb/avro"

	"lakecomb/internal/column"
	"lakecomb/internal/datafile"
	"lakecomb/internal/format/hudi/logfile"
	"lakecomb/internal/table"
)

func (r *reader) cutDeletes(b *block, opened logfile.Block, limit int64, emit emitter) error {
	const overhead = 128 // of a record while it is being decoded
	content := opened.Read(min(limit, readSize))
	for content.Left > 0 {
		var deletes []logfile.Deleted
		var bytes int64
		for content.Left > 0 && bytes+overhead*int64(len(deletes)) < limit {
			deletes = append(deletes, content.Deleted())
			bytes += int64(len(deletes[len(deletes)-1].Key))
		}
		if content.Err != nil {
			break
		}
		err := emit(len(deletes), func() (*datafile.Records, error) {
			return r.deletesOf(deletes, r.footprint(b, bytes, int64(len(deletes))))
		})
		if err != nil {
			return err
		}
	}
	return content.Err
}

func (r *reader) deletesOf(deletes []logfile.Deleted, footprint int64) (*datafile.Records, error) {
	records := &datafile.Records{Rows: len(deletes), Vectors: make([]*column.Vector, len(r.leaves)), Footprint: footprint}
	keys := make([]table.Value, len(deletes))
	orderBy := make([][]table.Value, len(r.orderBy))
	for row, deleted := range deletes {
		var err error
		if keys[row], err = r.keyOf(deleted.Key); err != nil {
			return nil, err
		}
		values, ordered, err := r.orderingOf(deleted)
		if err != nil {
			return nil, err
		}
		for i, value := range values {
			orderBy[i] = append(orderBy[i], value)
		}
		records.Effects = append(records.Effects, r.Rules.effectOfDelete(ordered))
	}
	for i, leaf := range r.orderBy {
		records.Vectors[leaf] = column.FromValues(r.leaves[leaf], orderBy[i])
	}
	records.Vectors[r.key] = column.FromValues(r.leaves[r.key], keys)
	return records, nil
}

func (r *reader) keyOf(key []byte) (table.Value, error) {
	if r.leaves[r.key].Type.Kind == table.String {
		return table.Value{Bytes: key}, nil
	}
	number, err := strconv.ParseInt(string(key), 10, 64)
	if err != nil {
		return table.Value{}, table.Unsupportedf("it deletes the key %q, which is no value of the column %q", key, r.Key)
	}
	return table.Value{Int: number}, nil
}

// orderingOf returns a delete's ordering values as the table's types. If they do not count, they are zeros.
func (r *reader) orderingOf(deleted logfile.Deleted) (values []table.Value, ordered bool, err error) {
	values = make([]table.Value, len(r.orderBy))
	if len(deleted.OrderBy) == 0 || len(values) == 0 {
		return values, false, nil
	}
	fits := len(deleted.OrderBy) == len(values)
	for i := 0; fits && i < len(values); i++ {
		values[i], fits = unwrap(r.leaves[r.orderBy[i]].Type, deleted.OrderBy[i])
	}
	if r.Rules.legacy() {
		// It compares only values of one Java class, and reads a row's strings, dates and decimals as others.
		wrapper := deleted.OrderBy[0].Wrapper
		if !fits || wrapper > logfile.Double {
			return make([]table.Value, len(values)), false, nil
		}
	}
	if !fits {
		return nil, false, table.Unsupportedf("the ordering value that deletes the key %q is null, or not of the type of %q",
			deleted.Key, r.Rules.orderBy[0])
	}
	return values, true, nil
}

// unwrap reports false for a value of a class that Hudi does not use for the type.
func unwrap(t table.Type, w logfile.Wrapped) (table.Value, bool) {
	var wrappers []logfile.Wrapper
	switch t.Kind {
	case table.Boolean:
		wrappers = []logfile.Wrapper{logfile.Boolean}
	case table.Int32:
		wrappers = []logfile.Wrapper{logfile.Int}
	case table.Int64:
		wrappers = []logfile.Wrapper{logfile.Long}
	case table.Float32:
		wrappers = []logfile.Wrapper{logfile.Float}
	case table.Float64:
		wrappers = []logfile.Wrapper{logfile.Double}
	case table.String:
		wrappers = []logfile.Wrapper{logfile.String}
	case table.Date:
		wrappers = []logfile.Wrapper{logfile.Int, logfile.Date, logfile.LocalDate}
	case table.Time, table.Timestamp:
		wrappers = []logfile.Wrapper{logfile.Int, logfile.Long}
		if t.Precision == 6 {
			wrappers = []logfile.Wrapper{logfile.Long, logfile.TimeMicros, logfile.TimestampMicros}
		}
	case table.Decimal:
		units := avro.RatFromBytes(w.Bytes, logfile.DecimalScale)
		units.Mul(units, new(big.Rat).SetInt(t.UnitsInOne()))
		value, fits := t.FromUnits(units.Num())
		return value, fits && units.IsInt() && w.Wrapper == logfile.Decimal
	}
	return table.Value{Int: w.Int, Bytes: w.Bytes}, slices.Contains(wrappers, w.Wrapper)
}
