package storage

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

func tagOf(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// ReadTagged implements [Store].
func (l *Local) ReadTagged(ctx context.Context, name string) (Tagged, error) {
	file, err := l.Open(ctx, name)
	if err != nil {
		return Tagged{}, err
	}
	defer file.Close()
	info, err := file.(localFile).Stat()
	if err != nil {
		return Tagged{}, named(name, err)
	} else if file.Size() > maxTagged {
		return Tagged{}, fmt.Errorf("%s: the file has %d bytes, which is over the limit of %d", name, file.Size(), maxTagged)
	}
	data := make([]byte, file.Size())
	_, err = file.ReadAt(data, 0)
	return Tagged{data, tagOf(data), info.ModTime()}, err
}

// Swap implements [Store]. Those who swap take turns by a lock on the file's folder.
func (l *Local) Swap(ctx context.Context, name, tag string, data []byte) (string, error) {
	if tag == "" {
		return tagOf(data), l.PutIfAbsent(ctx, name, data)
	}
	full, err := l.resolve(ctx, name)
	if err != nil {
		return "", err
	}
	folder, err := os.Open(filepath.Dir(full))
	if err == nil {
		defer folder.Close()
		err = syscall.Flock(int(folder.Fd()), syscall.LOCK_EX)
	}
	var found Tagged
	if err = named(name, err); err == nil {
		found, err = l.ReadTagged(ctx, name)
	}
	if errors.Is(err, fs.ErrNotExist) || err == nil && found.Tag != tag {
		return "", &fileError{name, fs.ErrExist}
	} else if err != nil {
		return "", err
	}
	return tagOf(data), l.Put(ctx, name, data)
}
