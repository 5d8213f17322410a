package lakecomb

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"
	"sync"

	"lakecomb/internal/storage"
	"lakecomb/internal/table"
	"lakecomb/internal/work"
)

// Warehouse is the tables under a folder or in a catalog. It is safe for concurrent use.
type Warehouse struct {
	location string
	options  OpenOptions
	clients  storage.Clients
}

// NewWarehouse takes a folder's path or URL. With a catalog in the options it takes the name of a
// database, or none for all.
func NewWarehouse(location string, options OpenOptions) *Warehouse {
	return &Warehouse{location: location, options: options}
}

// maxDepth is how many folders down a table may lie.
const maxDepth = 3

// Tables returns the names of the tables, in order: "db.trips" in a catalog, and else their paths
// within the folder. A folder that is itself a table has the one name ".".
func (w *Warehouse) Tables(ctx context.Context) ([]string, error) {
	location, inCatalog := w.location, w.options.Catalog != ""
	if inCatalog {
		names, folder, err := catalogFormat().list(ctx, w.options.Catalog, w.options.CatalogOptions)
		if err != nil || folder == "" {
			return w.inDatabase(names), err
		}
		location = folder
	}
	store, err := storeIn(ctx, &w.clients, location)
	if err != nil {
		return nil, err
	}
	names, err := tablesUnder(ctx, store, maxDepth)
	if err == nil && len(names) == 0 && store.Requests() == 0 { // an object store has no empty folders
		if file, failure := store.Open(ctx, "."); failure == nil || errors.Is(failure, fs.ErrNotExist) {
			if file != nil {
				_ = file.Close()
			}
			return nil, errors.New("the warehouse is not a folder that exists")
		}
	}
	if !inCatalog {
		return names, err
	}
	var named []string
	for _, name := range names {
		if database, table, found := strings.Cut(name, ".db/"); found && strings.Count(name, "/") == 1 {
			named = append(named, database+"."+table)
		}
	}
	return w.inDatabase(named), err
}

func (w *Warehouse) inDatabase(names []string) []string {
	slices.Sort(names)
	return slices.DeleteFunc(names, func(name string) bool { return w.location != "" && !strings.HasPrefix(name, w.location+".") })
}

// Open opens one of the tables. Its catalog is the warehouse's, whatever the options say.
func (w *Warehouse) Open(ctx context.Context, name string, options OpenOptions) (*Table, error) {
	options.Catalog, options.CatalogOptions = w.options.Catalog, w.options.CatalogOptions
	if options.Catalog == "" && name == "." {
		name = w.location
	} else if options.Catalog == "" {
		name = storage.Within(w.location, name)
	}
	return openTable(ctx, &w.clients, name, options)
}

// tablesUnder looks for tables down to a depth, but not inside tables or hidden folders. Only the
// root must be readable.
func tablesUnder(ctx context.Context, store storage.Store, depth int) (tables []string, err error) {
	var mu sync.Mutex
	pool := work.NewPool(0).WithRequests(store.Requests())
	for level, dirs := 0, []string{"."}; level <= depth && len(dirs) > 0 && err == nil; level++ {
		var below []string
		err = pool.Requests(ctx, len(dirs), func(ctx context.Context, i int) error {
			entries, err := store.List(ctx, dirs[i])
			if err != nil && (level == 0 || ctx.Err() != nil) {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			if _, found := formatOf(entries); found {
				tables = append(tables, dirs[i])
				return nil
			}
			for _, entry := range entries {
				if entry.Dir && !strings.HasPrefix(entry.Name, ".") && !strings.Contains(entry.Name, "=") {
					below = append(below, path.Join(dirs[i], entry.Name))
				}
			}
			return nil
		})
		dirs = below
	}
	slices.Sort(tables)
	return tables, err
}

// Revision returns a text that changes whenever the table gets a commit or other options. It takes a
// few requests, however large the table is.
func (t *Table) Revision(ctx context.Context) (string, error) {
	revision, err := t.format.revision(ctx, t.store, t.openOptions(table.Scratch{}))
	return revision, t.named(err)
}

// notATable says which tables a folder holds, if it holds any.
func notATable(ctx context.Context, store storage.Store, location string) error {
	tables, _ := tablesUnder(ctx, store, 2) // this is only a hint
	if len(tables) == 0 {
		return nil
	}
	const most = 50
	message := fmt.Sprintf("not a table, but it holds %s:", table.Count(len(tables), "table"))
	for _, dir := range tables[:min(len(tables), most)] {
		message += "\n  " + strings.TrimSuffix(location, "/") + "/" + dir
	}
	if len(tables) > most {
		message += fmt.Sprintf("\n  and %d more", len(tables)-most)
	}
	return errors.New(message)
}
