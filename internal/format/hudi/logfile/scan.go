package logfile

import (
	"bytes"
	"errors"
	"io"
)

// Gap is a stretch of a file that is no block, such as a writer leaves when it dies.
type Gap struct {
	Offset int64
	// Instant is what the header of the broken block names, if that much can be read.
	Instant string
	// Last is set if no block follows.
	Last  bool
	Cause error
}

// Scan returns the blocks of a file, without reading their content. After damage it goes on at the next
// block, as Hudi's readers do, because a later writer may have appended to the file.
func Scan(file io.ReaderAt, size int64) (blocks []Block, gaps []Gap, err error) {
	headers := &window{file: file, size: size}
	inGap := false
	for offset := int64(0); offset < size; {
		c := &cursor{file: headers, at: offset, end: size}
		block := c.block(file)
		if c.err == nil {
			if inGap {
				gaps[len(gaps)-1].Last = false
			}
			blocks = append(blocks, block)
			inGap = false
			offset = c.end
			continue
		}
		if !errors.As(c.err, new(Damage)) {
			return nil, nil, c.err
		}
		if !inGap {
			gaps = append(gaps, Gap{Offset: offset, Instant: block.Header[Instant], Last: true, Cause: damagedAt(offset, c.err)})
		}
		inGap = true
		if offset, err = headers.nextMagic(offset + 1); err != nil {
			return nil, nil, err
		}
	}
	return blocks, gaps, nil
}

// windowSize covers the end of one block and the header of the next, so that a remote file takes one request a block.
const windowSize = 32 << 10

// window serves small reads from the stretch of a file that it read last.
type window struct {
	file   io.ReaderAt
	size   int64
	offset int64
	data   []byte
}

func (w *window) ReadAt(p []byte, offset int64) (int, error) {
	data, err := w.from(offset, int64(len(p)))
	return copy(p, data), err
}

// from returns at least so many bytes from an offset on, all of which the file must have.
func (w *window) from(offset, least int64) ([]byte, error) {
	if offset < w.offset || offset+least > w.offset+int64(len(w.data)) {
		data := make([]byte, min(max(least, windowSize), w.size-offset))
		if _, err := w.file.ReadAt(data, offset); err != nil {
			return nil, err
		}
		w.offset, w.data = offset, data
	}
	return w.data[offset-w.offset:], nil
}

// nextMagic returns where a block may next begin, or the file's size.
func (w *window) nextMagic(offset int64) (int64, error) {
	for offset+int64(len(magic)) <= w.size {
		data, err := w.from(offset, int64(len(magic)))
		if err != nil {
			return 0, err
		}
		if at := bytes.Index(data, []byte(magic)); at >= 0 {
			return offset + int64(at), nil
		}
		offset += int64(len(data) - len(magic) + 1)
	}
	return w.size, nil
}
