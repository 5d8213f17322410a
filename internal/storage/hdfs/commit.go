package hdfs

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"path"

	"lakecomb/internal/retry"
	"lakecomb/internal/storage"
)

// CheckCommits implements [storage.Store].
func (s *Store) CheckCommits(context.Context) error {
	if _, fits := hidden(s.client, "namenode").(connection); !fits {
		return errOtherLibrary
	}
	return nil
}

// publish writes a hidden file and renames it. A rename without a reply is sent again: if the first took effect,
// the hidden file is gone. It returns the new file's tag.
func (s *Store) publish(ctx context.Context, name string, data []byte, overwrite bool) (tag string, _ error) {
	full, err := s.resolve(ctx, name)
	if err != nil {
		return "", err
	}
	draft := path.Join(path.Dir(name), storage.TemporaryName(path.Base(name)))
	if err := storage.WriteFile(ctx, s, draft, data); err != nil {
		return "", err
	}
	ctx = context.WithoutCancel(ctx)
	unanswered := false
	err = failOver.Do(ctx, func() error {
		err := s.rename(path.Join(s.root, draft), full, overwrite)
		if err != nil && !answered(err) {
			unanswered = true
			return retry.Again(err)
		}
		return err
	})
	switch exception := exceptionOf(err); {
	case err == nil || unanswered && exception == "FileNotFoundException":
		return tagOf(data), nil
	case !answered(err):
		return "", fmt.Errorf("%w: %w", named(name, err), storage.ErrUnknown)
	case exception == "FileAlreadyExistsException":
		err = fs.ErrExist
	}
	_ = s.Remove(ctx, draft) // else it is an orphan
	return "", named(name, err)
}

// PutIfAbsent implements [storage.Store].
func (s *Store) PutIfAbsent(ctx context.Context, name string, data []byte) error {
	_, err := s.publish(ctx, name, data, false)
	return err
}

// Put implements [storage.Store].
func (s *Store) Put(ctx context.Context, name string, data []byte) error {
	_, err := s.publish(ctx, name, data, true)
	return err
}

func tagOf(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// ReadTagged implements [storage.Store]. It reads again if the file is replaced meanwhile.
func (s *Store) ReadTagged(ctx context.Context, name string) (found storage.Tagged, err error) {
	err = failOver.Do(ctx, func() error {
		f, err := s.open(ctx, name)
		if err != nil {
			return err
		}
		defer f.Close()
		if f.Size() > storage.MaxTagged {
			return fmt.Errorf("%s: the file has %d bytes, which is over the limit of %d", name, f.Size(), storage.MaxTagged)
		}
		found = storage.Tagged{Data: make([]byte, f.Size()), Modified: f.info.ModTime()}
		if _, err = f.ReadAt(found.Data, 0); errors.Is(err, errReplaced) {
			return retry.Again(err)
		}
		return err
	})
	found.Tag = tagOf(found.Data)
	return found, err
}

// Swap implements [storage.Store]. Those who swap take turns by opening the file to append, which HDFS allows to one at a time.
func (s *Store) Swap(ctx context.Context, name, tag string, data []byte) (string, error) {
	if tag == "" {
		return s.publish(ctx, name, data, false)
	}
	// To open the file changes its time, by which locks expire, so a swap that is bound to fail does not.
	if err := s.checkTag(ctx, name, tag); err != nil {
		return "", err
	}
	turn, err := s.client.Append(path.Join(s.root, name))
	if exception := exceptionOf(err); errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrExist) ||
		exception == "AlreadyBeingCreatedException" || exception == "RecoveryInProgressException" {
		err = fs.ErrExist
	}
	if err != nil {
		return "", named(name, err)
	}
	defer func() { _ = s.closeFile(context.WithoutCancel(ctx), turn, name) }() // after a swap its file is gone
	if err := s.checkTag(ctx, name, tag); err != nil {
		return "", err
	}
	return s.publish(ctx, name, data, true)
}

func (s *Store) checkTag(ctx context.Context, name, tag string) error {
	found, err := s.ReadTagged(ctx, name)
	if errors.Is(err, fs.ErrNotExist) || err == nil && found.Tag != tag {
		return named(name, fs.ErrExist)
	}
	return err
}
