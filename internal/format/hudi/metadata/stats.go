package metadata

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/big"
	"time"

	"github.com/twmb/avro"

	"lakecomb/internal/format/hudi/model"
	"lakecomb/internal/table"
)

// Stats describes one column of a file, or of a partition.
type Stats struct {
	table.Stats
	Values int64
	Size   table.ColumnSize
}

// Add includes more rows. Bounds that are unknown in either are unknown in the sum.
func (s *Stats) Add(t table.Type, more Stats) {
	known := s.Known() && more.Known()
	s.Stats.Add(t, more.Stats)
	s.Values, s.Size.Stored, s.Size.Plain = s.Values+more.Values, s.Size.Stored+more.Size.Stored, s.Size.Plain+more.Size.Plain
	if !known {
		s.Stats = table.UnknownStats()
	}
}

// Known reports whether the bounds cover every value.
func (s *Stats) Known() bool {
	return s.Nulls >= 0 && (!s.Min.Null && !s.Max.Null || s.Nulls == s.Values)
}

type statsRecord struct {
	File    string         `avro:"fileName"`
	Min     map[string]any `avro:"minValue"`
	Max     map[string]any `avro:"maxValue"`
	Values  *int64         `avro:"valueCount"`
	Nulls   *int64         `avro:"nullCount"`
	Stored  int64          `avro:"totalSize"`
	Plain   int64          `avro:"totalUncompressedSize"`
	Deleted bool           `avro:"isDeleted"`
	Tight   bool           `avro:"isTightBound"`
	Type    *struct {
		Details string `avro:"additionalInfo"`
	} `avro:"valueType"`
}

// FileStats is the statistics of files, by column and file.
type FileStats map[string]*Stats

// Of returns those of one column of one file.
func (f FileStats) Of(column, partition, file string) (Stats, bool) {
	if stats := f[shortHash(column)+fileKey(partition, file)]; stats != nil {
		return *stats, true
	}
	return Stats{Stats: table.UnknownStats()}, false
}

// FileStats reads the statistics of some columns of the files in some partitions.
func (t *Table) FileStats(ctx context.Context, columns []Column, partitions []string) (FileStats, error) {
	types := map[string]table.Type{}
	places := map[string]bool{}
	found := FileStats{}
	for _, column := range columns {
		types[shortHash(column.Name)] = column.Type
	}
	for _, partition := range partitions {
		places[shortHash(partitionKey(partition))] = true
	}
	wanted := func(key []byte) bool {
		if len(key) < 2*shortLength {
			return false
		}
		_, known := types[string(key[:shortLength])]
		return known && places[string(key[shortLength:2*shortLength])]
	}
	return found, t.scan(ctx, ColumnStats, wanted, func(key string, r *record) {
		if r == nil || r.Stats == nil || r.Stats.Deleted {
			delete(found, key)
			return
		}
		t := types[key[:shortLength]]
		stats := r.Stats.as(t)
		if found[key] == nil || r.Stats.Tight {
			found[key] = &stats
		} else {
			found[key].Add(t, stats)
		}
	})
}

func (r *statsRecord) as(t table.Type) Stats {
	stats := Stats{Stats: table.UnknownStats(), Size: table.ColumnSize{Stored: r.Stored, Plain: r.Plain}}
	if r.Values == nil || r.Nulls == nil {
		return stats
	}
	stats.Values, stats.Nulls = *r.Values, *r.Nulls
	low, hasLow := r.unwrap(t, r.Min["value"])
	high, hasHigh := r.unwrap(t, r.Max["value"])
	if hasLow && hasHigh && t.Compare(low, high) <= 0 {
		stats.Min = low
		stats.Max = high
	}
	return stats
}

// unwrap reads a bound. It reports false if that is absent, or from before a change of type that
// leaves its meaning open.
func (r *statsRecord) unwrap(t table.Type, bound any) (table.Value, bool) {
	whole := t.Integer() || t.Kind == table.Date || t.Kind == table.Time || t.Kind == table.Timestamp
	switch v := bound.(type) {
	case bool:
		if v {
			return table.Value{Int: 1}, t.Kind == table.Boolean
		}
		return table.Value{}, t.Kind == table.Boolean
	case int32:
		return table.Value{Int: int64(v)}, whole && t.Kind != table.Timestamp
	case int64:
		return table.Value{Int: v}, whole
	case time.Time:
		return table.Value{Int: v.UnixMicro()}, t.Kind == table.Timestamp && t.Precision == 6
	case float32:
		return table.Value{Int: t.FloatBits(float64(v))}, t.Kind == table.Float32
	case float64:
		return table.Value{Int: t.FloatBits(v)}, t.Kind == table.Float64
	case string:
		return table.Value{Bytes: []byte(v)}, t.Kind == table.String
	case *big.Rat:
		return decimal(t, v)
	case []byte:
		var precision, scale int
		if t.Kind != table.Decimal || r.Type == nil {
			return table.Value{Bytes: v}, t.Kind == table.Binary
		}
		if _, err := fmt.Sscanf(r.Type.Details, "%d,%d", &precision, &scale); err == nil && scale >= 0 && scale <= 38 {
			return decimal(t, avro.RatFromBytes(v, scale))
		}
	}
	return table.Value{}, false
}

