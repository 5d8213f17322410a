package spill

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync"

	"github.com/klauspost/compress/s2"
)

// chunkBytes is how much of each run is in memory during the merge.
const chunkBytes = 64 << 10

// runFile holds sorted runs as compressed chunks. The file has no name once it is open, so no other
// user can read it, and it is gone when the process ends, however that happens.
type runFile struct {
	dir string

	mu   sync.Mutex
	file *os.File
	size int64
	runs [][]extent
}

type extent struct {
	offset int64
	length int
}

func (f *runFile) failed(err error) error {
	return fmt.Errorf("the temporary file in %s: %w; free some space there, or set --temp-dir or --memory",
		cmp.Or(f.dir, os.TempDir()), cmp.Or(errors.Unwrap(err), err))
}

func (f *runFile) close() {
	if f.file != nil {
		_ = f.file.Close() // its content is no longer needed
	}
}

func (f *runFile) append(chunk []byte) (_ extent, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.file == nil {
		if f.file, err = os.CreateTemp(f.dir, "lakecomb-"); err == nil {
			err = os.Remove(f.file.Name())
		}
	}
	if err == nil {
		_, err = f.file.Write(chunk)
	}
	if err != nil {
		return extent{}, f.failed(err)
	}
	f.size += int64(len(chunk))
	return extent{f.size - int64(len(chunk)), len(chunk)}, nil
}

// writeRun takes a source that cannot fail.
func (f *runFile) writeRun(next source) error {
	var run []extent
	var plain, packed []byte
	for more := true; more; {
		key, value, _ := next()
		if more = key != nil; more {
			plain = appendRecord(plain, key, value)
		}
		if len(plain) >= chunkBytes || !more && len(plain) > 0 {
			packed = s2.Encode(packed[:cap(packed)], plain)
			chunk, err := f.append(packed)
			if err != nil {
				return err
			}
			run, plain = append(run, chunk), plain[:0]
		}
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.runs = append(f.runs, run)
	return nil
}

// sources are all to be used on one thread.
func (f *runFile) sources() []source {
	var sources []source
	var packed []byte
	for _, run := range f.runs {
		var plain, rest []byte
		sources = append(sources, func() (key, value []byte, err error) {
			if len(rest) == 0 && len(run) > 0 {
				packed = slices.Grow(packed[:0], run[0].length)[:run[0].length]
				if _, err = f.file.ReadAt(packed, run[0].offset); err == nil {
					plain, err = s2.Decode(plain[:cap(plain)], packed)
				}
				if err != nil {
					return nil, nil, f.failed(err)
				}
				run, rest = run[1:], plain
			}
			if len(rest) > 0 {
				key, value, rest = split(rest)
			}
			return key, value, nil
		})
	}
	return sources
}
