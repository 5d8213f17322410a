package parquet

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"maps"
	"slices"
	"sync"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/zstd"
	"github.com/parquet-go/parquet-go/format"
	"github.com/pierrec/lz4/v4"

	"lakecomb/internal/table"
	"lakecomb/internal/text"
)

var codecs = map[string]format.CompressionCodec{
	"none": format.Uncompressed, "uncompressed": format.Uncompressed, "zstd": format.Zstd, "snappy": format.Snappy,
	"gzip": format.Gzip, "brotli": format.Brotli, "lz4": format.Lz4, "lz4_raw": format.Lz4Raw,
}

func codecNamed(name string) (format.CompressionCodec, error) {
	codec, ok := codecs[name]
	if !ok {
		return 0, table.Unsupportedf(
			"cannot write the compression %q; %s",
			name,
			text.Suggest(name, slices.Sorted(maps.Keys(codecs))),
		)
	}
	return codec, nil
}

func checkCodec(codec format.CompressionCodec) error {
	if codec < format.Uncompressed || codec > format.Lz4Raw || codec == format.LZO {
		return table.Unsupportedf("the compression %s is not supported", codec)
	}
	return nil
}

var zstdDecoders = sync.Pool{New: func() any {
	decoder, _ := zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true)) // the options are valid
	return decoder
}}

var errPageSize = errors.New("a page does not have the size that its header gives")

// decompress fills dst, which has the size that the page's header gives, and never allocates more.
func decompress(codec format.CompressionCodec, dst, src []byte) ([]byte, error) {
	var n int
	var err error
	switch codec {
	case format.Uncompressed:
		n = len(src)
		copy(dst, src)
	case format.Zstd:
		decoder := zstdDecoders.Get().(*zstd.Decoder)
		defer zstdDecoders.Put(decoder)
		var out []byte
		out, err = decoder.DecodeAll(src, dst[:0])
		n = len(out)
		if n > 0 && n == len(dst) && &out[0] != &dst[0] {
			copy(dst, out)
		}
	case format.Snappy:
		n, err = s2.DecodedLen(src)
		if err == nil && n == len(dst) {
			_, err = s2.Decode(dst, src)
		}
	case format.Gzip:
		var reader *gzip.Reader
		reader, err = gzip.NewReader(bytes.NewReader(src))
		if err == nil {
			n, err = io.ReadFull(reader, dst)
		}
	case format.Brotli:
		n, err = io.ReadFull(brotli.NewReader(bytes.NewReader(src)), dst)
	case format.Lz4:
		if hadoopLZ4(dst, src) {
			return dst, nil
		}
		fallthrough // older C++ writers gave this name to a bare block
	case format.Lz4Raw:
		n, err = lz4.UncompressBlock(src, dst)
	}
	if err == nil && n != len(dst) {
		err = errPageSize
	}
	return dst, err
}

// hadoopLZ4 reads Hadoop's framing: a frame's plain length, then blocks, each after its own length.
func hadoopLZ4(dst, src []byte) bool {
	next := func() int {
		if len(src) < 4 {
			return -1
		}
		length := int(binary.BigEndian.Uint32(src))
		src = src[4:]
		return length
	}
	for len(src) > 0 {
		plain := next()
		if plain < 0 || plain > len(dst) {
			return false
		}
		for plain > 0 {
			length := next()
			if length <= 0 || length > len(src) {
				return false
			}
			n, err := lz4.UncompressBlock(src[:length], dst[:plain])
			if err != nil {
				return false
			}
			src = src[length:]
			dst = dst[n:]
			plain -= n
		}
	}
	return len(dst) == 0
}

// compressor keeps the state that a codec needs from page to page. It serves one thread.
type compressor struct {
	codec  format.CompressionCodec
	level  int
	zstd   *zstd.Encoder
	gzip   *gzip.Writer
	lz4    *lz4.Compressor
	buffer []byte

	numbers numberFrames
	trial   numberTrial
}

// numberTrial is what came of compressing a page of numbers both ways. It holds for a few like pages of the same chunk.
type numberTrial struct {
	varying, pagesLeft int
	won                bool
}

// compressNumbers is compress for a page that has plain 64-bit integers from start on. Only the general compressor finds
// numbers that repeat or ascend, so [numberFrames] is used where it proves to be no larger.
func (c *compressor) compressNumbers(page []byte, start int) ([]byte, error) {
	if c.codec != format.Zstd {
		return c.compress(page)
	}
	varying := varyingBytes(page[start:])
	if varying == 0 {
		return c.compress(page)
	}
	if c.trial.pagesLeft > 0 && c.trial.varying == varying {
		c.trial.pagesLeft--
		if c.trial.won {
			return c.numbers.compress(page, start, varying)
		}
		return c.compress(page)
	}
	general, err := c.compress(page)
	if err != nil {
		return nil, err
	}
	special, err := c.numbers.compress(page, start, varying)
	c.trial = numberTrial{varying: varying, pagesLeft: 12, won: len(special) <= len(general)}
	if c.trial.won {
		return special, err
	}
	return general, err
}

// compress returns the page in memory that the next call reuses.
func (c *compressor) compress(page []byte) (_ []byte, err error) {
	switch c.codec {
	case format.Uncompressed:
		return page, nil
	case format.Zstd:
		if c.zstd == nil {
			c.zstd, err = zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.EncoderLevelFromZstd(c.level)),
				zstd.WithEncoderConcurrency(1), zstd.WithEncoderCRC(false), zstd.WithZeroFrames(true),
				zstd.WithAllLitEntropyCompression(true), zstd.WithWindowSize(1<<20))
			if err != nil {
				return nil, err
			}
		}
		c.buffer = c.zstd.EncodeAll(page, c.buffer[:0])
	case format.Snappy:
		c.buffer = s2.EncodeSnappy(c.buffer[:cap(c.buffer)], page)
	case format.Gzip, format.Brotli:
		err = c.stream(page)
	case format.Lz4Raw:
		c.buffer, err = c.appendLZ4(c.buffer[:0], page)
	case format.Lz4:
		err = c.hadoopLZ4(page)
	}
	return c.buffer, err
}

func (c *compressor) stream(page []byte) error {
	out := bytes.NewBuffer(c.buffer[:0])
	var w io.WriteCloser
	switch {
	case c.codec == format.Brotli:
		w = brotli.NewWriterLevel(out, 1)
	case c.gzip == nil:
		c.gzip = gzip.NewWriter(out)
		w = c.gzip
	default:
		c.gzip.Reset(out)
		w = c.gzip
	}
	_, err := w.Write(page)
	err = errors.Join(err, w.Close())
	c.buffer = out.Bytes()
	return err
}

func (c *compressor) appendLZ4(dst, block []byte) ([]byte, error) {
	if c.lz4 == nil {
		c.lz4 = new(lz4.Compressor)
	}
	start := len(dst)
	n, err := c.lz4.CompressBlock(block, grow(&dst, lz4.CompressBlockBound(len(block))))
	return dst[:start+n], err
}

func (c *compressor) hadoopLZ4(page []byte) (err error) {
	const frame = 128 << 10 // Hadoop's reader holds 256 KiB by default
	c.buffer = c.buffer[:0]
	for block := range slices.Chunk(page, frame) {
		c.buffer = binary.BigEndian.AppendUint64(c.buffer, uint64(len(block))<<32)
		start := len(c.buffer)
		if c.buffer, err = c.appendLZ4(c.buffer, block); err != nil {
			return err
		}
		binary.BigEndian.PutUint32(c.buffer[start-4:], uint32(len(c.buffer)-start))
	}
	return nil
}
