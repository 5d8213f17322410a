// Package hudi recognises Apache Hudi tables, so that they get a refusal that names them.
package hudi

import (
	"context"
	"slices"

	"lakecomb/internal/storage"
	"lakecomb/internal/table"
)

// Detect reports whether a folder with these entries is a Hudi table.
func Detect(entries []storage.Entry) bool {
	return slices.Contains(entries, storage.Entry{Name: ".hoodie", Dir: true})
}

var errUnsupported = table.Unsupportedf("Hudi tables are not supported")

// Open refuses.
func Open(context.Context, storage.Store, table.OpenOptions) (table.Table, error) {
	return nil, errUnsupported
}

// Create refuses.
func Create(storage.Store, table.Definition) (table.NewTable, error) { return nil, errUnsupported }
