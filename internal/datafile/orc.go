package datafile

import (
	"context"
	"io"

	"lakecomb/internal/column"
	"lakecomb/internal/datafile/orc"
	"lakecomb/internal/datafile/rowrange"
	"lakecomb/internal/storage"
	"lakecomb/internal/table"
	"lakecomb/internal/work"
)

type orcFooter struct{ *orc.File }

func describeORC(ctx context.Context, store storage.Store, name string) (Described, error) {
	stored, err := store.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	file, err := orc.Read(name, stored)
	return orcFooter{file}, err
}

func (f orcFooter) Bind(b Binding) (File, error) {
	reader, err := f.File.Bind(b.Written, b.Wanted, b.Constants, b.Times)
	return orcFile{reader}, err
}

type orcFile struct{ *orc.Reader }

func (f orcFile) Only(leaves []int) File { return orcFile{f.Reader.Only(leaves)} }

func (f orcFile) Preloaded(group int) (File, error) {
	reader, err := f.Reader.Preloaded(group)
	return orcFile{reader}, err
}

func (f orcFile) Read(ctx context.Context, pool *work.Pool, rows rowrange.Range) (*column.Batch, error) {
	return readLeaves(ctx, pool, rows, f.Leaves(), f.ReadRowRange)
}

type orcEncoder struct{ encoder *orc.Encoder }

func newORCEncoder(schema table.Schema, encoding table.Encoding) (Encoder, error) {
	encoder, err := orc.NewEncoder(schema, encoding)
	return orcEncoder{encoder}, err
}

func (e orcEncoder) PageRows() int { return e.encoder.Stride() }

func (e orcEncoder) Encode(ctx context.Context, pool *work.Pool, rows column.Selection) (Block, error) {
	return encodeLeaves(ctx, pool, rows, e.encoder.Encode)
}

func (e orcEncoder) NewWriter(out io.Writer) (Writer, error) {
	w, err := e.encoder.NewWriter(out)
	return orcWriter{w}, err
}

type orcWriter struct{ *orc.Writer }

func (w orcWriter) Write(block Block) error { return w.WriteStripe(block.(chunks[*orc.Chunk])) }
