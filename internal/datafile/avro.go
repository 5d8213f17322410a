package datafile

import (
	"context"
	"io"

	"lakecomb/internal/column"
	"lakecomb/internal/datafile/avro"
	"lakecomb/internal/storage"
	"lakecomb/internal/table"
	"lakecomb/internal/work"
)

type avroReader struct {
	reader *avro.Reader
	file   storage.File
	input  Input
	pool   *work.Pool
	rows   int64
}

func openAvro(ctx context.Context, store storage.Store, pool *work.Pool, input Input) (_ Reader, err error) {
	r := &avroReader{input: input, pool: pool}
	if r.file, err = store.Open(ctx, input.Path); err != nil {
		return nil, err
	}
	if err = input.check(r.file.Size(), input.Rows); err == nil {
		r.reader, err = avro.NewReader(input.Path, r.file, r.file.Size(), input.Written, input.Wanted, input.Constants)
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

func (r *avroReader) Close() { _ = r.file.Close() } // nothing was written, so nothing can be lost

func (r *avroReader) Next(ctx context.Context) (*Batch, error) {
	batch := &Batch{Stated: func(int) table.Stats { return table.UnknownStats() }}
	err := r.pool.Each(ctx, 1, func(int) (err error) {
		batch.Batch, batch.Footprint, err = r.reader.Next(r.input.BatchBytes, r.input.RowBytes)
		return err
	})
	if err != nil {
		return nil, err
	}
	if batch.Batch == nil { // only the end of the file tells how many rows it has
		return nil, r.input.check(r.file.Size(), r.rows)
	}
	r.rows += int64(batch.Rows)
	return batch, nil
}

type avroEncoder struct{ encoder *avro.Encoder }

func newAvroEncoder(schema table.Schema, encoding table.Encoding) (Encoder, error) {
	encoder, err := avro.NewEncoder(schema, encoding.Compression)
	return avroEncoder{encoder}, err
}

func (e avroEncoder) Encode(ctx context.Context, pool *work.Pool, rows column.Selection) (block Block, err error) {
	err = pool.Each(ctx, 1, func(int) (err error) {
		block, err = e.encoder.Encode(rows.Batch())
		return err
	})
	return block, err
}

func (e avroEncoder) NewWriter(out io.Writer) (Writer, error) {
	w, err := e.encoder.NewWriter(out)
	return avroWriter{w}, err
}

type avroWriter struct{ *avro.Writer }

func (w avroWriter) Write(block Block) error { return w.Writer.Write(block.(*avro.Blocks)) }
