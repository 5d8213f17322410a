package hfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"

	"github.com/klauspost/compress/gzip"
	"google.golang.org/protobuf/encoding/protowire"
)

// MaxKey is the longest key that the format can hold.
const MaxKey = math.MaxInt16

const blockSize = 1 << 20

// cellSuffix follows each key: no column family, the latest possible time, and the type "put".
const cellSuffix = "\x00\x7f\xff\xff\xff\xff\xff\xff\xff\x04"

// Writer builds a file in memory, compressed with gzip. Its zero value is an empty file.
type Writer struct {
	out         bytes.Buffer
	gzip        *gzip.Writer
	data, index []byte
	lastCell    []byte
	// previous has the offset of the last block of each kind.
	previous map[string]int64

	// drained is how many bytes have left out.
	drained int
	// extraInfo is further entries of the file info, and metaName and meta the one meta block, if any.
	extraInfo []byte
	metaName  string
	meta      []byte

	blocks, entries, keyBytes, valueBytes, plainSize uint64
}

// Entries returns how many keys there are so far.
func (w *Writer) Entries() int { return int(w.entries) }

// PlainSize returns the size so far, before compression.
func (w *Writer) PlainSize() int { return int(w.plainSize) + len(w.data) }

// Add appends an entry. Keys must ascend as bytes.
func (w *Writer) Add(key, value []byte) error {
	if len(key) > MaxKey {
		return fmt.Errorf("a key of %d bytes is over the limit of %d", len(key), MaxKey)
	}
	if w.entries > 0 && bytes.Compare(key, w.lastCell[2:len(w.lastCell)-len(cellSuffix)]) <= 0 {
		return fmt.Errorf("the key %q is out of order", key)
	}
	w.lastCell = append(append(binary.BigEndian.AppendUint16(w.lastCell[:0], uint16(len(key))), key...), cellSuffix...)
	w.data = binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(w.data, uint32(len(w.lastCell))), uint32(len(value)))
	w.data = append(append(append(w.data, w.lastCell...), value...), 0)
	w.entries++
	w.keyBytes += uint64(len(w.lastCell))
	w.valueBytes += uint64(len(value))
	if len(w.data) >= blockSize {
		w.flush()
	}
	return nil
}

func (w *Writer) flush() {
	if len(w.data) == 0 {
		return
	}
	offset := w.block(dataMagic, w.data)
	firstCell := w.data[8 : 8+binary.BigEndian.Uint32(w.data)]
	w.index = w.appendIndexEntry(w.index, offset, firstCell)
	w.data = w.data[:0]
	w.blocks++
}

// appendIndexEntry appends that of the last block.
func (w *Writer) appendIndexEntry(index []byte, offset uint64, key []byte) []byte {
	index = binary.BigEndian.AppendUint32(
		binary.BigEndian.AppendUint64(index, offset),
		uint32(uint64(w.drained+w.out.Len())-offset),
	)
	return append(appendHadoopLength(index, len(key)), key...)
}

// Drain returns the bytes of the file that are ready, which last until the next call of any method.
// [Writer.Finish] then returns only the rest.
func (w *Writer) Drain() []byte {
	w.drained += w.out.Len()
	return w.out.Next(w.out.Len())
}

// SetMeta gives the file a meta block.
func (w *Writer) SetMeta(name string, content []byte) { w.metaName, w.meta = name, content }

// AddInfo adds an entry to the file info.
func (w *Writer) AddInfo(key, value string) {
	w.extraInfo = appendInfo(w.extraInfo, key, []byte(value))
}

func appendInfo(message []byte, key string, value []byte) []byte {
	return appendBytesField(message, 1, appendBytesField(appendBytesField(nil, 1, []byte(key)), 2, value))
}

// appendHadoopLength appends a number as Hadoop does: itself up to 127, else after a count of its bytes.
func appendHadoopLength(dst []byte, n int) []byte {
	if n <= math.MaxInt8 {
		return append(dst, byte(n))
	}
	width := (bits.Len(uint(n)) + 7) / 8
	return append(append(dst, byte(-112-width)), binary.BigEndian.AppendUint32(nil, uint32(n))[4-width:]...)
}

