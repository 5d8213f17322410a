package logfile

import (
	"bufio"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"lakecomb/internal/bitmap"
)

// ErrKryo is for a block of deletes in an encoding that only Java reads.
var ErrKryo = fmt.Errorf("%w: deletes as Hudi wrote them before 0.14", errors.ErrUnsupported)

// avroVersion is the first version of a block of deletes that is in Avro, and the one that Lakecomb writes.
const avroVersion = 3

// Content reads through a block of Avro records, or of deletes, from its start. After an error it gives zeros.
type Content struct {
	// Left is the number of records still to come.
	Left int64
	Err  error

	in *bufio.Reader
	// bytes is how many of the block are still to come.
	bytes int64
}

// Read begins on a block's content, which it fetches so many bytes at a time.
func (b Block) Read(bufferSize int64) *Content {
	size := b.Content.Size()
	c := &Content{in: bufio.NewReaderSize(io.NewSectionReader(b.Content, 0, size), int(min(bufferSize, size))), bytes: size}
	version := c.u32()
	c.Left = int64(c.u32())
	switch {
	case b.Kind == Delete && version < avroVersion:
		c.fail(ErrKryo)
	case version < 1 || version > avroVersion:
		c.fail(Damage(fmt.Sprint("its content has the unknown version ", version)))
	case b.Kind == Delete:
		c.Left = c.count()
	}
	if c.Left > c.bytes {
		c.fail(errShort)
	}
	return c
}

func (c *Content) fail(err error) {
	if c.Err == nil {
		c.Err = err
	}
	c.Left = 0
}

// take appends the next n bytes.
func (c *Content) take(dst []byte, n int64) []byte {
	if n < 0 || n > c.bytes {
		c.fail(errShort)
	}
	if c.Err != nil {
		return dst
	}
	c.bytes -= n
	start := len(dst)
	dst = slices.Grow(dst, int(n))[:start+int(n)]
	if _, err := io.ReadFull(c.in, dst[start:]); err != nil {
		c.fail(err)
	}
	return dst
}

// ReadByte returns the next byte, for the decoder of varints.
func (c *Content) ReadByte() (byte, error) {
	if c.bytes == 0 {
		c.fail(errShort)
	}
	if c.Err != nil {
		return 0, c.Err
	}
	c.bytes--
	b, err := c.in.ReadByte()
	if err != nil {
		c.fail(err)
	}
	return b, err
}

func (c *Content) u32() (n uint32) {
	for range 4 {
		b, _ := c.ReadByte()
		n = n<<8 | uint32(b)
	}
	return n
}

// Record appends the next record of an Avro block.
func (c *Content) Record(dst []byte) []byte {
	c.Left--
	return c.take(dst, int64(c.u32()))
}

// EncodeRecords returns the content of a block of Avro records.
func EncodeRecords(records [][]byte) []byte {
	be := binary.BigEndian
	content := be.AppendUint32(be.AppendUint32(nil, avroVersion), uint32(len(records)))
	for _, record := range records {
		content = append(be.AppendUint32(content, uint32(len(record))), record...)
	}
	return content
}

// Positions returns where the base file of an instant has the rows of the block's records, which are in that order.
// It returns nil if the block does not say.
func (b Block) Positions(baseInstant string) (*roaring.Bitmap, error) {
	if b.Header[RecordPositions] == "" || b.Header[PositionsBase] != baseInstant {
		return nil, nil
	}
	stored, err := base64.StdEncoding.DecodeString(b.Header[RecordPositions])
	if err != nil {
		return nil, Damage("its record positions are not in base64")
	}
	// The set has 64 bits: a count of bitmaps, and for each its upper 32 bits. No file has rows beyond the first.
	const oneBitmapAtZero = "\x01\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00"
	if len(stored) < len(oneBitmapAtZero) || string(stored[:len(oneBitmapAtZero)]) != oneBitmapAtZero {
		return nil, nil
	}
	return bitmap.Decode32(stored[len(oneBitmapAtZero):])
}
