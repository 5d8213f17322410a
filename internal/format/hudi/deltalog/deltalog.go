// Package deltalog reads the logs of a file slice as records of the table's columns, each with the effect that
// Hudi's merge modes and payloads give it. It must not know how records are merged, or how slices are found.
package deltalog

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"path"

	"github.com/twmb/avro"

	"lakecomb/internal/datafile"
	"lakecomb/internal/format/hudi/logfile"
	"lakecomb/internal/format/hudi/slice"
	"lakecomb/internal/format/hudi/timeline"
	"lakecomb/internal/storage"
	"lakecomb/internal/table"
)

// Table is what there is to know of a table to read its logs.
type Table struct {
	Timeline *timeline.Timeline
	Columns  table.Schema
	Rules    Rules
	// Key names the column of record keys.
	Key string
	// Gregorian is set if readers take early dates as they are stored.
	Gregorian bool
	// Describe parses the schema of a block that an instant wrote, and gives its columns the IDs of the table's.
	// It refuses a schema whose values engines read differently.
	Describe func(schema, instant string, partial bool) (*avro.SchemaNode, table.Schema, error)
}

// reader reads the logs of one slice.
type reader struct {
	Table
	columns
	shape       datafile.LogShape
	blocks      []*block
	baseInstant string
	// schemas holds those of the blocks, which mostly share one.
	schemas map[schemaKey]*blockSchema
}

// block is a block that applies. Its content is only open while it is being read.
type block struct {
	logfile.Block
	path         string
	offset, size int64
	schema       *blockSchema
}

func (b *block) in(file io.ReaderAt) logfile.Block {
	opened := b.Block
	opened.Content = io.NewSectionReader(file, b.offset, b.size)
	return opened
}

func (b *block) fault(err error) error {
	if errors.Is(err, errors.ErrUnsupported) {
		return table.Unsupportedf("%s: %w", b.path, err)
	}
	return fmt.Errorf("%s: the log block of the instant %s: %w", b.path, b.Header[logfile.Instant], err)
}

// Open reads the headers of a slice's logs.
func (t Table) Open(ctx context.Context, file table.DataFile) (datafile.LogReader, error) {
	if t.Rules.Refusal != nil {
		return nil, t.Rules.Refusal
	}
	found, err := t.findColumns()
	if err != nil {
		return nil, err
	}
	r := &reader{Table: t, columns: found, schemas: map[schemaKey]*blockSchema{}}
	r.shape.UpdateRules = table.UpdateRules{Key: found.key, OrderBy: found.orderBy, NullBaseLoses: t.Rules.legacy()}
	if file.HasBase() {
		base, _ := slice.Parse(path.Base(file.Path), 0)
		r.baseInstant = base.Instant
		r.shape.Positional = t.Rules.usePositions && !t.Rules.legacy()
	}
	if err := r.findBlocks(ctx, file.Logs); err != nil {
		return nil, err
	}
	return r, r.eachBlock(ctx, r.measure)
}

// findBlocks lists the blocks that apply, in order.
func (r *reader) findBlocks(ctx context.Context, logs *table.Logs) error {
	var all []logfile.Block
	var paths []string
	for _, log := range logs.Files {
		blocks, err := r.scan(ctx, log)
		if err != nil {
			return err
		}
		for _, found := range blocks {
			all = append(all, found)
			paths = append(paths, log.Path)
		}
	}
	counts := func(instant string) bool {
		return r.Timeline.Committed(instant) && (logs.Until == "" || instant <= logs.Until)
	}
	for _, i := range logfile.Live(all, counts) {
		b := &block{Block: logfile.Block{Kind: all[i].Kind, Header: all[i].Header}, path: paths[i]}
		_, b.offset, b.size = all[i].Content.Outer()
		r.blocks = append(r.blocks, b)
	}
	return nil
}

// scan passes over what a dead writer left in a log. Unlike Hudi's readers, it does not pass over damage to
// what a commit wrote, since a compaction would make that loss permanent.
func (r *reader) scan(ctx context.Context, log table.LogFile) ([]logfile.Block, error) {
	file, err := r.Timeline.Store.Open(ctx, log.Path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	if file.Size() < log.Committed {
		return nil, fmt.Errorf("%s: damaged: the file has %d bytes, but should have %d", log.Path, file.Size(), log.Committed)
	}
	blocks, gaps, err := logfile.Scan(file, file.Size())
	if err != nil {
		return nil, fmt.Errorf("%s: %w", log.Path, err)
	}
	for _, gap := range gaps {
		writer := r.Timeline.Write(gap.Instant)
		ofCommit := gap.Last || r.Timeline.Modern || writer != nil && writer.State == timeline.Completed
		if gap.Offset < log.Committed && ofCommit {
			return nil, fmt.Errorf("%s: %w", log.Path, gap.Cause)
		}
	}
	return blocks, nil
}

// eachBlock visits the blocks with their content open.
func (r *reader) eachBlock(ctx context.Context, visit func(*block, logfile.Block) error) error {
	for rest := r.blocks; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].path == rest[0].path {
			n++
		}
		if err := visitFile(ctx, r.Timeline.Store, rest[:n], visit); err != nil {
			return err
		}
		rest = rest[n:]
	}
	return nil
}

