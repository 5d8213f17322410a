package hdfs

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"time"

	"github.com/colinmarc/hdfs/v2"

	"lakecomb/internal/retry"
	"lakecomb/internal/storage"
)

type writer struct {
	store    *Store
	ctx      context.Context
	name     string
	out      *hdfs.FileWriter
	finished bool
}

// Create implements [storage.Store].
func (s *Store) Create(ctx context.Context, name string) (storage.Writer, error) {
	full, err := s.resolve(ctx, name)
	if err != nil {
		return nil, err
	}
	w := &writer{store: s, ctx: ctx, name: name}
	create := func() (err error) {
		w.out, err = s.client.CreateFile(full, s.replication, s.blockSize, 0o666&^s.umask)
		return err
	}
	return w, repeat(ctx, name, func() error {
		if err := create(); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if err := s.client.MkdirAll(path.Dir(full), 0o777&^s.umask); err != nil {
			return err
		}
		return create()
	})
}

func (w *writer) Write(p []byte) (int, error) {
	// For no bytes the library would begin a block, which no data node then reports.
	if err := w.ctx.Err(); err != nil || len(p) == 0 {
		return 0, err
	}
	_ = w.out.SetDeadline(time.Now().Add(replyTimeout)) // a connection that is broken fails the write too
	n, err := w.out.Write(p)
	return n, named(w.name, err)
}

// Finish waits until the name node has heard of the last block.
func (w *writer) Finish() error {
	_ = w.out.SetDeadline(time.Now().Add(replyTimeout))
	err := w.store.closeFile(w.ctx, w.out, w.name)
	w.finished = err == nil
	return named(w.name, err)
}

func (s *Store) closeFile(ctx context.Context, out *hdfs.FileWriter, name string) error {
	complete := s.closer(out, path.Join(s.root, name))
	return retry.Policy{FirstWait: 2 * time.Millisecond, LongestWait: time.Second, Within: time.Minute}.Do(ctx, func() error {
		err := complete()
		if err != nil && (hdfs.IsErrReplicating(err) || exceptionOf(err) == "RetriableException") {
			return retry.Again(err)
		}
		return err
	})
}

// Abort leaves to the command orphans what it cannot remove.
func (w *writer) Abort() {
	if !w.finished {
		w.finished = true
		_ = w.out.Abandon()
		_ = w.store.Remove(context.WithoutCancel(w.ctx), w.name)
	}
}

// Copy implements [storage.Store].
func (s *Store) Copy(ctx context.Context, from, to string, size int64) error {
	return storage.StreamCopy(ctx, s, from, to, size)
}
