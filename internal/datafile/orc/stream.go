package orc

import (
	"errors"
	"io"
	"slices"
	"sync"

	"lakecomb/internal/storage"
)

// streamKind says what a stream holds of its column.
type streamKind int64

const (
	presentStream    streamKind = 0
	dataStream       streamKind = 1
	lengthStream     streamKind = 2
	dictionaryStream streamKind = 3
	secondaryStream  streamKind = 5
	rowIndexStream   streamKind = 6
	bloomStream      streamKind = 8
)

var errShort = errors.New("a stream ends too soon")

// readFailure is an error of the store, which says nothing of the file.
type readFailure struct{ error }

func (f readFailure) Unwrap() error { return f.error }

// stream gives the plain bytes of a stretch of a file, and holds only a few blocks of them at a time.
type stream struct {
	file *File
	// rest is what has not been fetched. ahead is how much to fetch at once.
	rest  storage.Span
	ahead int64
	// stored has been fetched but not decompressed, and plain has been decompressed but not taken.
	stored, plain []byte
	// Those two lie in these.
	storedRoom, plainRoom []byte
}

var streams = sync.Pool{New: func() any { return new(stream) }}

// maxFetch bounds the stored bytes that one stream holds.
const maxFetch = 4 << 20

// openStream returns a stream of which about a share will be read.
func (f *File) openStream(span storage.Span, share float64) *stream {
	s := streams.Get().(*stream)
	s.file = f
	s.rest = span
	s.ahead = min(int64(share*float64(span.Length))+64<<10, maxFetch)
	s.stored, s.plain = nil, nil
	return s
}

func (s *stream) close() {
	s.file = nil
	streams.Put(s)
}

// fetch makes at least n stored bytes available.
func (s *stream) fetch(n int) error {
	missing := int64(n - len(s.stored))
	if missing <= 0 {
		return nil
	}
	if missing > s.rest.Length {
		return errShort
	}
	more := min(max(missing, s.ahead), s.rest.Length)
	kept := len(s.stored)
	s.storedRoom = slices.Grow(append(s.storedRoom[:0], s.stored...), int(more))
	s.stored = s.storedRoom[:kept+int(more)]
	if n, err := s.file.file.ReadAt(s.stored[kept:], s.rest.Offset); int64(n) < more {
		return readFailure{errors.Join(err, io.ErrUnexpectedEOF)}
	}
	s.rest = storage.Span{Offset: s.rest.Offset + more, Length: s.rest.Length - more}
	return nil
}

// fill makes n plain bytes available, or all that are left.
func (s *stream) fill(n int) error {
	for len(s.plain) < n && int64(len(s.stored))+s.rest.Length > 0 {
		s.plainRoom = append(s.plainRoom[:0], s.plain...)
		if err := s.appendBlock(); err != nil {
			return err
		}
		s.plain = s.plainRoom
	}
	return nil
}

func (s *stream) appendBlock() error {
	if s.file.codec == codecNone {
		err := s.fetch(1)
		s.plainRoom = append(s.plainRoom, s.stored...)
		s.stored = nil
		return err
	}
	if err := s.fetch(blockHeader); err != nil {
		return err
	}
	header := int(s.stored[0]) | int(s.stored[1])<<8 | int(s.stored[2])<<16
	end := blockHeader + header>>1
	if err := s.fetch(end); err != nil {
		return err
	}
	block := s.stored[blockHeader:end]
	s.stored = s.stored[end:]
	if header&1 == 1 {
		s.plainRoom = append(s.plainRoom, block...)
		return nil
	}
	const slack = 64 // decoders take their fast path only with room to spare
	kept := len(s.plainRoom)
	s.plainRoom = slices.Grow(s.plainRoom, s.file.blockSize+slack)
	n, err := s.file.codec.decompress(s.plainRoom[kept:kept+s.file.blockSize+slack], block)
	if err == nil {
		s.plainRoom = s.plainRoom[:kept+n]
	}
	return err
}

// take returns the next n bytes, which the next call may overwrite. It is for no more than about a block.
func (s *stream) take(n int) ([]byte, error) {
	if len(s.plain) < n {
		if err := s.fill(n); err != nil {
			return nil, err
		}
		if len(s.plain) < n {
			return nil, errShort
		}
	}
	taken := s.plain[:n]
	s.plain = s.plain[n:]
	return taken, nil
}

// next returns from one to n of the next bytes.
func (s *stream) next(n int64) ([]byte, error) {
	if err := s.fill(1); err != nil {
		return nil, err
	}
	return s.take(int(max(1, min(n, int64(len(s.plain))))))
}

// appendTo appends the next n bytes. The memory grows only as they turn out to be there.
func (s *stream) appendTo(dst []byte, n int64) ([]byte, error) {
	for n > 0 {
		piece, err := s.next(n)
		if err != nil {
			return nil, err
		}
		dst = append(dst, piece...)
		n -= int64(len(piece))
	}
	return dst, nil
}

func (s *stream) skip(n int64) error {
	for n > 0 {
		piece, err := s.next(n)
		if err != nil {
			return err
		}
		n -= int64(len(piece))
	}
	return nil
}

// maxMessage is ten times the statistics of a file with 10,000 columns and 100 stripes.
const maxMessage = 256 << 20

// readMessage parses a whole stretch of the file.
func (f *File) readMessage(span storage.Span) (message, error) {
	s := f.openStream(span, 1)
	defer s.close()
	var data []byte
	for {
		if err := s.fill(1); err != nil {
			return nil, err
		}
		if len(s.plain) == 0 {
			return parse(data)
		}
		if len(data) > maxMessage {
			return nil, errors.New("a message is larger than 256 MiB")
		}
		data = append(data, s.plain...)
		s.plain = nil
	}
}