func tenTo(exponent int) *big.Int {
	return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(exponent)), nil)
}

func decimal(t table.Type, number *big.Rat) (table.Value, bool) {
	units := new(big.Rat).Mul(number, new(big.Rat).SetInt(tenTo(t.Scale)))
	if t.Kind != table.Decimal || !units.IsInt() {
		return table.Value{}, false
	}
	return t.FromUnits(units.Num())
}

// Column is a column whose statistics are kept.
type Column struct {
	Name string
	Type table.Type
	// Fixed marks a binary of one length.
	Fixed bool
}

// ErrUnfit is about version 1 of the statistics, in which a decimal has at most 15 digits on either
// side of its point.
var ErrUnfit = errors.New("the index cannot hold the column's bounds")

// longestBound is the most characters of a string's bound. It is that of the Parquet footers that
// Lakecomb writes, with which Hudi's validator compares.
const longestBound = 1024

// fields returns the record of a column's statistics. With typed, it names the type of its bounds,
// as version 2 of the index does.
func (c Column) fields(file string, stats Stats, typed bool) (map[string]any, error) {
	if short := stats.Truncated(c.Type, longestBound); !short.Max.Null {
		stats.Stats = short
	}
	stats.Stats = withoutNaN(c.Type, stats.Stats)
	fields := map[string]any{
		"fileName": file, "columnName": c.Name, "valueCount": stats.Values, "nullCount": stats.Nulls,
		"totalSize": stats.Size.Stored, "totalUncompressedSize": stats.Size.Plain, "isDeleted": false,
	}
	if typed {
		valueType := map[string]any{"typeOrdinal": c.ordinal()}
		fields["valueType"] = valueType
		if c.Type.Kind == table.Decimal {
			valueType["additionalInfo"] = fmt.Sprintf("%d,%d", c.Type.Precision, c.Type.Scale)
		}
	}
	for name, bound := range map[string]table.Value{"minValue": stats.Min, "maxValue": stats.Max} {
		if bound.Null {
			continue
		}
		wrapper, value := c.wrap(bound, typed)
		if wrapper == "" {
			return nil, ErrUnfit
		}
		fields[name] = map[string]any{model.Namespace + "." + wrapper + "Wrapper": map[string]any{"value": value}}
	}
	return fields, nil
}

// withoutNaN returns bounds that reach infinity in place of NaN, which is the greatest number to Spark. Hudi's
// readers skip a file whose bound is NaN or absent, whatever else it holds.
func withoutNaN(t table.Type, stats table.Stats) table.Stats {
	if !t.Float() || stats.Max.Null || !math.IsNaN(t.FloatOf(stats.Max.Int)) {
		return stats
	}
	stats.Max.Int = t.FloatBits(math.Inf(1))
	if t.Compare(stats.Min, stats.Max) >= 0 { // equal bounds would say that every value is infinity
		stats.Min.Int = t.FloatBits(math.MaxFloat32)
	}
	return stats
}

func (c Column) wrap(v table.Value, typed bool) (wrapper string, value any) {
	t := c.Type
	switch {
	case t.Kind == table.Boolean:
		return "Boolean", v.Int != 0
	case t.Kind == table.Int64 || t.Kind == table.Timestamp || t.Kind == table.Time && t.Scale > 0:
		return "Long", v.Int
	case t.Kind == table.Float32:
		return "Float", float32(t.FloatOf(v.Int))
	case t.Kind == table.Float64:
		return "Double", t.FloatOf(v.Int)
	case t.Kind == table.String:
		return "String", string(v.Bytes)
	case t.Kind == table.Binary:
		return "Bytes", append([]byte{}, v.Bytes...)
	case t.Kind == table.Decimal && typed:
		return "Bytes", t.AppendTwosComplement(nil, v, 0)
	case t.Kind == table.Decimal:
		number := new(big.Rat).SetFrac(t.Units(v), tenTo(t.Scale))
		if _, fits := decimal(table.Type{Kind: table.Decimal, Precision: 30, Scale: 15}, number); !fits {
			return "", nil
		}
		return "Decimal", number
	case t.Kind == table.Date && !typed:
		return "Date", int32(v.Int)
	}
	return "Int", int32(v.Int)
}

// ordinal returns the number of the column's type in Hudi's list of them.
func (c Column) ordinal() int {
	t := c.Type
	switch {
	case c.Fixed && t.Kind == table.Binary:
		return 9
	case t.Kind == table.Time && t.Scale > 0:
		return 14
	case t.Kind != table.Timestamp:
		return map[table.Kind]int{
			table.Boolean: 2, table.Int32: 3, table.Int64: 4, table.Float32: 5, table.Float64: 6,
			table.String: 7, table.Binary: 8, table.Decimal: decimalOrdinal, table.Date: 12, table.Time: 13,
		}[t.Kind]
	case t.Zoned:
		return 14 + t.Precision/3
	default:
		return 17 + t.Precision/3
	}
}

// decimalOrdinal is that of decimals among the types of version 2 of the index.
const decimalOrdinal = 10

// Names returns those of some columns.
func Names(columns []Column) (names []string) {
	for _, column := range columns {
		names = append(names, column.Name)
	}
	return names
}
