package objects

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"

	"lakecomb/internal/retry"
	"lakecomb/internal/storage"
	"lakecomb/internal/table"
)

const (
	ifAbsent    = "If-None-Match"
	ifUnchanged = "If-Match"
)

// PutIfAbsent implements [storage.Store].
func (s *Store) PutIfAbsent(ctx context.Context, name string, data []byte) error {
	err := s.enforces(ctx, ifAbsent)
	if err == nil {
		_, err = s.putIf(ctx, name, "", data)
	}
	return err
}

// Swap implements [storage.Store]. It makes no file that it could not replace later, such as a lock that stays taken.
func (s *Store) Swap(ctx context.Context, name, tag string, data []byte) (string, error) {
	for _, condition := range []string{ifAbsent, ifUnchanged} {
		if err := s.enforces(ctx, condition); err != nil {
			return "", err
		}
	}
	return s.putIf(ctx, name, tag, data)
}

// putIf repeats a request until the store gives an answer that settles it. An attempt without a reply
// may yet land, until the name is seen to be taken. So once one is sent, an interrupt does not stop this.
func (s *Store) putIf(ctx context.Context, name, tag string, data []byte) (string, error) {
	key, err := s.key(name)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return "", err
	}
	ctx = context.WithoutCancel(ctx)
	token := rand.Text()
	var newTag string
	var unanswered, refused bool
	err = s.Retries.Do(ctx, func() (err error) {
		if newTag, err = s.Client.PutIf(ctx, key, data, tag, token); err == nil {
			return nil
		}
		failure := s.failed(ctx, name, err)
		status := s.statusOf(err)
		switch {
		case status == http.StatusPreconditionFailed || status == http.StatusNotFound && tag != "":
			refused = true
			return &storage.FileError{Name: name, Cause: fs.ErrExist}
		case status == http.StatusNotImplemented:
			return fmt.Errorf("%w: %w", errUnconditional, failure)
		case errors.As(err, new(*Explained)):
			return failure
		case s.wasNotTried(err):
			return retry.Again(failure)
		case status < 300 || status >= 500:
			unanswered = true
			return retry.Again(failure)
		}
		return failure
	})
	switch {
	case err == nil || !unanswered:
		return newTag, err
	case refused: // perhaps because of an earlier attempt of this very put
		return s.whose(ctx, name, token)
	}
	return "", fmt.Errorf("%w: %w", err, storage.ErrUnknown)
}

// wasNotTried reports whether a put surely did nothing, and may work later. A conflict means that another
// conditional write is under way, which may yet fail.
func (s *Store) wasNotTried(err error) bool {
	var network *net.OpError
	status := s.statusOf(err)
	code := s.codeOf(err)
	return status == http.StatusConflict || status == http.StatusTooManyRequests || code == "SlowDown" ||
		code == "RequestTimeout" ||
		errors.As(err, &network) && network.Op == "dial"
}

// whose returns the tag of an object if it is from the put with that token.
func (s *Store) whose(ctx context.Context, name, token string) (string, error) {
	key, _ := s.key(name)
	tag, stored, err := s.Client.Stat(ctx, key)
	if err != nil {
		// The cause stays out of the chain, or a missing object would pass for a put that never landed.
		return "", fmt.Errorf("%s: %w", s.failed(ctx, name, err).Error(), storage.ErrUnknown)
	}
	if stored != token {
		return "", &storage.FileError{Name: name, Cause: fs.ErrExist}
	}
	return tag, nil
}

var errUnconditional = table.Unsupportedf(
	"the store does not enforce conditional writes, so a commit could overwrite another writer's",
)

// CheckCommits implements [storage.Store].
func (s *Store) CheckCommits(ctx context.Context) error { return s.enforces(ctx, ifAbsent) }

// enforces tries a write that must fail, since some stores take the header and ignore it.
func (s *Store) enforces(ctx context.Context, condition string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.enforced[condition] {
		return nil
	}
	probe := storage.TemporaryName("probe")
	defer func() { _ = s.Remove(context.WithoutCancel(ctx), probe) }() // else it is an orphan
	stale, err := s.putIf(ctx, probe, "", []byte("1"))
	if condition == ifAbsent {
		stale = ""
	} else if err == nil {
		err = s.Put(ctx, probe, []byte("22"))
	}
	if err == nil {
		_, err = s.putIf(ctx, probe, stale, []byte("333"))
		s.enforced[condition] = errors.Is(err, fs.ErrExist)
		if s.enforced[condition] {
			return nil
		}
		if err == nil {
			return fmt.Errorf("%w: it ignores %s", errUnconditional, condition)
		}
	}
	if errors.Is(err, storage.ErrUnknown) {
		return errors.New(err.Error()) // only the probe is in doubt
	}
	return err
}
