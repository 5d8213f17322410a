package metadata

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"strings"
	"time"

	"github.com/twmb/avro"

	"lakecomb/internal/table"
)

// fold merges the records of one key after another, as Hudi's payload for the metadata table does. Listings
// merge by name, statistics widen unless the later are tight, and in every other index the last record wins.
type fold struct {
	encoder
	// alike says of each schema that has been met whether its records are encoded as the table's newest would.
	alike map[*avro.Schema]bool

	// value is the key's record so far, or empty. For a listing, kind and sizes stand for it instead.
	value []byte
	kind  int
	sizes map[string]int64
}

func (f *fold) add(value []byte, codec *avro.Schema) error {
	if codec == nil {
		f.reset()
		return nil
	}
	r, err := decodeRecord(codec, value)
	if err != nil {
		return err
	}
	switch {
	case r.deleted():
		f.reset()
		return nil
	case r.Kind == kindFiles || r.Kind == kindPartitions:
		f.kind, f.sizes = r.Kind, applyListing(f.sizes, r.Files)
		return nil
	case r.Kind < kindPartitions || r.Kind > kindSecondaryIndex:
		return fmt.Errorf("%w: a record of the type %d", errors.ErrUnsupported, r.Kind)
	}
	if value, err = f.inNewestSchema(value, codec); err != nil {
		return err
	}
	if r.Stats != nil && !r.Stats.Tight && len(f.value) > 0 {
		f.value, err = f.widen(f.value, value)
		return err
	}
	f.value = append(f.value[:0], value...)
	return nil
}

func (f *fold) reset() { f.value, f.sizes = f.value[:0], nil }

// result returns the key's record, which lasts until the next call, or nothing if the key is deleted.
func (f *fold) result() ([]byte, error) {
	defer f.reset()
	if f.sizes != nil {
		return f.encode(f.kind, "filesystemMetadata", listingOf(f.sizes, false))
	}
	return f.value, nil
}

func (f *fold) inNewestSchema(value []byte, codec *avro.Schema) ([]byte, error) {
	alike, met := f.alike[codec]
	if !met {
		alike = bytes.Equal(codec.Canonical(), f.codec.Canonical())
		f.alike[codec] = alike
	}
	if alike {
		return value, nil
	}
	var fields any
	if _, err := codec.Decode(value, &fields, avro.TaggedUnions()); err != nil {
		return nil, err
	}
	return f.codec.Encode(fields)
}

// widen returns the later of two records of statistics, covering the earlier too.
func (f *fold) widen(earlier, later []byte) ([]byte, error) {
	var records [2]map[string]any
	var stats [2]map[string]any
	for i, value := range [][]byte{earlier, later} {
		if _, err := f.codec.Decode(value, &records[i], avro.TaggedUnions()); err != nil {
			return nil, err
		}
		_, branch := branchOf(records[i]["ColumnStatsMetadata"])
		if stats[i], _ = branch.(map[string]any); stats[i] == nil {
			return nil, errors.New("a key has records of different types")
		}
	}
	for _, name := range []string{"valueCount", "nullCount", "totalSize", "totalUncompressedSize"} {
		_, a := branchOf(stats[0][name])
		_, b := branchOf(stats[1][name])
		stats[1][name] = nil
		if a, known := a.(int64); known && b != nil {
			stats[1][name] = a + b.(int64)
		}
	}
	for name, sign := range map[string]int{"minValue": -1, "maxValue": 1} {
		bound, err := outerBound(stats[0], stats[1], name, sign)
		if err != nil {
			return nil, err
		}
		stats[1][name] = bound
	}
	return f.codec.Encode(records[1])
}

// branchOf takes apart the value of a union. It returns nothing for null.
func branchOf(union any) (name string, value any) {
	tagged, _ := union.(map[string]any)
	for name, value := range tagged {
		return name, value
	}
	return "", nil
}

// outerBound returns the lesser or the greater of two records' bounds, in the later one's type.
func outerBound(earlier, later map[string]any, field string, sign int) (any, error) {
	wrapper, b := unwrapped(later[field])
	earlierWrapper, a := unwrapped(earlier[field])
	switch {
	case a == nil:
		return later[field], nil
	case b == nil:
		return earlier[field], nil
	}
	a = promoted(a, b)
	_, earlierDetails := typeOf(earlier)
	ordinal, details := typeOf(later)
	_, earlierScale, _ := strings.Cut(earlierDetails, ",")
	_, scale, _ := strings.Cut(details, ",")
	order, comparable := compareBounds(a, b, ordinal == decimalOrdinal)
	if !comparable || scale != earlierScale {
		return nil, fmt.Errorf("%w: statistics of %s and of %s for one column", errors.ErrUnsupported, earlierWrapper, wrapper)
	}
	if order*sign > 0 {
		return map[string]any{wrapper: map[string]any{"value": a}}, nil
	}
	return later[field], nil
}

func unwrapped(bound any) (wrapper string, value any) {
	wrapper, branch := branchOf(bound)
	fields, _ := branch.(map[string]any)
	return wrapper, fields["value"]
}

// typeOf returns what a record in version 2 of the index states of its column's type.
func typeOf(stats map[string]any) (ordinal int32, details string) {
	_, branch := branchOf(stats["valueType"])
	fields, _ := branch.(map[string]any)
	ordinal, _ = fields["typeOrdinal"].(int32)
	_, info := branchOf(fields["additionalInfo"])
	details, _ = info.(string)
	return ordinal, details
}

// promoted returns a bound in the type of another, if a column may have been widened to that.
func promoted(bound, like any) any {
	var number float64
	switch v := bound.(type) {
	case int32:
		if _, isLong := like.(int64); isLong {
			return int64(v)
		}
		number = float64(v)
	case int64:
		number = float64(v)
	case float32:
		number = float64(v)
	default:
		return bound
	}
	switch like.(type) {
	case float32:
		return float32(number)
	case float64:
		return number
	}
	return bound
}

// compareBounds orders two bounds as Java does. It reports false if they are of different types.
func compareBounds(a, b any, decimal bool) (order int, comparable bool) {
	double := table.Type{Kind: table.Float64}
	floats := func(a, b float64) int {
		return double.CompareAsJava(table.Value{Int: double.FloatBits(a)}, table.Value{Int: double.FloatBits(b)})
	}
	switch a := a.(type) {
	case bool:
		return compareWith(a, b, func(a, b bool) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
	case int32:
		return compareWith(a, b, cmp.Compare)
	case int64:
		return compareWith(a, b, cmp.Compare)
	case time.Duration:
		return compareWith(a, b, cmp.Compare)
	case time.Time:
		return compareWith(a, b, time.Time.Compare)
	case float32:
		return compareWith(a, b, func(a, b float32) int { return floats(float64(a), float64(b)) })
	case float64:
		return compareWith(a, b, floats)
	case string:
		return compareWith(a, b, func(a, b string) int { return table.CompareUTF16([]byte(a), []byte(b)) })
	case *big.Rat:
		return compareWith(a, b, (*big.Rat).Cmp)
	case []byte:
		if decimal {
			return compareWith(a, b, func(a, b []byte) int { return avro.RatFromBytes(a, 0).Cmp(avro.RatFromBytes(b, 0)) })
		}
		return compareWith(a, b, bytes.Compare) // as the queries that use them do
	}
	return 0, false
}

func compareWith[T any](a T, b any, compare func(T, T) int) (order int, comparable bool) {
	other, comparable := b.(T)
	if !comparable {
		return 0, false
	}
	return compare(a, other), true
}
