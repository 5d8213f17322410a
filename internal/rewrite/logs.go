package rewrite

import (
	"context"
	"fmt"

	"lakecomb/internal/column"
	"lakecomb/internal/datafile"
	"lakecomb/internal/format"
	"lakecomb/internal/merge/logcheck"
	"lakecomb/internal/merge/logmerge"
	"lakecomb/internal/table"
	"lakecomb/internal/work"
)

// logMerge is the reading of one data file with its logs applied.
type logMerge struct {
	*Source
	file   table.DataFile
	reader datafile.LogReader
	// check is nil if nothing is verified.
	check *logcheck.Check
	// batchBytes bounds a batch of the data file, and pieceBytes a piece of the logs.
	batchBytes, pieceBytes int64
	// report learns the stored bytes that have been passed.
	report func(bytes float64)
}

// A merge's memory goes to the records that it holds, to its check, and to the batches that are being read,
// merged and written.
const logShare, checkShare, batchShare = 0.45, 0.15, 0.08

// mergeNeed returns the memory in which a data file and its logs are merged at full speed.
func mergeNeed(shape datafile.LogShape, baseNeed int64) int64 {
	return int64(max(float64(logmerge.Need(shape))/logShare, float64(min(baseNeed, maxBatch/2))/batchShare)) + 1<<20
}

// applyLogs hands on the rows of a data file with its logs. With verify, it returns the fingerprint that they
// must have, which it works out by another route.
func (s *Source) applyLogs(
	ctx context.Context,
	file table.DataFile,
	room format.Scratch,
	verify bool,
	report func(bytes float64),
	take func(context.Context, *decodedRows) error,
) (want column.Fingerprint, err error) {
	reader, err := s.Logs.OpenLogs(ctx, file)
	if err != nil {
		return want, err
	}
	share := func(part float64) int64 { return int64(part * float64(room.Memory)) }
	m := &logMerge{Source: s, file: file, reader: reader, report: report, batchBytes: min(share(batchShare), maxBatch/2)}
	m.pieceBytes = min(8<<20, m.batchBytes/int64(s.Pool.Threads()))
	shape := reader.Shape()
	leaves := column.Leaves(s.Snapshot.Schema)
	if verify {
		m.check = logcheck.New(shape, leaves, share(checkShare), s.Pool.Threads(), room.TempDir)
		defer m.check.Close()
	}
	err = work.Pipe(ctx, func(ctx context.Context, emit func(*decodedRows) error) error {
		merger := logmerge.Merger{
			Shape: shape, Leaves: leaves, Pool: s.Pool, Memory: share(logShare), BatchBytes: m.batchBytes, TempDir: room.TempDir,
			Emit: func(rows *column.Batch, footprint int64) error {
				return emit(&decodedRows{Batch: rows, footprint: footprint, storedSize: float64(footprint) / usualCompression})
			},
		}
		if err := merger.Run(ctx, m.readLogs, m.readBase); err != nil || !verify {
			return err
		}
		return s.Pool.Each(ctx, 1, func(int) (err error) {
			want, err = m.check.Expected()
			return err
		})
	}, take)
	if err != nil {
		return want, fmt.Errorf("merging the logs of %s: %w", file.Path, err)
	}
	return want, nil
}

// usualCompression is a low guess at how much smaller rows are in a file than in memory.
const usualCompression = 2

// readLogs decodes a piece on each thread at a time.
func (m *logMerge) readLogs(ctx context.Context, visit func(*datafile.Records) error) error {
	var waiting []datafile.LogPiece
	done := 0
	flush := func() error {
		decoded := make([]*datafile.Records, len(waiting))
		err := m.Pool.Each(ctx, len(waiting), func(i int) (err error) {
			decoded[i], err = waiting[i]()
			waiting[i] = nil
			if err != nil || m.check == nil {
				return err
			}
			return m.check.Add(decoded[i], done+i)
		})
		for i := 0; i < len(decoded) && err == nil; i++ {
			m.report(float64(m.file.Logs.Size()) * float64(decoded[i].Rows) / float64(max(1, m.reader.Shape().Records)))
			err = visit(decoded[i])
		}
		done += len(waiting)
		waiting = waiting[:0]
		return err
	}
	for piece, err := range m.reader.Pieces(ctx, m.pieceBytes) {
		if err != nil {
			return err
		}
		waiting = append(waiting, piece)
		if len(waiting) < m.Pool.Threads() {
			continue
		}
		if err := flush(); err != nil {
			return err
		}
	}
	return flush()
}

func (m *logMerge) readBase(ctx context.Context, visit func(*datafile.Records) error) error {
	if !m.file.HasBase() {
		return nil
	}
	batches, err := m.batchesOf(ctx, []table.DataFile{m.file}, m.batchBytes, false)
	if err != nil {
		return err
	}
	for i, b := range batches {
		input, err := b.read(ctx, nil)
		if err != nil {
			return err
		}
		m.report(input.storedSize)
		rows := &datafile.Records{Rows: input.Rows, Vectors: input.Vectors, Footprint: input.footprint}
		for row := 0; row < rows.Rows && m.reader.Shape().Positional; row++ {
			rows.Positions = append(rows.Positions, uint32(b.first)+uint32(row))
		}
		if m.check != nil {
			if err := m.Pool.Each(ctx, 1, func(int) error { return m.check.Add(rows, i) }); err != nil {
				return err
			}
		}
		if err := visit(rows); err != nil {
			return err
		}
	}
	return nil
}
