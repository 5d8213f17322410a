package rewrite

import (
	"context"
	"iter"

	"lakecomb/internal/datafile"
	"lakecomb/internal/datafile/parquet"
	"lakecomb/internal/storage"
	"lakecomb/internal/table"
)

// openParquet opens a Parquet file as it is, without what the table says of its slot.
func (s *Source) openParquet(ctx context.Context, file table.DataFile) (*parquet.Reader, error) {
	file.Slot = nil
	opened, err := s.open(ctx, file, s.Snapshot.Schema)
	if err != nil {
		return nil, err
	}
	reader, _ := datafile.AsParquet(opened)
	return reader, nil
}

// openInOrder opens Parquet files as they are. From a distant store
// it fetches the small ones whole, a batch at a time.
func (s *Source) openInOrder(ctx context.Context, files []table.DataFile) iter.Seq2[*parquet.Reader, error] {
	return func(yield func(*parquet.Reader, error) bool) {
		for more := true; more && len(files) > 0; {
			n := 1
			for n < min(len(files), s.Store.Traits().Requests) && table.TotalSize(files[:n+1]) <= readAhead {
				n++
			}
			readers := make([]*parquet.Reader, n)
			err := s.Pool.Requests(ctx, n, func(_ context.Context, i int) (err error) {
				// A file keeps its context, which must outlast this step.
				readers[i], err = s.openParquet(ctx, files[i])
				if err == nil {
					readers[i], err = preloaded(s.Store, readers[i], 0)
				}
				return err
			})
			for _, reader := range readers {
				more = more && yield(reader, err) && err == nil
				if reader != nil {
					reader.Close()
				}
			}
			files = files[n:]
		}
	}
}

// preloaded returns a reader that has a row group in memory, with some that follow, if the store is distant.
func preloaded(store storage.Store, reader *parquet.Reader, group int) (*parquet.Reader, error) {
	if !store.Traits().Remote || group >= reader.RowGroups() || reader.Has(group) {
		return reader, nil
	}
	end := group + 1
	size := reader.BytesIn(group)
	for ; end < reader.RowGroups() && size+reader.BytesIn(end) <= readAhead/2; end++ {
		size += reader.BytesIn(end)
	}
	return reader.Preloaded(group, end, true)
}
