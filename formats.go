package lakecomb

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"strings"

	"lakecomb/internal/hudi"
	"lakecomb/internal/paimon"
	"lakecomb/internal/storage"
	"lakecomb/internal/table"
)

type format struct {
	name   string
	detect func([]storage.Entry) bool
	open   func(context.Context, storage.Store, table.OpenOptions) (table.Table, error)
	create func(storage.Store, table.Definition) (table.NewTable, error)
	// locate finds a table in one of the format's catalogs, if it has any.
	locate func(ctx context.Context, catalog string, options map[string]string, name string) (location string, entry any, err error)
	// list returns the tables of such a catalog, or else the folder that holds them.
	list func(ctx context.Context, catalog string, options map[string]string) (names []string, folder string, err error)
	// revision is [Table.Revision].
	revision func(context.Context, storage.Store, table.OpenOptions) (string, error)
}

// The first is the default for a new table.
var formats = []format{
	{"paimon", paimon.Detect, paimon.Open, paimon.Create, paimon.Locate, paimon.List, paimon.Revision},
	{"hudi", hudi.Detect, hudi.Open, hudi.Create, nil, nil, hudi.Revision},
}

func catalogFormat() format {
	return formats[slices.IndexFunc(formats, func(f format) bool { return f.locate != nil })]
}

func formatNamed(name string) (format, error) {
	var names []string
	for _, f := range formats {
		if name == "" || strings.EqualFold(name, f.name) {
			return f, nil
		}
		names = append(names, f.name)
	}
	return format{}, table.Usagef("unknown format %q; %s", name, table.Suggest(name, names))
}

func formatOf(entries []storage.Entry) (format, bool) {
	for _, f := range formats {
		if f.detect(entries) {
			return f, true
		}
	}
	return format{}, false
}

// detect returns the format of the table at the store's root, or says what is there instead.
func detect(ctx context.Context, store storage.Store, location string) (format, error) {
	entries, err := store.List(ctx, ".")
	if err != nil {
		return format{}, err
	}
	if f, found := formatOf(entries); found {
		return f, nil
	}
	if err := notATable(ctx, store, location); err != nil {
		return format{}, err
	}
	file, err := store.Open(ctx, ".")
	switch {
	case errors.Is(err, fs.ErrNotExist):
		if len(entries) == 0 {
			return format{}, errors.New("not a table: the folder does not exist")
		}
	case err == nil:
		_ = file.Close()
		return format{}, errors.New("not a table, but a file; lakecomb import makes a table from Parquet files")
	}
	return format{}, errors.New("not a table: the folder has neither Paimon's schema folder nor Hudi's .hoodie")
}
