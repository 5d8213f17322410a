package lakecomb

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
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
}

// The first is the default for a new table.
var formats = []format{
	{"paimon", paimon.Detect, paimon.Open, paimon.Create, paimon.Locate},
	{"hudi", hudi.Detect, hudi.Open, hudi.Create, nil},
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
	if tables := tablesUnder(ctx, store, ".", entries, 2); len(tables) > 0 {
		const most = 50
		message := fmt.Sprintf("not a table, but it holds %s:", table.Count(len(tables), "table"))
		for _, dir := range tables[:min(len(tables), most)] {
			message += "\n  " + strings.TrimSuffix(location, "/") + "/" + dir
		}
		if len(tables) > most {
			message += fmt.Sprintf("\n  and %d more", len(tables)-most)
		}
		return format{}, errors.New(message)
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

// tablesUnder finds the tables of a database, or with a depth of two those of a warehouse.
func tablesUnder(ctx context.Context, store storage.Store, dir string, entries []storage.Entry, depth int) []string {
	var tables []string
	for _, entry := range entries {
		if !entry.Dir {
			continue
		}
		name := path.Join(dir, entry.Name)
		inside, _ := store.List(ctx, name) // a folder that cannot be listed is left out of a hint
		if _, found := formatOf(inside); found {
			tables = append(tables, name)
		} else if depth > 1 {
			tables = append(tables, tablesUnder(ctx, store, name, inside, depth-1)...)
		}
	}
	return tables
}
