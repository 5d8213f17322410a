package rewrite

import (
	"context"

	"lakecomb/internal/parquet"
	"lakecomb/internal/table"
	"lakecomb/internal/work"
)

// supply is more rows than fit in memory, as consecutive loads that each do.
type supply []load

type load struct {
	// first is the position of its first row in the supply.
	first, rows int64
	footprint   int64
	// read decodes some leaves, or with nil all.
	read func(ctx context.Context, leaves []int) (*loaded, error)
}

func (s supply) rows() int64 {
	if len(s) == 0 {
		return 0
	}
	return s[len(s)-1].first + s[len(s)-1].rows
}

// need returns the memory that it takes to order the rows at once.
func (l load) need() int64 { return l.footprint + bytesPerRow*l.rows }

func (s supply) need() (need int64) {
	for _, l := range s {
		need += l.need()
	}
	return need
}

// grow counts more rows into the last load, or into a new one if that is full. It reports the latter.
func (s *supply) grow(rows, footprint, limit int64) (fresh bool) {
	if fresh = len(*s) == 0 || (*s)[len(*s)-1].need()+footprint+bytesPerRow*rows > limit; fresh {
		*s = append(*s, load{first: s.rows()})
	}
	l := &(*s)[len(*s)-1]
	l.rows, l.footprint = l.rows+rows, l.footprint+footprint
	return fresh
}

// supplyOf cuts files into loads. One that reads all leaves also takes their fingerprint.
func (j *Job) supplyOf(ctx context.Context, files []table.DataFile) (supply, error) {
	windows, deleted := make([][]parquet.Window, len(files)), make([][]int, len(files))
	err := j.Pool.Requests(ctx, len(files), func(ctx context.Context, i int) error {
		reader, err := j.open(ctx, files[i], j.fileSchema(files[i]))
		if err != nil {
			return err
		}
		defer reader.Close()
		if windows[i], err = windowsOf(reader, j.budget.load); err != nil {
			return err
		}
		positions, err := j.deletedIn(ctx, files[i], reader, windows[i])
		for _, inWindow := range positions {
			deleted[i] = append(deleted[i], len(inWindow))
		}
		return err
	})
	if err != nil {
		return nil, err
	}

	var s supply
	var portions [][]portion
	for i, file := range files {
		for n, w := range windows[i] {
			rows := w.To - w.From - int64(deleted[i][n])
			if rows == 0 {
				continue
			}
			if s.grow(rows, w.Footprint, j.budget.load) {
				portions = append(portions, nil)
			}
			ofLoad := &portions[len(s)-1]
			if len(*ofLoad) == 0 || (*ofLoad)[len(*ofLoad)-1].Path != file.Path {
				*ofLoad = append(*ofLoad, portion{DataFile: file})
			}
			p := &(*ofLoad)[len(*ofLoad)-1]
			p.windows = append(p.windows, w)
		}
	}
	for i := range s {
		s[i].read = func(ctx context.Context, leaves []int) (*loaded, error) {
			return j.load(ctx, portions[i], leaves, leaves == nil && !j.NoVerify, func(float64) {})
		}
	}
	return s, nil
}

// twoAtOnce runs a step for each load. While one waits for its last task, the other keeps the threads busy.
func twoAtOnce(ctx context.Context, s supply, step func(ctx context.Context, i int) error) error {
	return work.NewPool(2).Overlap(ctx, len(s), step)
}
