// Package logfile reads and writes the blocks of Hudi's log files. It must not know what their
// records mean.
//
//	"#HUDI#" | size | version | kind | header | length of the content | content | footer | size + 6
package logfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"maps"
	"slices"
)

// Kind says what a block's content is.
type Kind uint32

// The kinds of block.
const (
	Command Kind = 0
	Delete  Kind = 1
	Avro    Kind = 3
	HFile   Kind = 4
	Parquet Kind = 5
	// Changes are for readers of change data alone.
	Changes Kind = 6
)

// Key names an entry of a block's header.
type Key uint32

// The keys that Lakecomb uses.
const (
	Instant Key = 0
	// Target is the instant whose earlier blocks a command rolls back.
	Target Key = 1
	Schema Key = 2
	// CommandKind is "0" for a rollback, which is the only command.
	CommandKind Key = 3
	// Compacted lists the instants whose blocks this one sums up.
	Compacted       Key = 4
	RecordPositions Key = 5
	// Partial marks records that have only the columns that changed.
	Partial Key = 7
	// PositionsBase is the instant of the base file that the positions are in.
	PositionsBase Key = 8
)

const (
	magic         = "#HUDI#"
	formatVersion = 1
	// MaxHeader bounds a block's header, which is mostly a schema.
	MaxHeader = 64 << 20
)

// Block is one block of a file.
type Block struct {
	Kind    Kind
	Header  map[Key]string
	Content *io.SectionReader
}

// Encode returns a whole block.
func Encode(kind Kind, header map[Key]string, content []byte) []byte {
	be := binary.BigEndian
	block := be.AppendUint32(be.AppendUint32(be.AppendUint64([]byte(magic), 0), formatVersion), uint32(kind))
	block = be.AppendUint32(block, uint32(len(header)))
	for _, key := range slices.Sorted(maps.Keys(header)) {
		block = append(be.AppendUint32(be.AppendUint32(block, uint32(key)), uint32(len(header[key]))), header[key]...)
	}
	block = be.AppendUint32(append(be.AppendUint64(block, uint64(len(content))), content...), 0)
	be.PutUint64(block[len(magic):], uint64(len(block)-len(magic)))
	return be.AppendUint64(block, uint64(len(block)))
}

// cursor reads on through a stretch of a file. After an error it gives zeros.
type cursor struct {
	file    io.ReaderAt
	at, end int64
	err     error
}

// Damage is a fault in a file's bytes, as opposed to a failure to read them.
type Damage string

func (d Damage) Error() string { return string(d) }

const errShort = Damage("it is cut short, or a length in it is wrong")

func (c *cursor) take(n int64) []byte {
	if c.err == nil && (n < 0 || n > min(c.end-c.at, MaxHeader)) {
		c.err = errShort
	}
	if c.err != nil {
		return make([]byte, 8)
	}
	data := make([]byte, n)
	if n > 0 {
		_, c.err = c.file.ReadAt(data, c.at)
	}
	c.at += n
	return data
}

func (c *cursor) u32() uint32 { return binary.BigEndian.Uint32(c.take(4)) }
func (c *cursor) i64() int64  { return int64(binary.BigEndian.Uint64(c.take(8))) }

func damagedAt(offset int64, cause error) error {
	return fmt.Errorf("damaged log block at byte %d: %w", offset, cause)
}

// block reads the header of a block, whose content is then read from the file itself.
func (c *cursor) block(file io.ReaderAt) (block Block) {
	start := c.at
	if marked := bytes.Equal(c.take(int64(len(magic))), []byte(magic)); c.err == nil && !marked {
		c.err = Damage("it does not start as a block does")
	}
	size := c.i64()
	fits := size >= 8 && size <= c.end-c.at
	if fits { // otherwise the header may still say whose block it was
		c.end = c.at + size
	}
	if version := c.u32(); c.err == nil && version != formatVersion {
		c.err = Damage(fmt.Sprint("it has the unknown version ", version))
	}
	block = Block{Kind: Kind(c.u32()), Header: map[Key]string{}}
	for entries := c.u32(); entries > 0 && c.err == nil; entries-- {
		key := Key(c.u32())
		block.Header[key] = string(c.take(int64(c.u32())))
		if c.at-start > MaxHeader {
			c.err = errShort
		}
	}
	length := c.i64()
	content := c.at
	c.at = c.end - 8
	if stated := c.i64(); c.err == nil && (!fits || length < 0 || length > c.end-content-12 || stated != c.end-start-8) {
		c.err = errShort
	}
	block.Content = io.NewSectionReader(file, content, max(0, length))
	return block
}
