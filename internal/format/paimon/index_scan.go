package paimon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"

	"github.com/RoaringBitmap/roaring/v2"

	"lakecomb/internal/format/paimon/fileindex"
	"lakecomb/internal/option"
	"lakecomb/internal/table"
)

// pruneByIndexes skips the files whose indexes show that no row matches.
func (p *pruner) pruneByIndexes(ctx context.Context, snapshot *table.Snapshot) error {
	if o := (&option.Reader{Stored: p.schema.Options}); !o.Flag(true, "file-index.read.enabled") {
		return nil
	}
	var files []table.DataFile
	for _, file := range snapshot.Files {
		// Readers use no index of a file that they merge with others.
		alone := p.config.keyed == nil || p.config.deletionVectors || p.merged[file.Slot].oneRun()
		if file.Indexes != "" && p.skipped[file.Path] == "" && alone && !p.config.dataEvolution {
			files = append(files, file)
		}
	}
	return p.pool.Requests(ctx, len(files), func(ctx context.Context, i int) error {
		container, err := parseIndexes(files[i].Indexes).read(ctx, p.store)
		if errors.Is(err, table.ErrUnsupported) { // it lies on a kind of store that Lakecomb does not know
			return nil
		}
		if err != nil {
			return err
		}
		rows := p.where.Rows(func(column int, test table.Test) *roaring.Bitmap {
			rows, selectErr := selectRows(container, snapshot.FileSchemas[files[i].SchemaID], p.schema.columns[column], test)
			err = cmp.Or(err, selectErr)
			return rows
		})
		if err != nil {
			return fmt.Errorf("%s: %w", files[i].Path, err)
		}
		if rows != nil && rows.IsEmpty() {
			p.mu.Lock()
			defer p.mu.Unlock()
			p.skipped[files[i].Path] = table.ByIndex
		}
		return nil
	})
}

// selectRows returns those that every index of a column lets pass, or nil if none of them knows.
func selectRows(container []byte, written table.Schema, column table.Field, test table.Test) (rows *roaring.Bitmap, _ error) {
	position := written.IndexOfID(column.ID)
	if position < 0 || !reflect.DeepEqual(written[position].Type, column.Type) {
		return nil, nil
	}
	indexes, err := fileindex.Find(container, written[position].Name)
	if err != nil {
		return nil, err
	}
	for _, index := range indexes {
		passing, err := index.Select(column.Type, test)
		switch {
		case err != nil:
			return nil, err
		case rows == nil:
			rows = passing
		case passing != nil:
			rows.And(passing)
		}
	}
	return rows, nil
}
