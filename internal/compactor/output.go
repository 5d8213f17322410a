package compactor

import (
	"context"

	"lakecomb/internal/column"
	"lakecomb/internal/datafile"
	"lakecomb/internal/storage"
	"lakecomb/internal/table"
)

// leastBlockRows keeps a tiny target from making files that are all footer.
const leastBlockRows = 1000

// output writes records into files of about the target size.
type output struct {
	*Compactor
	drafter table.RecordDrafter
	place   table.RecordFile
	encoder datafile.Encoder
	// blockRows is the most rows of a block.
	blockRows int

	// out and writer are those of the file that is open, if one is.
	out    storage.Writer
	writer datafile.Writer
	path   string
	open   table.NewRecords
	files  []table.NewFile
}

func (c *Compactor) newOutput(drafter table.RecordDrafter, place table.RecordFile, pass table.Merge) (*output, error) {
	encoding := c.Records.EncodingOf(place)
	encoder, err := datafile.NewEncoder(c.Records.Stored, encoding)
	if err != nil {
		return nil, err
	}
	var rows int64
	for _, file := range pass.Inputs {
		rows += file.Rows
	}
	// With blocks of up to half the target, no file but the last is under three quarters of it.
	blockBytes := min(encoding.RowGroupSize, c.TargetFileSize/2)
	blockRows := float64(blockBytes) * float64(rows) / float64(max(1, table.TotalSize(pass.Inputs)))
	return &output{
		Compactor: c,
		drafter:   drafter,
		place:     place,
		encoder:   encoder,
		blockRows: max(leastBlockRows, int(min(blockRows, 1<<30))),
	}, nil
}

// block is some encoded records.
type block struct {
	datafile.Block
	first, last []table.Value
	retractions int64
}

// encode is safe for concurrent use.
func (o *output) encode(ctx context.Context, records column.Selection) (blocks []block, err error) {
	count := (records.Len() + o.blockRows - 1) / o.blockRows
	for i := range count {
		rows := records.Slice(records.Len()*i/count, records.Len()*(i+1)/count)
		b := block{first: o.keyAt(rows, 0), last: o.keyAt(rows, rows.Len()-1)}
		kinds := rows.Columns([]int{o.Records.KindColumn()})
		for _, row := range kinds.Rows[0] {
			if table.RecordKind(kinds.Vectors[0].Words.At(int(row))).Retracts() {
				b.retractions++
			}
		}
		if b.Block, err = o.encoder.Encode(ctx, o.Pool, rows.Columns(o.Records.Sources)); err != nil {
			return nil, err
		}
		blocks = append(blocks, b)
	}
	return blocks, nil
}

func (o *output) keyAt(rows column.Selection, row int) []table.Value {
	return column.ValuesAt(rows.Slice(row, row+1).Columns(o.Records.Key).Batch().Vectors, 0)
}

func (o *output) write(ctx context.Context, blocks []block) error {
	for _, b := range blocks {
		if o.out != nil && o.writer.Size()+b.Size()/2 > o.TargetFileSize {
			if err := o.closeFile(); err != nil {
				return err
			}
		}
		if o.out == nil {
			if err := o.createFile(ctx, b.first); err != nil {
				return err
			}
		}
		if err := o.writer.Write(b.Block); err != nil {
			return err
		}
		o.open.Last = b.last
		o.open.Retractions += b.retractions
	}
	return nil
}

func (o *output) createFile(ctx context.Context, first []table.Value) error {
	o.path = o.drafter.NewRecordFile(o.place)
	o.open = table.NewRecords{RecordFile: o.place, First: first}
	out, err := o.Store.Create(ctx, o.path)
	if err != nil {
		return err
	}
	o.out = out
	o.writer, err = o.encoder.NewWriter(out)
	return err
}

// closeFile describes the open file, if there is one, by the columns of a record.
func (o *output) closeFile() error {
	if o.out == nil {
		return nil
	}
	stored, err := o.writer.Finish()
	if err != nil {
		return err
	}
	out := o.out
	o.out = nil
	if err := out.Finish(); err != nil {
		return err
	}
	file := table.NewFile{Path: o.path, Size: stored.Size, Rows: stored.Rows, Records: new(o.open)}
	file.Stats = make([]table.Stats, len(o.Records.Schema))
	for i, c := range o.Records.Sources {
		file.Stats[c] = stored.Stats[i]
	}
	o.files = append(o.files, file)
	return nil
}

func (o *output) abort() {
	if o.out != nil {
		o.out.Abort()
	}
}
