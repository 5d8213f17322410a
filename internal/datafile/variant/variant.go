// Package variant puts a shredded variant back together. Shredding moves the parts of a value that have an expected type
// into a column typed_value, at any depth, and leaves the rest in its binary form in a column value. The package follows
// Parquet's specifications of both, and must not know how columns are stored.
package variant

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"math/big"
	"math/bits"
	"slices"

	"lakecomb/internal/column"
	"lakecomb/internal/table"
)

// The names of a shredded variant's fields.
const (
	metadataField = "metadata"
	valueField    = "value"
	TypedField    = "typed_value"
)

// The low two bits of a value's first byte are its basic type.
const (
	primitive = iota
	shortString
	object
	array
)

// The primitive types. Those of one family follow one another by their width.
const (
	nullType      = 0
	trueType      = 1
	falseType     = 2
	int8Type      = 3
	doubleType    = 7
	decimal4Type  = 8
	dateType      = 11
	instantType   = 12
	wallClockType = 13
	floatType     = 14
	binaryType    = 15
	stringType    = 16
)

var errMalformed = errors.New("a shredded variant is malformed")

// Check refuses a shredded type that [Unshred] does not take.
func Check(t table.Type) error {
	if !table.Schema(t.Fields).Has(metadataField) {
		return errMalformed
	}
	return checkShredded(t)
}

func checkShredded(t table.Type) error {
	if t.Kind != table.Struct {
		return errMalformed
	}
	for _, field := range t.Fields {
		if field.Name == TypedField {
			if err := checkTyped(field.Type); err != nil {
				return err
			}
		} else if field.Name != valueField && field.Name != metadataField || field.Type.Kind != table.Binary {
			return errMalformed
		}
	}
	return nil
}

func checkTyped(t table.Type) error {
	if t.Kind == table.Time || t.Kind == table.Timestamp && t.InBytes() || t.Kind > table.List {
		return table.Redirectf("a variant is shredded into the type %s, which is not supported; cast it to JSON text first", t)
	}
	for _, field := range t.Fields {
		if err := checkShredded(field.Type); err != nil {
			return err
		}
	}
	return nil
}

// Unshred returns the cell of a [table.VariantType] for one of a shredded type. It keeps the metadata, which has every name.
func Unshred(t table.Type, cell column.Cell) (column.Cell, error) {
	if cell.Null {
		return cell, nil
	}
	metadata, _ := fieldOf(t, cell, metadataField)
	names, err := parseNames(metadata.Bytes)
	if err != nil {
		return cell, err
	}
	value, err := names.rebuild(t, cell)
	return column.Cell{Items: []column.Cell{{Value: table.Value{Bytes: orNull(value)}}, metadata}}, err
}

func orNull(value []byte) []byte {
	if value == nil {
		return []byte{nullType}
	}
	return value
}

func fieldOf(t table.Type, cell column.Cell, name string) (column.Cell, table.Type) {
	for i, field := range t.Fields {
		if field.Name == name && !cell.Null {
			return cell.Items[i], field.Type
		}
	}
	return column.NullCell(), table.Type{}
}

// cursor reads little-endian numbers. After an error it gives zeros.
type cursor struct {
	data   []byte
	failed bool
}

func (c *cursor) number(size int) (n int) {
	if len(c.data) < size {
		c.failed = true
		return 0
	}
	for i, b := range c.data[:size] {
		n |= int(b) << (8 * i)
	}
	c.data = c.data[size:]
	return n
}

func (c *cursor) numbers(count, size int) []int {
	if count > len(c.data) {
		c.failed = true
		return nil
	}
	numbers := make([]int, count)
	for i := range numbers {
		numbers[i] = c.number(size)
	}
	return numbers
}

// names is the dictionary of a variant, by which objects name their fields.
type names [][]byte

func parseNames(metadata []byte) (names, error) {
	c := &cursor{data: metadata}
	header := c.number(1)
	size := header>>6 + 1
	offsets := c.numbers(c.number(size)+1, size)
	if c.failed || header&15 != 1 || !slices.IsSorted(offsets) || offsets[len(offsets)-1] > len(c.data) {
		return nil, errMalformed
	}
	all := make(names, len(offsets)-1)
	for i := range all {
		all[i] = c.data[offsets[i]:offsets[i+1]]
	}
	return all, nil
}

// rebuild returns the binary form of a shredded value, or nil if it is missing.
func (n names) rebuild(t table.Type, cell column.Cell) ([]byte, error) {
	rest, _ := fieldOf(t, cell, valueField)
	typed, typedAs := fieldOf(t, cell, TypedField)
	switch {
	case typed.Null:
		return rest.Bytes, nil
	case typedAs.Kind == table.Struct:
		return n.rebuildObject(typedAs, typed, rest)
	case !rest.Null:
		return nil, errMalformed
	case typedAs.Kind != table.List:
		return scalar(typedAs, typed.Value), nil
	}
	items := make([]item, len(typed.Items))
	for i, element := range typed.Items {
		value, err := n.rebuild(typedAs.Fields[0].Type, element)
		if err != nil {
			return nil, err
		}
		items[i].value = orNull(value)
	}
	return container(array, items), nil
}

