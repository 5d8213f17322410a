package compactor

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"lakecomb/internal/merge"
	"lakecomb/internal/merge/check"
	"lakecomb/internal/table"
)

// windows hands the key ranges of one pass to as many workers as there are threads.
type windows struct {
	room    *room
	threads int
	// files has that of each source.
	files  []table.DataFile
	inputs []*input

	mu     sync.Mutex
	cutter *merge.Cutter
	tiling *check.Tiling
	// turn is closed once the last window that was handed out is done.
	turn   chan struct{}
	failed bool
}

// cut starts a pass. If report is set, it learns of the bytes that are read of the inputs.
func (s *Source) cut(pass table.Merge, room *room, report func(bytes float64)) *windows {
	w := &windows{room: room, threads: s.Pool.Threads(), files: slices.Concat(pass.Older, pass.Inputs), turn: make(chan struct{})}
	close(w.turn)
	var sources []merge.Source
	for i, batchBytes := range room.batchBytes(w.files) {
		file := w.files[i]
		older := i < len(pass.Older)
		in := &input{
			source:     s,
			file:       file,
			batchBytes: batchBytes,
			keysOnly:   older && !s.Records.NeedsOlderValues(pass.Changelog),
		}
		if !older {
			in.report = report
		}
		w.inputs = append(w.inputs, in)
		sources = append(sources, merge.Source{
			Path: file.Path, Level: file.Keyed.Level, Older: older, First: file.Keyed.First, Last: file.Keyed.Last, Next: in.next,
		})
	}
	w.cutter = merge.NewCutter(&s.Records.MergeRules, sources, room.windowBytes)
	w.tiling = check.NewTiling(&s.Records.MergeRules, len(sources))
	return w
}

// windowWork is done on several windows at once. What it returns is then called for one after the other, in
// the order of their keys.
type windowWork func(context.Context, *merge.Window) (inOrder func() error, err error)

// each works through all the windows.
func (w *windows) each(ctx context.Context, work windowWork) error {
	defer func() {
		for _, in := range w.inputs {
			in.close()
		}
	}()
	workers, ctx := errgroup.WithContext(ctx)
	for range w.threads {
		workers.Go(func() (err error) {
			for more := true; more && err == nil; {
				more, err = w.workOnNext(ctx, work)
			}
			return err
		})
	}
	if err := workers.Wait(); err != nil {
		return err
	}
	return verificationFailed(w.tiling.Finish(w.files))
}

func (w *windows) workOnNext(ctx context.Context, work windowWork) (more bool, err error) {
	window, turn, done, err := w.next(ctx)
	if window == nil {
		return false, err
	}
	defer w.room.windows.Release(1)
	inOrder, err := work(ctx, window)
	if err != nil {
		return false, err
	}
	select {
	case <-turn:
	case <-ctx.Done():
		return false, ctx.Err()
	}
	if err := inOrder(); err != nil {
		return false, err
	}
	close(done)
	return true, nil
}

// next takes room for a window, which the caller gives back if there is one.
func (w *windows) next(ctx context.Context) (window *merge.Window, turn, done chan struct{}, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.failed { // another worker has the cause
		return nil, nil, nil, nil
	}
	if err := w.room.windows.Acquire(ctx, 1); err != nil {
		return nil, nil, nil, err
	}
	window, err = w.cutter.Next(ctx)
	if window != nil {
		err = verificationFailed(w.tiling.Add(window))
	}
	if w.failed = err != nil; window == nil || w.failed {
		w.room.windows.Release(1)
		return nil, nil, nil, err
	}
	turn, w.turn = w.turn, make(chan struct{})
	return window, turn, w.turn, nil
}
