package objects

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"lakecomb/internal/storage"

	"golang.org/x/sync/errgroup"
)

// writePart is the size of an upload's first parts. It doubles every thousand, since there may be only ten thousand.
const writePart = 8 << 20

// Put implements [storage.Store].
func (s *Store) Put(ctx context.Context, name string, data []byte) error {
	key, err := s.key(name)
	if err != nil {
		return err
	}
	return s.failed(ctx, name, s.Client.Put(ctx, key, data))
}

// writer uploads parts in the background. A file that fits one part takes a single request.
type writer struct {
	store    *Store
	ctx      context.Context
	name     string
	key      string
	buffer   []byte
	finished bool

	upload string
	sent   int64
	// parts has the place of each one's receipt.
	parts   []*string
	running *errgroup.Group
	partCtx context.Context
	cancel  func()
}

// Create implements [storage.Store].
func (s *Store) Create(ctx context.Context, name string) (storage.Writer, error) {
	key, err := s.key(name)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return nil, err
	}
	return &writer{store: s, ctx: ctx, name: name, key: key}, nil
}

func (w *writer) Write(p []byte) (int, error) {
	for rest := p; len(rest) > 0; {
		size := writePart << (len(w.parts) / 1000)
		if len(w.buffer) == size {
			if err := w.send(false); err != nil {
				return 0, err
			}
			w.buffer = make([]byte, 0, size)
			continue
		}
		n := min(len(rest), size-len(w.buffer))
		w.buffer = append(w.buffer, rest[:n]...)
		rest = rest[n:]
	}
	return len(p), nil
}

func (w *writer) send(last bool) error {
	s := w.store
	if w.running == nil {
		// An upload whose ID is never heard could not be aborted, so an interrupt waits for it.
		id, err := s.Client.Begin(context.WithoutCancel(w.ctx), w.key)
		if err != nil {
			return w.store.failed(w.ctx, w.name, err)
		}
		ctx, cancel := context.WithCancel(w.ctx)
		w.upload = id
		w.cancel = cancel
		w.running, w.partCtx = errgroup.WithContext(ctx)
		if w.running.SetLimit(4); s.PartsInOrder {
			w.running.SetLimit(1)
		}
	}
	if w.partCtx.Err() != nil {
		return w.store.failed(w.ctx, w.name, cmp.Or(w.running.Wait(), w.partCtx.Err()))
	}
	part, receipt := Part{Number: int32(len(w.parts) + 1), Offset: w.sent, Data: w.buffer, Last: last}, new(string)
	w.parts, w.sent = append(w.parts, receipt), w.sent+int64(len(part.Data))
	w.running.Go(func() (err error) {
		*receipt, err = s.Client.SendPart(w.partCtx, w.key, w.upload, part)
		return err
	})
	return nil
}

func (w *writer) Finish() (err error) {
	defer func() {
		w.finished = err == nil
		w.buffer = nil
	}()
	if w.running == nil {
		return w.store.Put(w.ctx, w.name, w.buffer)
	}
	defer w.cancel()
	if err := w.send(true); err != nil {
		return err
	}
	if err := w.running.Wait(); err != nil {
		return w.store.failed(w.ctx, w.name, err)
	}
	var receipts []string
	for _, receipt := range w.parts {
		receipts = append(receipts, *receipt)
	}
	s := w.store
	err = s.Client.Complete(w.ctx, w.key, w.upload, receipts)
	if s.codeOf(err) == "NoSuchUpload" { // as after an attempt whose reply was lost. Nobody else knows the name.
		if _, _, missing := s.Client.Stat(w.ctx, w.key); missing == nil {
			return nil
		}
	}
	return w.store.failed(w.ctx, w.name, err)
}

// Abort leaves to the command orphans what it cannot remove.
func (w *writer) Abort() {
	if w.finished {
		return
	}
	w.finished = true
	ctx := context.WithoutCancel(w.ctx)
	if w.running != nil {
		w.cancel()
		_ = w.running.Wait()
		_ = w.store.AbortUpload(ctx, storage.Upload{Name: w.name, ID: w.upload})
	}
	_ = w.store.Remove(ctx, w.name)
}

// Uploads implements [storage.Store].
func (s *Store) Uploads(ctx context.Context) (uploads []storage.Upload, err error) {
	prefix := strings.TrimPrefix(s.prefix+"/", "/")
	found, err := s.Client.Uploads(ctx, prefix)
	for _, upload := range found {
		var inside bool
		if upload.Name, inside = strings.CutPrefix(upload.Name, prefix); inside {
			uploads = append(uploads, upload)
		}
	}
	return uploads, s.failed(ctx, "unfinished uploads", err)
}

// AbortUpload implements [storage.Store].
func (s *Store) AbortUpload(ctx context.Context, upload storage.Upload) error {
	key, err := s.key(upload.Name)
	if err != nil {
		return err
	}
	err = s.Client.Abort(ctx, key, upload.ID)
	if s.codeOf(err) == "NoSuchUpload" {
		return nil
	}
	return s.failed(ctx, upload.Name, err)
}

// Copy implements [storage.Store] within the store, where the size allows.
func (s *Store) Copy(ctx context.Context, from, to string, size int64) error {
	source, err := s.key(from)
	if err != nil {
		return err
	}
	target, err := s.key(to)
	if err != nil {
		return err
	}
	if err = s.Client.Copy(ctx, source, target, size); errors.Is(err, errors.ErrUnsupported) {
		return storage.StreamCopy(ctx, s, from, to, size)
	}
	return s.failed(ctx, to, err)
}
