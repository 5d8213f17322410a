package metastore

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"slices"

	"github.com/apache/thrift/lib/go/thrift"
)

// Table is what a metastore says of one.
type Table struct {
	Name, Location, InputFormat string
	// Parameters has the table's own, and those of its storage format.
	Parameters map[string]string
}

func tableOf(r record) Table {
	storage := get[record](r, 7)
	t := Table{Name: get[string](r, 1), Location: get[string](storage, 2), InputFormat: get[string](storage, 3)}
	t.Parameters = map[string]string{}
	maps.Copy(t.Parameters, get[map[string]string](get[record](storage, 7), 3))
	maps.Copy(t.Parameters, get[map[string]string](r, 9))
	return t
}

// callEither makes the older form of a call, and the newer if the metastore no longer has that, as from Hive 4.0.1 on.
func (c *Client) callEither(ctx context.Context, method string, arguments record) (reply record, isNewer bool, err error) {
	reply, err = c.call(ctx, method, arguments)
	if refusal, refused := errors.AsType[thrift.TApplicationException](
		err,
	); !refused ||
		refusal.TypeId() != thrift.UNKNOWN_METHOD {
		return reply, false, err
	}
	reply, err = c.call(ctx, method+"_req", record{1: arguments})
	return get[record](reply, 0), true, err
}

// Table fails with fs.ErrNotExist if there is none of that name.
func (c *Client) Table(ctx context.Context, database, name string) (Table, error) {
	reply, isNewer, err := c.callEither(ctx, "get_table", record{1: database, 2: name})
	if isException(err, 2) {
		return Table{}, fs.ErrNotExist
	}
	if isNewer {
		return tableOf(get[record](reply, 1)), err
	}
	return tableOf(get[record](reply, 0)), err
}

// Databases returns the names of all.
func (c *Client) Databases(ctx context.Context) ([]string, error) {
	reply, err := c.call(ctx, "get_all_databases", record{})
	return listOf[string](reply, 0), err
}

// Tables returns those of a database.
func (c *Client) Tables(ctx context.Context, database string) (tables []Table, _ error) {
	reply, err := c.call(ctx, "get_all_tables", record{1: database})
	if err != nil {
		return nil, err
	}
	for names := range slices.Chunk(listOf[string](reply, 0), 100) {
		reply, isNewer, err := c.callEither(ctx, "get_table_objects_by_name", record{1: database, 2: list(names...)})
		if err != nil {
			return nil, err
		}
		found := listOf[record](reply, 0)
		if isNewer {
			found = listOf[record](reply, 1)
		}
		for _, r := range found {
			tables = append(tables, tableOf(r))
		}
	}
	return tables, nil
}

// DropPartition removes one from the metastore's list, and none of its files. A missing one is no error.
func (c *Client) DropPartition(ctx context.Context, database, table string, values []string) error {
	_, err := c.call(ctx, "drop_partition", record{1: database, 2: table, 3: list(values...), 4: false})
	if isException(err, 1) {
		return nil
	}
	return err
}