func visitFile(ctx context.Context, store storage.Store, blocks []*block, visit func(*block, logfile.Block) error) error {
	file, err := store.Open(ctx, blocks[0].path)
	if err != nil {
		return err
	}
	defer file.Close()
	for _, b := range blocks {
		if err := visit(b, b.in(file)); err != nil {
			return b.fault(err)
		}
	}
	return ctx.Err()
}

// measure adds a block to the shape, and refuses it if it cannot be read.
func (r *reader) measure(b *block, opened logfile.Block) (err error) {
	if b.Kind != logfile.Delete && b.Kind != logfile.Avro && b.Kind != logfile.Parquet {
		return fmt.Errorf("%w: a log block of the kind %d", errors.ErrUnsupported, b.Kind)
	}
	if b.Kind != logfile.Delete {
		if b.schema, err = r.schemaOf(b); err != nil {
			return err
		}
		r.shape.SomeColumns = r.shape.SomeColumns || b.schema.partial
	}
	var records, footprint int64
	if b.Kind == logfile.Parquet {
		records, footprint, err = r.measureParquet(b, opened)
	} else {
		content := opened.Read(32)
		records, footprint, err = content.Left, r.footprint(b, b.size, content.Left), content.Err
	}
	if err != nil {
		return err
	}
	r.shape.Records += records
	r.shape.Footprint += footprint
	if !r.shape.Positional || records == 0 {
		return nil
	}
	positions, err := b.Positions(r.baseInstant)
	r.shape.Positional = positions != nil && positions.GetCardinality() == uint64(records)
	return err
}

// footprint estimates the memory that some stored bytes of a block's records take as vectors.
func (r *reader) footprint(b *block, bytes, records int64) int64 {
	const perValue = 10
	leaves := len(r.leaves)
	if b.Kind == logfile.Delete {
		leaves = 1 + len(r.orderBy)
	}
	return bytes + records*int64(leaves)*perValue
}

// Shape implements [datafile.LogReader].
func (r *reader) Shape() datafile.LogShape { return r.shape }

// errStopped ends the reading of pieces that are no longer wanted.
var errStopped = errors.New("stopped")

// Pieces implements [datafile.LogReader].
func (r *reader) Pieces(ctx context.Context, limit int64) iter.Seq2[datafile.LogPiece, error] {
	return func(yield func(datafile.LogPiece, error) bool) {
		err := r.eachBlock(ctx, func(b *block, opened logfile.Block) error {
			return r.cut(b, opened, limit, func(piece datafile.LogPiece) error {
				if !yield(piece, nil) {
					return errStopped
				}
				return ctx.Err()
			})
		})
		if err != nil && !errors.Is(err, errStopped) {
			yield(nil, err)
		}
	}
}

// emitter takes a piece of a block, which has so many records.
type emitter func(records int, decode datafile.LogPiece) error

// cut emits the pieces of one block, with their positions.
func (r *reader) cut(b *block, opened logfile.Block, limit int64, emit func(datafile.LogPiece) error) error {
	var positions []uint32
	if r.shape.Positional {
		set, err := b.Positions(r.baseInstant)
		if err != nil {
			return err
		}
		if set != nil {
			positions = set.ToArray()
		}
	}
	cut := map[logfile.Kind]func(*block, logfile.Block, int64, emitter) error{
		logfile.Avro: r.cutAvro, logfile.Parquet: r.cutParquet, logfile.Delete: r.cutDeletes,
	}[b.Kind]
	return cut(b, opened, limit, func(records int, decode datafile.LogPiece) error {
		var own []uint32
		if r.shape.Positional {
			if records > len(positions) {
				return logfile.Damage("it has more records than positions")
			}
			own, positions = positions[:records], positions[records:]
		}
		return emit(func() (*datafile.Records, error) {
			decoded, err := decode()
			if err != nil {
				return nil, b.fault(err)
			}
			decoded.Positions = own
			return decoded, nil
		})
	})
}
