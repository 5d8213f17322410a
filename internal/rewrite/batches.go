package rewrite

import (
	"context"

	"lakecomb/internal/datafile/rowrange"
	"lakecomb/internal/table"
	"lakecomb/internal/work"
)

// batchList is more rows than fit in memory, as consecutive batches that each do.
type batchList []batch

type batch struct {
	// first is the position of its first row in the list of batches.
	first, rows int64
	footprint   int64
	// read decodes some leaves, or with nil all.
	read func(ctx context.Context, leaves []int) (*decodedRows, error)
}

func (s batchList) rows() int64 {
	if len(s) == 0 {
		return 0
	}
	return s[len(s)-1].first + s[len(s)-1].rows
}

// need returns the memory that it takes to order the rows at once.
func (l batch) need() int64 { return l.footprint + bytesPerRow*l.rows }

func (s batchList) need() (need int64) {
	for _, l := range s {
		need += l.need()
	}
	return need
}

// grow counts more rows into the last batch, or into a new one if that is full. It reports the latter.
func (s *batchList) grow(rows, footprint, limit int64) (fresh bool) {
	fresh = len(*s) == 0 || (*s)[len(*s)-1].need()+footprint+bytesPerRow*rows > limit
	if fresh {
		*s = append(*s, batch{first: s.rows()})
	}
	l := &(*s)[len(*s)-1]
	l.rows += rows
	l.footprint += footprint
	return fresh
}

// batchesOf cuts files into batches of up to a size, without their logs. With hash, one that reads all leaves
// also takes their fingerprint.
func (s *Source) batchesOf(ctx context.Context, files []table.DataFile, size int64, hash bool) (batchList, error) {
	ranges := make([][]rowrange.Range, len(files))
	deleted := make([][]int, len(files))
	err := s.Pool.Requests(ctx, len(files), func(ctx context.Context, i int) error {
		reader, err := s.open(ctx, files[i], s.fileSchema(files[i]))
		if err != nil {
			return err
		}
		defer reader.Close()
		if ranges[i], err = rowRangesOf(reader, size); err != nil {
			return err
		}
		positions, err := s.deletedIn(ctx, files[i], reader, ranges[i])
		for _, inRange := range positions {
			deleted[i] = append(deleted[i], len(inRange))
		}
		return err
	})
	if err != nil {
		return nil, err
	}

	var batches batchList
	var fileRanges [][]fileRange
	for i, file := range files {
		for n, w := range ranges[i] {
			rows := w.To - w.From - int64(deleted[i][n])
			if rows == 0 {
				continue
			}
			if batches.grow(rows, w.Footprint, size) {
				fileRanges = append(fileRanges, nil)
			}
			ofBatch := &fileRanges[len(batches)-1]
			if len(*ofBatch) == 0 || (*ofBatch)[len(*ofBatch)-1].Path != file.Path {
				*ofBatch = append(*ofBatch, fileRange{DataFile: file})
			}
			p := &(*ofBatch)[len(*ofBatch)-1]
			p.ranges = append(p.ranges, w)
		}
	}
	for i := range batches {
		batches[i].read = func(ctx context.Context, leaves []int) (*decodedRows, error) {
			return s.decode(ctx, fileRanges[i], leaves, leaves == nil && hash, func(float64) {})
		}
	}
	return batches, nil
}

// twoAtOnce runs a step for each batch. While one waits for its last task, the other keeps the threads busy.
func twoAtOnce(ctx context.Context, s batchList, step func(ctx context.Context, i int) error) error {
	return work.NewPool(2).Overlap(ctx, len(s), step)
}
