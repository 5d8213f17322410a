package datafile

import (
	"context"
	"io"

	"lakecomb/internal/column"
	"lakecomb/internal/datafile/parquet"
	"lakecomb/internal/storage"
	"lakecomb/internal/table"
	"lakecomb/internal/work"
)

type parquetReader struct {
	*parquet.Reader
	input  Input
	pool   *work.Pool
	remote bool
	// ranges is what is left of the row group before nextGroup.
	ranges    []parquet.RowRange
	nextGroup int
}

func openParquet(ctx context.Context, store storage.Store, pool *work.Pool, input Input) (Reader, error) {
	file, err := parquet.Open(ctx, store, input.Path)
	if err != nil {
		return nil, err
	}
	r := &parquetReader{input: input, pool: pool, remote: store.Traits().Remote}
	if err = input.check(file.Size(), file.Rows()); err == nil {
		r.Reader, err = file.Bind(input.Written, input.Wanted, input.Constants)
	}
	if err != nil {
		file.Close()
		return nil, err
	}
	return r, nil
}

func (r *parquetReader) Next(ctx context.Context) (_ *Batch, err error) {
	for ; len(r.ranges) == 0; r.nextGroup++ {
		if r.nextGroup == r.RowGroups() {
			return nil, nil
		}
		if r.RowsIn(r.nextGroup) == 0 {
			continue
		}
		if r.ranges, err = r.RowRanges(r.nextGroup, r.input.BatchBytes, r.input.RowBytes); err != nil {
			return nil, err
		}
	}
	rows := r.ranges[0]
	r.ranges = r.ranges[1:]
	return r.read(ctx, rows)
}

func (r *parquetReader) read(ctx context.Context, rows parquet.RowRange) (_ *Batch, err error) {
	reader := r.Reader
	if r.remote && !rows.Partial() {
		if reader, err = reader.Preloaded(rows.Group, rows.Group+1, false); err != nil {
			return nil, err
		}
	}
	batch := &Batch{
		Batch:     &column.Batch{Rows: int(rows.To - rows.From), Vectors: make([]*column.Vector, reader.Leaves())},
		Footprint: rows.Footprint,
		Stated:    func(column int) table.Stats { return r.Stats(rows.Group, column) },
	}
	return batch, r.pool.Each(ctx, len(batch.Vectors), func(leaf int) (err error) {
		batch.Vectors[leaf], err = reader.ReadRowRange(rows, leaf)
		return err
	})
}

type parquetEncoder struct{ encoder *parquet.Encoder }

func newParquetEncoder(schema table.Schema, encoding table.Encoding) (Encoder, error) {
	encoder, err := parquet.NewEncoder(schema, encoding)
	return parquetEncoder{encoder}, err
}

type rowGroup []*parquet.Chunk

func (g rowGroup) Size() (size int64) {
	for _, chunk := range g {
		size += chunk.Size()
	}
	return size
}

func (e parquetEncoder) Encode(ctx context.Context, pool *work.Pool, rows column.Selection) (Block, error) {
	chunks := make(rowGroup, len(rows.Vectors))
	return chunks, pool.Each(ctx, len(chunks), func(leaf int) (err error) {
		chunks[leaf], err = e.encoder.Encode(leaf, rows.Vectors[leaf], rows.Rows[leaf])
		return err
	})
}

func (e parquetEncoder) NewWriter(out io.Writer) (Writer, error) {
	w, err := e.encoder.NewWriter(out)
	return parquetWriter{w}, err
}

type parquetWriter struct{ *parquet.Writer }

func (w parquetWriter) Write(block Block) error { return w.WriteRowGroup(block.(rowGroup)) }
