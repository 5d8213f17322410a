// Package catalog finds Paimon tables by name, and gives commits what their catalog demands: a REST
// server's own commit, or the lock of a JDBC catalog. It must not know what a snapshot holds, and none
// of its errors may quote an address or an option, as those hold credentials.
package catalog

import (
	"context"
	"maps"
	"slices"
	"strings"

	"lakecomb/internal/table"
)

// Entry is a table in a catalog. It has at most one of REST and JDBC, and a file-system catalog has neither.
type Entry struct {
	Location string
	REST     *REST
	JDBC     *JDBC
}

// name is that of a table.
type name struct{ database, table string }

func (n name) String() string { return n.database + "." + n.table }

// object returns the name of a branch of the table.
func (n name) object(branch string) string {
	if branch == "" {
		return n.table
	}
	return n.table + "$branch_" + branch
}

func (n name) under(warehouse string) string {
	return strings.TrimSuffix(warehouse, "/") + "/" + n.database + ".db/" + n.table
}

// Find looks a table up. The catalog is a URL of http, https or jdbc, or else a warehouse's location.
func Find(ctx context.Context, catalog string, options map[string]string, fullName string) (*Entry, error) {
	var n name
	if n.database, n.table, _ = strings.Cut(fullName, "."); n.database == "" || n.table == "" || strings.ContainsAny(fullName, "/$\x00") {
		return nil, table.Usagef("with a catalog, a table is named as database.table")
	}
	switch kind, err := kindOf(catalog); {
	case err != nil:
		return nil, err
	case kind == kindREST:
		return findREST(ctx, catalog, options, n)
	case kind == kindJDBC:
		return findJDBC(ctx, catalog, options, n)
	}
	return &Entry{Location: n.under(catalog)}, checkOptions(options, "a file-system")
}

type kind uint8

const (
	kindFileSystem kind = iota
	kindREST
	kindJDBC
)

func kindOf(catalog string) (kind, error) {
	switch scheme, _, _ := strings.Cut(strings.ToLower(catalog), ":"); scheme {
	case "http", "https":
		return kindREST, nil
	case "jdbc", "postgres", "postgresql", "mysql", "mariadb":
		return kindJDBC, nil
	case "thrift":
		return 0, table.Unsupportedf("Hive catalogs are not supported, only REST, JDBC and file-system ones")
	}
	return kindFileSystem, nil
}

// checkOptions takes an allowed name that ends in a dot for a prefix.
func checkOptions(options map[string]string, kind string, allowed ...string) error {
	for _, key := range slices.Sorted(maps.Keys(options)) {
		if !slices.ContainsFunc(allowed, func(name string) bool {
			return key == name || strings.HasSuffix(name, ".") && strings.HasPrefix(key, name)
		}) {
			return table.Usagef("%s catalog has no option %q; %s", kind, key, table.Suggest(key, allowed))
		}
	}
	return nil
}