// item is an element of an array, or a field of an object with the number of its name.
type item struct {
	id    int
	value []byte
}

func (n names) rebuildObject(t table.Type, typed, rest column.Cell) (_ []byte, err error) {
	var items []item
	if !rest.Null {
		if items, err = n.fieldsOf(rest.Bytes); err != nil {
			return nil, err
		}
	}
	for i, field := range t.Fields {
		value, err := n.rebuild(field.Type, typed.Items[i])
		if err != nil {
			return nil, err
		}
		if value == nil {
			continue
		}
		id := slices.IndexFunc(n, func(name []byte) bool { return string(name) == field.Name })
		if id < 0 {
			return nil, fmt.Errorf("%w: its metadata lacks the name %q", errMalformed, field.Name)
		}
		items = append(items, item{id, value})
	}
	slices.SortFunc(items, func(a, b item) int { return bytes.Compare(n[a.id], n[b.id]) })
	for i := 1; i < len(items); i++ {
		if bytes.Equal(n[items[i-1].id], n[items[i].id]) {
			return nil, fmt.Errorf("%w: it has the field %q twice", errMalformed, n[items[i].id])
		}
	}
	return container(object, items), nil
}

// fieldsOf takes an object apart. Its values may lie in any order, so each ends where the next in the data begins.
func (n names) fieldsOf(value []byte) ([]item, error) {
	c := &cursor{data: value}
	header := c.number(1)
	count := c.number(1 + 3*(header>>6&1))
	ids := c.numbers(count, header>>4&3+1)
	offsets := c.numbers(count+1, header>>2&3+1)
	sorted := slices.Sorted(slices.Values(offsets))
	if c.failed || header&3 != object || sorted[count] > len(c.data) {
		return nil, errMalformed
	}
	items := make([]item, count)
	for i, id := range ids {
		next, _ := slices.BinarySearch(sorted, offsets[i]+1)
		if id >= len(n) || next > count {
			return nil, errMalformed
		}
		items[i] = item{id, c.data[offsets[i]:sorted[next]]}
	}
	return items, nil
}

func appendNumber(out []byte, n, size int) []byte {
	return binary.LittleEndian.AppendUint64(out, uint64(n))[:len(out)+size]
}

// container returns an object or an array: a header, the count, an object's names, the offsets, and the values.
func container(kind int, items []item) []byte {
	sizeOf := func(n int) int { return max(1, (bits.Len(uint(n))+7)/8) }
	total, lastID := 0, 0
	for _, it := range items {
		total += len(it.value)
		lastID = max(lastID, it.id)
	}
	large := min(1, len(items)>>8)
	header := (large<<2|(sizeOf(total)-1))<<2 | kind
	if kind == object {
		header = (large<<4|(sizeOf(lastID)-1)<<2|(sizeOf(total)-1))<<2 | kind
	}
	out := appendNumber([]byte{byte(header)}, len(items), 1+3*large)
	for i := 0; kind == object && i < len(items); i++ {
		out = appendNumber(out, items[i].id, sizeOf(lastID))
	}
	offset := 0
	for _, it := range items {
		out = appendNumber(out, offset, sizeOf(total))
		offset += len(it.value)
	}
	out = appendNumber(out, offset, sizeOf(total))
	for _, it := range items {
		out = append(out, it.value...)
	}
	return out
}

func primitiveOf(id int, payload int64, size int) []byte {
	return appendNumber([]byte{byte(id<<2 + primitive)}, int(payload), size)
}

// scalar gives numbers the least width that holds them, as the engines do.
func scalar(t table.Type, v table.Value) []byte {
	switch t.Kind {
	case table.Boolean:
		return primitiveOf(falseType-int(v.Int)*(falseType-trueType), 0, 0)
	case table.Float32:
		return primitiveOf(floatType, v.Int, 4)
	case table.Float64:
		return primitiveOf(doubleType, v.Int, 8)
	case table.Date:
		return primitiveOf(dateType, v.Int, 4)
	case table.Decimal:
		return decimal(t, v)
	case table.Timestamp:
		if t.Zoned {
			return primitiveOf(instantType, t.Instant(v).UnixMicro(), 8)
		}
		return primitiveOf(wallClockType, t.Instant(v).UnixMicro(), 8)
	case table.Binary:
		return append(primitiveOf(binaryType, int64(len(v.Bytes)), 4), v.Bytes...)
	case table.String:
		if len(v.Bytes) < 64 {
			return append([]byte{byte(len(v.Bytes)<<2 | shortString)}, v.Bytes...)
		}
		return append(primitiveOf(stringType, int64(len(v.Bytes)), 4), v.Bytes...)
	}
	step := bits.Len(uint(bits.Len64(uint64(v.Int^v.Int>>63)) / 8))
	return primitiveOf(int8Type+step, v.Int, 1<<step)
}

func decimal(t table.Type, v table.Value) []byte {
	digits := max(t.Scale, len(new(big.Int).Abs(t.Units(v)).String()))
	step := min((digits-1)/9, 2)
	unscaled := t.AppendTwosComplement(nil, v, 4<<step)
	slices.Reverse(unscaled)
	return append(primitiveOf(decimal4Type+step, int64(t.Scale), 1), unscaled...)
}
