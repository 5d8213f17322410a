package orc

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"slices"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/flate"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"

	"lakecomb/internal/table"
	"lakecomb/internal/text"
)

// codec is a compression, by its number in the postscript.
type codec int64

const (
	codecNone codec = iota
	codecZlib
	codecSnappy
	codecLZO
	codecLZ4
	codecZstd
	codecBrotli
)

// A compressed stream is a row of blocks. Each has a header of three bytes: its length, doubled, plus one if it is
// stored as it is.
const (
	blockHeader = 3
	// blockSize is what a block that is written holds, and maxBlockSize the most that a header can tell.
	blockSize    = 256 << 10
	maxBlockSize = 1 << 23
)

var codecs = map[string]codec{"none": codecNone, "zlib": codecZlib, "snappy": codecSnappy, "lz4": codecLZ4, "zstd": codecZstd}

func codecNamed(name string) (codec, error) {
	c, known := codecs[name]
	if !known {
		hint := text.Suggest(name, slices.Sorted(maps.Keys(codecs)))
		return 0, table.Unsupportedf("cannot write ORC with the compression %q; %s", name, hint)
	}
	return c, nil
}

var (
	zstdReaders = sync.Pool{New: func() any {
		reader, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true)) // valid options
		return reader
	}}
	flateReaders = sync.Pool{New: func() any { return flate.NewReader(nil) }}

	errBlockSize = errors.New("a block is larger than the postscript allows")
)

// decompress puts a block into room, which must be longer than any block may be, and returns its length.
func (c codec) decompress(room, block []byte) (int, error) {
	switch c {
	case codecZstd:
		reader := zstdReaders.Get().(*zstd.Decoder)
		defer zstdReaders.Put(reader)
		plain, err := reader.DecodeAll(block, room[:0:len(room)])
		if len(plain) > 0 && &plain[0] != &room[0] {
			return copy(room, plain), err
		}
		return len(plain), err
	case codecSnappy:
		if n, err := s2.DecodedLen(block); err != nil || n > len(room) {
			return 0, errors.Join(errBlockSize, err)
		}
		plain, err := s2.Decode(room, block)
		return len(plain), err
	case codecLZ4:
		return lz4.UncompressBlock(block, room)
	case codecBrotli:
		return readInto(room, brotli.NewReader(bytes.NewReader(block)))
	}
	reader := flateReaders.Get().(io.Reader)
	defer flateReaders.Put(reader)
	if err := reader.(flate.Resetter).Reset(bytes.NewReader(block), nil); err != nil {
		return 0, err
	}
	return readInto(room, reader)
}

func readInto(room []byte, reader io.Reader) (n int, _ error) {
	for n < len(room) {
		more, err := reader.Read(room[n:])
		n += more
		if errors.Is(err, io.EOF) {
			return n, nil
		}
		if err != nil {
			return n, err
		}
	}
	return n, errBlockSize
}

// compressor keeps the state that a codec needs from block to block. It serves one thread.
type compressor struct {
	codec  codec
	level  int
	zstd   *zstd.Encoder
	flate  *flate.Writer
	lz4    *lz4.Compressor
	buffer []byte
}

// appendStream appends the stored form of a stream, and returns where each of its blocks starts within that, and then its end.
func (c *compressor) appendStream(dst, plain []byte) (_ []byte, starts []int64, _ error) {
	if c.codec == codecNone {
		return append(dst, plain...), nil, nil
	}
	first := len(dst)
	for block := range slices.Chunk(plain, blockSize) {
		starts = append(starts, int64(len(dst)-first))
		if err := c.compress(block); err != nil {
			return nil, nil, err
		}
		header := len(block)<<1 | 1
		if len(c.buffer) < len(block) {
			block = c.buffer
			header = len(block) << 1
		}
		dst = append(dst, byte(header), byte(header>>8), byte(header>>16))
		dst = append(dst, block...)
	}
	return dst, append(starts, int64(len(dst)-first)), nil
}

// compress leaves a block in the buffer.
func (c *compressor) compress(block []byte) (err error) {
	switch c.codec {
	case codecZstd:
		if c.zstd == nil {
			level := zstd.WithEncoderLevel(zstd.EncoderLevelFromZstd(c.level))
			c.zstd, err = zstd.NewWriter(nil, level, zstd.WithWindowSize(blockSize), zstd.WithEncoderCRC(false),
				zstd.WithAllLitEntropyCompression(true), zstd.WithEncoderConcurrency(1))
			if err != nil {
				return err
			}
		}
		c.buffer = c.zstd.EncodeAll(block, c.buffer[:0])
	case codecSnappy:
		c.buffer = s2.EncodeSnappyBetter(c.buffer[:cap(c.buffer)], block)
	case codecLZ4:
		if c.lz4 == nil {
			c.lz4 = new(lz4.Compressor)
			c.buffer = make([]byte, lz4.CompressBlockBound(blockSize))
		}
		n, err := c.lz4.CompressBlock(block, c.buffer[:cap(c.buffer)])
		c.buffer = c.buffer[:n]
		return err
	default:
		return c.deflate(block)
	}
	return nil
}

func (c *compressor) deflate(block []byte) (err error) {
	out := bytes.NewBuffer(c.buffer[:0])
	if c.flate == nil {
		if c.flate, err = flate.NewWriter(out, 6); err != nil {
			return err
		}
	}
	c.flate.Reset(out)
	_, err = c.flate.Write(block)
	err = errors.Join(err, c.flate.Close())
	c.buffer = out.Bytes()
	return err
}