// block appends a block, and returns its offset. Writes to memory do not fail.
func (w *Writer) block(magic string, data []byte) uint64 {
	if w.gzip == nil {
		w.gzip, _ = gzip.NewWriterLevel(nil, gzip.BestSpeed)
		w.previous = map[string]int64{dataMagic: -1, indexMagic: -1, infoMagic: -1, metaMagic: -1}
	}
	start := w.out.Len()
	offset := w.drained + start
	w.out.Write(make([]byte, headerSize))
	w.gzip.Reset(&w.out)
	_, _ = w.gzip.Write(data)
	_ = w.gzip.Close()

	block := w.out.Bytes()[start:]
	spans := (len(block) + checksumSpan - 1) / checksumSpan
	header := binary.BigEndian.AppendUint32(append(block[:0], magic...), uint32(len(block)-headerSize+4*spans))
	header = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint32(header, uint32(len(data))), uint64(w.previous[magic]))
	_ = binary.BigEndian.AppendUint32(
		binary.BigEndian.AppendUint32(append(header, checksumCRC32C), checksumSpan),
		uint32(len(block)),
	)
	var sums []byte
	for at := 0; at < len(block); at += checksumSpan {
		sums = binary.BigEndian.AppendUint32(sums, checksum(block[at:min(len(block), at+checksumSpan)]))
	}
	w.out.Write(sums)
	w.previous[magic], w.plainSize = int64(offset), w.plainSize+uint64(headerSize+len(data))
	return uint64(offset)
}

func appendBytesField(dst []byte, field protowire.Number, data []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(dst, field, protowire.BytesType), data)
}

// Finish returns the file, whose values have that Avro schema.
func (w *Writer) Finish(schema string) []byte {
	w.flush()
	var metaIndex []byte
	var metaBlocks uint64
	if w.metaName != "" {
		metaIndex, metaBlocks = w.appendIndexEntry(nil, w.block(metaMagic, w.meta), []byte(w.metaName)), 1
	}
	indexOffset := w.block(indexMagic, w.index)
	w.block(indexMagic, metaIndex)
	infoOffset := w.block(infoMagic, protowire.AppendBytes([]byte("PBUF"), w.info(schema)))

	firstData := min(0, w.previous[dataMagic])
	var message []byte
	for field, number := range []uint64{
		fieldInfoOffset: infoOffset, fieldIndexOffset: indexOffset, fieldIndexSize: uint64(len(w.index)), fieldPlainSize: w.plainSize,
		fieldDataBlocks: w.blocks, fieldMetaBlocks: metaBlocks, fieldEntries: w.entries, fieldIndexLevels: 1,
		fieldFirstData: uint64(firstData), fieldLastData: uint64(w.previous[dataMagic]), fieldCodec: gzipCodec,
	} {
		if field == fieldComparator {
			message = appendBytesField(message, fieldComparator, []byte("org.apache.hudi.io.storage.HoodieHBaseKVComparator"))
		} else if field > 0 {
			message = protowire.AppendVarint(protowire.AppendTag(message, protowire.Number(field), protowire.VarintType), number)
		}
	}
	trailer := make([]byte, trailerSize)
	copy(trailer, protowire.AppendBytes([]byte(trailerMagic), message))
	const minorVersion = 3
	trailer[trailerSize-4], trailer[trailerSize-1] = minorVersion, majorVersion
	w.out.Write(trailer)
	return w.out.Bytes()
}

func (w *Writer) info(schema string) (message []byte) {
	number := func(n uint64) []byte { return binary.BigEndian.AppendUint32(nil, uint32(n)) }
	add := func(key string, value []byte) { message = appendInfo(message, key, value) }
	add("KEY_VALUE_VERSION", number(1)) // entries have sequence numbers
	add("MAX_MEMSTORE_TS_KEY", make([]byte, 8))
	add("hfile.AVG_KEY_LEN", number(w.keyBytes/max(1, w.entries)))
	add("hfile.AVG_VALUE_LEN", number(w.valueBytes/max(1, w.entries)))
	if w.entries > 0 {
		add("hfile.LASTKEY", w.lastCell)
	}
	add(SchemaKey, []byte(schema))
	return append(message, w.extraInfo...)
}
