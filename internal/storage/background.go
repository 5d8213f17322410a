package storage

import (
	"cmp"
	"context"
	"sync"

	"golang.org/x/sync/semaphore"
)

// maxFinishing bounds the files that wait to be durable. Each holds a file descriptor and a thread.
const maxFinishing = 8

// FinishInBackground runs a job that writes files and reads them back. If the store has [Traits.ReadableUnfinished], the
// job does not wait for the disk at the end of each file. All that it finished is durable once this returns nil.
func FinishInBackground(store Store, job func(Store) error) error {
	if !store.Traits().ReadableUnfinished {
		return job(store)
	}
	background := &backgroundStore{Store: store, finishing: semaphore.NewWeighted(maxFinishing)}
	err := job(background)
	// A file that failed to finish is removed, so the job's own error may only be a consequence.
	return cmp.Or(background.wait(), err)
}

type backgroundStore struct {
	Store
	finishing *semaphore.Weighted

	mu      sync.Mutex
	failure error
}

// wait returns the first failure, once no file is being finished. A sync cannot be cancelled, so it takes no context.
func (s *backgroundStore) wait() error {
	_ = s.finishing.Acquire(context.Background(), maxFinishing)
	defer s.finishing.Release(maxFinishing)
	return s.firstFailure(nil)
}

// firstFailure records an error unless there is an earlier one, and returns the earliest.
func (s *backgroundStore) firstFailure(err error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failure = cmp.Or(s.failure, err)
	return s.failure
}

func (s *backgroundStore) Create(ctx context.Context, name string) (Writer, error) {
	w, err := s.Store.Create(ctx, name)
	if err != nil {
		return nil, err
	}
	return &backgroundWriter{Writer: w, store: s}, nil
}

// Remove may take the file's folder away too, which its Finish still needs.
func (s *backgroundStore) Remove(ctx context.Context, name string) error {
	if err := s.wait(); err != nil {
		return err
	}
	return s.Store.Remove(ctx, name)
}

type backgroundWriter struct {
	Writer
	store     *backgroundStore
	handedOff bool
}

// Finish fails if that of an earlier file has, so that a job does not go on filling a broken disk.
func (w *backgroundWriter) Finish() error {
	if err := w.store.firstFailure(nil); err != nil {
		return err
	}
	w.handedOff = true
	_ = w.store.finishing.Acquire(context.Background(), 1)
	go func() {
		defer w.store.finishing.Release(1)
		defer w.Writer.Abort()
		_ = w.store.firstFailure(w.Writer.Finish())
	}()
	return nil
}

func (w *backgroundWriter) Abort() {
	if !w.handedOff {
		w.Writer.Abort()
	}
}
