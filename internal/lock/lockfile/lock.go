// Package lockfile takes the locks by which Hudi's writers take turns, in the same files and forms as its
// Java providers. It must not know what is done under them.
package lockfile

import (
	"context"
	"errors"
	"io/fs"
	"sync"
	"time"

	"github.com/google/uuid"

	"lakecomb/internal/lock"
	"lakecomb/internal/retry"
	"lakecomb/internal/storage"
	"lakecomb/internal/table"
	"lakecomb/internal/work"
)

// Provider is one kind of lock on one table.
type Provider struct {
	Store storage.Store
	Name  string
	form  form
	// Wait bounds the wait for the lock. Once taken, it lasts for Validity, and is renewed every so often.
	Wait, Validity, Renewal time.Duration
}

// form is what a kind of lock has in its file.
type form interface {
	// held returns the content while an owner has the lock, until a time.
	held(owner string, until time.Time) []byte
	// released returns the content after that, or nil if the file goes.
	released(owner string, until time.Time) []byte
	// free reports whether a file that is there may be taken.
	free(found storage.Tagged) (bool, error)
	// ours reports whether a run of Lakecomb took the lock and has not released it.
	ours(found storage.Tagged) bool
}

// lease is renewed until it is released.
type lease struct {
	*Provider
	owner string
	stop  func()

	mu    sync.Mutex
	tag   string
	until time.Time
	lost  bool
}

// Acquire implements [lock.Lock].
func (p *Provider) Acquire(ctx context.Context) (lock.Lease, error) {
	l := &lease{Provider: p, owner: uuid.NewString()}
	busy := retry.Again(table.Conflictf("another writer held the lock %s for more than %s", p.Name, p.Wait))
	err := retry.Policy{
		FirstWait:   15 * time.Millisecond,
		LongestWait: 750 * time.Millisecond,
		Within:      p.Wait,
	}.Do(
		ctx,
		func() error {
			tag, free, err := p.look(ctx)
			if err != nil {
				return err
			}
			if !free {
				return busy
			}
			err = l.write(ctx, tag)
			if errors.Is(err, fs.ErrExist) {
				return busy
			}
			return err
		},
	)
	if err != nil {
		return nil, err
	}
	l.keepAlive(context.WithoutCancel(ctx))
	return l, nil
}

// FreeAbandoned implements [lock.Abandonable].
func (p *Provider) FreeAbandoned(ctx context.Context) (held bool, err error) {
	found, err := p.Store.ReadTagged(ctx, p.Name)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	if err != nil || !p.form.ours(found) {
		return false, err
	}
	if free, err := p.form.free(found); err != nil || !free {
		return true, err
	}
	// Taking it first makes sure that it is still the dead run's lock that goes.
	l := &lease{Provider: p, owner: uuid.NewString(), stop: func() {}}
	err = l.write(ctx, found.Tag)
	if errors.Is(err, fs.ErrExist) {
		return true, nil
	}
	if err != nil {
		return true, err
	}
	l.Release(ctx)
	return false, nil
}

// look reports whether the lock may be taken, and the tag of its file if there is one.
func (p *Provider) look(ctx context.Context) (tag string, free bool, err error) {
	found, err := p.Store.ReadTagged(ctx, p.Name)
	if errors.Is(err, fs.ErrNotExist) {
		return "", true, nil
	}
	if err != nil {
		return "", false, err
	}
	free, err = p.form.free(found)
	return found.Tag, free, err
}

// write takes or renews the lock, if its file still has that tag.
func (l *lease) write(ctx context.Context, tag string) error {
	until := time.Now().Add(l.Validity)
	content := l.form.held(l.owner, until)
	tag, err := l.Store.Swap(ctx, l.Name, tag, content)
	if err != nil && !errors.Is(err, fs.ErrExist) {
		if found, readErr := l.Store.ReadTagged(
			context.WithoutCancel(ctx),
			l.Name,
		); readErr == nil &&
			string(found.Data) == string(content) {
			tag = found.Tag
			err = nil
		}
	}
	if err == nil {
		l.tag, l.until = tag, until
	}
	return err
}

func (l *lease) keepAlive(ctx context.Context) {
	l.stop = work.Every(l.Renewal, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.lost = l.lost || errors.Is(l.write(ctx, l.tag), fs.ErrExist) // after another failure, it runs out or is renewed later
	})
}

// Check implements [lock.Lease].
func (l *lease) Check(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	found, err := l.Store.ReadTagged(ctx, l.Name)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	l.lost = l.lost || found.Tag != l.tag
	if l.lost || time.Until(l.until) < l.Validity/4 {
		return table.Conflictf("the lease on the lock %s was lost", l.Name)
	}
	return nil
}

// Release implements [lock.Lease].
func (l *lease) Release(ctx context.Context) {
	l.stop()
	ctx = context.WithoutCancel(ctx)
	for range 2 {
		var err error
		if content := l.form.released(l.owner, l.until); content != nil {
			_, err = l.Store.Swap(ctx, l.Name, l.tag, content)
		} else if found, readErr := l.Store.ReadTagged(ctx, l.Name); readErr != nil || found.Tag != l.tag {
			err = readErr
		} else {
			err = l.Store.Remove(ctx, l.Name)
		}
		if err == nil {
			return
		}
	}
}
