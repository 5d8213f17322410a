package catalog

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"net/url"
)

// List returns the names of a catalog's tables. A file-system catalog has no list of its own, so for
// that it returns the warehouse.
func List(ctx context.Context, catalog string, options map[string]string) (names []string, warehouse string, err error) {
	switch kind, err := kindOf(catalog); {
	case err != nil:
		return nil, "", err
	case kind == kindREST:
		r, err := newREST(ctx, catalog, options, name{})
		if err == nil {
			names, err = r.list(ctx)
		}
		return names, "", err
	case kind == kindJDBC:
		j, err := newJDBC(catalog, options, name{})
		if err == nil {
			names, err = j.list(ctx)
		}
		return names, "", err
	}
	return nil, catalog, checkOptions(options, "a file-system")
}

func (r *REST) list(ctx context.Context) (names []string, err error) {
	databases, err := r.pages(ctx, "/databases")
	for _, database := range databases {
		tables, err := r.pages(ctx, "/databases/"+url.QueryEscape(database)+"/tables")
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, table := range tables {
			names = append(names, name{database, table}.String())
		}
	}
	return names, err
}

func (r *REST) pages(ctx context.Context, path string) (names []string, err error) {
	for query := ""; ; {
		var page struct {
			Databases, Tables []string
			NextPageToken     string
		}
		if err := r.get(ctx, path+query, &page); err != nil {
			return nil, err
		}
		names = append(append(names, page.Databases...), page.Tables...)
		next := "?pageToken=" + url.QueryEscape(page.NextPageToken)
		if page.NextPageToken == "" || next == query || len(page.Databases)+len(page.Tables) == 0 {
			return names, nil
		}
		query = next
	}
}

func (j *JDBC) list(ctx context.Context) (names []string, err error) {
	db := sql.OpenDB(j.connector)
	defer db.Close()
	rows, err := db.QueryContext(ctx, j.spell("SELECT database_name, table_name FROM paimon_tables WHERE catalog_key = ?"), j.key)
	if err != nil {
		return nil, databaseError(err)
	}
	defer rows.Close()
	for rows.Next() {
		var n name
		if err := rows.Scan(&n.database, &n.table); err != nil {
			return nil, databaseError(err)
		}
		names = append(names, n.String())
	}
	if err := rows.Err(); err != nil {
		return nil, databaseError(err)
	}
	return names, nil
}
