package metastore

import (
	"context"
	"errors"
	"fmt"

	"github.com/apache/thrift/lib/go/thrift"
)

// record is a Thrift structure by the numbers of its fields. Lakecomb needs a few fields of a few calls, which spares
// it the 200,000 lines that Hive's definitions generate. A value is a bool, an int32, an int64, a string, a record, a
// list ([]any) or a map of strings. A field that it lacks, or has in another type, reads as zero.
type record map[int16]any

func get[T any](r record, field int16) T {
	value, _ := r[field].(T)
	return value
}

func listOf[T any](r record, field int16) (items []T) {
	for _, item := range get[[]any](r, field) {
		if typed, fits := item.(T); fits {
			items = append(items, typed)
		}
	}
	return items
}

func list[T any](items ...T) []any {
	all := make([]any, len(items))
	for i, item := range items {
		all[i] = item
	}
	return all
}

func typeOf(value any) thrift.TType {
	switch value.(type) {
	case bool:
		return thrift.BOOL
	case int32:
		return thrift.I32
	case int64:
		return thrift.I64
	case string:
		return thrift.STRING
	case []any:
		return thrift.LIST
	}
	return thrift.STRUCT
}

// write takes no map, and no empty list. The binary protocol marks no end but a structure's.
func write(ctx context.Context, p thrift.TProtocol, value any) error {
	switch value := value.(type) {
	case bool:
		return p.WriteBool(ctx, value)
	case int32:
		return p.WriteI32(ctx, value)
	case int64:
		return p.WriteI64(ctx, value)
	case string:
		return p.WriteString(ctx, value)
	case []any:
		err := p.WriteListBegin(ctx, typeOf(value[0]), len(value))
		for _, item := range value {
			err = errors.Join(err, write(ctx, p, item))
		}
		return err
	}
	for number, field := range value.(record) {
		if err := errors.Join(p.WriteFieldBegin(ctx, "", typeOf(field), number), write(ctx, p, field)); err != nil {
			return err
		}
	}
	return p.WriteFieldStop(ctx)
}

// maxNesting is far beyond that of Hive's structures.
const maxNesting = 32

// read returns nil for a value of a type that a record does not hold.
func read(ctx context.Context, p thrift.TProtocol, kind thrift.TType, depth int) (any, error) {
	if depth > maxNesting {
		return nil, fmt.Errorf("the reply is nested deeper than %d", maxNesting)
	}
	switch kind {
	case thrift.BOOL:
		return p.ReadBool(ctx)
	case thrift.I32:
		return p.ReadI32(ctx)
	case thrift.I64:
		return p.ReadI64(ctx)
	case thrift.STRING:
		return p.ReadString(ctx)
	case thrift.STRUCT:
		return readRecord(ctx, p, depth)
	case thrift.LIST:
		itemKind, size, err := p.ReadListBegin(ctx)
		var items []any
		for ; err == nil && size > 0; size-- {
			var item any
			item, err = read(ctx, p, itemKind, depth+1)
			items = append(items, item)
		}
		return items, err
	case thrift.MAP:
		return readMap(ctx, p, depth)
	}
	return nil, p.Skip(ctx, kind)
}

func readRecord(ctx context.Context, p thrift.TProtocol, depth int) (record, error) {
	r := record{}
	for {
		_, kind, number, err := p.ReadFieldBegin(ctx)
		if err != nil || kind == thrift.STOP {
			return r, err
		}
		if r[number], err = read(ctx, p, kind, depth+1); err != nil {
			return nil, err
		}
	}
}

func readMap(ctx context.Context, p thrift.TProtocol, depth int) (map[string]string, error) {
	keyKind, valueKind, size, err := p.ReadMapBegin(ctx)
	entries := map[string]string{}
	for ; err == nil && size > 0; size-- {
		key, keyErr := read(ctx, p, keyKind, depth+1)
		value, valueErr := read(ctx, p, valueKind, depth+1)
		err = errors.Join(keyErr, valueErr)
		if name, isText := key.(string); isText {
			entries[name], _ = value.(string)
		}
	}
	return entries, err
}
