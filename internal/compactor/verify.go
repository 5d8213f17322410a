package compactor

import (
	"context"
	"fmt"
	"sync"

	"lakecomb/internal/datafile"
	"lakecomb/internal/merge/check"
	"lakecomb/internal/table"
)

func verificationFailed(cause error) error {
	if cause == nil {
		return nil
	}
	return fmt.Errorf("verification failed, so nothing was committed: %w", cause)
}

// verify reads new files back from storage. They must hold what the check has worked out, in order, and be as
// the commit will describe them.
func (t *task) verify(ctx context.Context, files []table.NewFile, want check.Outcome) error {
	var got check.Outcome
	key := t.Records.KeySchema()
	for i, file := range files {
		held, err := t.readBack(ctx, file)
		if err != nil {
			return verificationFailed(err)
		}
		got.Add(held)
		if i > 0 && !file.Records.Changelog && key.CompareRows(files[i-1].Records.Last, file.Records.First) >= 0 {
			return verificationFailed(fmt.Errorf("%s: its keys overlap those of the file before it", file.Path))
		}
	}
	dir := t.result.Slot.Dir
	if got.Records != want.Records {
		return verificationFailed(
			fmt.Errorf("%s: the merge must give %v, but the new files hold %v", dir, want.Records, got.Records),
		)
	}
	if got.Changelog != want.Changelog {
		return verificationFailed(fmt.Errorf("%s: the changelog must have %v, but it has %v", dir, want.Changelog, got.Changelog))
	}
	return nil
}

func (t *task) readBack(ctx context.Context, file table.NewFile) (check.Outcome, error) {
	binding := datafile.Binding{Written: t.Records.Stored, Wanted: t.Records.Stored, Times: t.Snapshot.Times}
	stored := datafile.Input{Path: file.Path, Size: file.Size, Rows: file.Rows, Binding: binding}
	reader, err := datafile.NewReader(ctx, t.Store, t.Pool, stored, datafile.BatchSize{Bytes: 3 * t.room.windowBytes})
	if err != nil {
		return check.Outcome{}, err
	}
	defer reader.Close()
	r := &readBack{task: t, path: file.Path, reader: reader, file: check.NewFile(t.Records, file)}
	err = t.Pool.Overlap(ctx, t.Pool.Threads(), func(ctx context.Context, _ int) (err error) {
		for more := true; more && err == nil; {
			more, err = r.checkNext(ctx)
		}
		return err
	})
	if err != nil {
		return check.Outcome{}, err
	}
	held, err := r.file.Finish()
	return held, r.named(err)
}

// readBack lets one batch of a file be checked while the next is read.
type readBack struct {
	*task
	path string
	file *check.File

	mu       sync.Mutex
	reader   datafile.Reader
	position int64
}

func (r *readBack) checkNext(ctx context.Context) (more bool, err error) {
	if err := r.room.windows.Acquire(ctx, 1); err != nil {
		return false, err
	}
	defer r.room.windows.Release(1)
	batch, position, err := r.next(ctx)
	if err != nil || batch == nil {
		return false, err
	}
	if err := batch.ProbeFilters(); err != nil {
		return false, err
	}
	return true, r.Pool.Each(ctx, 1, func(int) error { return r.named(r.file.Add(position, batch.Batch, batch.Stated)) })
}

func (r *readBack) next(ctx context.Context) (*datafile.Batch, int64, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	position := r.position
	batch, err := r.reader.Next(ctx)
	if err == nil && batch != nil {
		r.position += int64(batch.Rows)
	}
	return batch, position, err
}

func (r *readBack) named(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", r.path, err)
}
