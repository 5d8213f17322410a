// Package bloom builds what a Hudi base file's footer says of its record keys: a bloom filter and
// their range. Upserts look for a key only in the files that these admit. It does no I/O.
package bloom

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"errors"
	"math"
	"slices"

	"lakecomb/internal/table"
)

// The entries of a base file's footer.
const (
	FilterEntry = "org.apache.hudi.bloomfilter"
	KindEntry   = "hoodie_bloom_filter_type_code"
	MinEntry    = "hoodie_min_record_key"
	MaxEntry    = "hoodie_max_record_key"
)

// Shape is the size of a filter. It gets another row of bits for each so many Entries, until it has
// room for MaxEntries. Further keys crowd the rows.
type Shape struct {
	Entries, MaxEntries int
	FalsePositives      float64
}

// Bits returns the length of a row.
func (s Shape) Bits() int {
	return int(math.Ceil(float64(s.Entries) * -math.Log(s.FalsePositives) / (math.Ln2 * math.Ln2)))
}

// Rows returns the most rows that a filter gets.
func (s Shape) Rows() int { return max(1, (s.MaxEntries+s.Entries-1)/s.Entries) }

// Index is the filter and the range of one file.
type Index struct {
	shape        Shape
	bits, hashes int
	rows         [][]byte
	keys         int
	// full is set if every bit is, from the start.
	full     bool
	min, max []byte
	// waiting has keys by their number of blocks.
	waiting [mostBlocks + 1]batch
}

// New starts the index of a file with at least that many keys.
func New(shape Shape, keys int64) *Index {
	x := &Index{shape: shape, bits: shape.Bits()}
	x.hashes = int(math.Ceil(math.Ln2 * float64(x.bits) / float64(shape.Entries)))
	// So many keys may make a filter admit nearly everything. Then hashing them would gain nothing.
	set := 1 - math.Exp(-float64(keys)*float64(x.hashes)/float64(x.bits*shape.Rows()))
	x.full = math.Pow(set, float64(x.hashes)) > 0.99
	if x.full {
		x.rows = slices.Repeat([][]byte{bytes.Repeat([]byte{0xff}, (x.bits+7)/8)}, shape.Rows())
	}
	return x
}

// Add includes a key.
func (x *Index) Add(key []byte) error {
	if len(key) == 0 {
		return errors.New("a row has no record key")
	}
	if x.keys == 0 || table.CompareUTF16(key, x.min) < 0 {
		x.min = append(x.min[:0], key...)
	}
	if x.keys == 0 || table.CompareUTF16(key, x.max) > 0 {
		x.max = append(x.max[:0], key...)
	}
	if !x.full {
		x.set(x.row(), key)
	}
	x.keys++
	return nil
}

func (x *Index) row() []byte {
	if room := x.shape.Rows() * x.shape.Entries; x.keys >= room {
		return x.rows[max(0, x.keys-room-1)%len(x.rows)]
	}
	if x.keys == len(x.rows)*x.shape.Entries {
		x.rows = append(x.rows, make([]byte, (x.bits+7)/8))
	}
	return x.rows[len(x.rows)-1]
}

// Entries returns the keys and values for the footer.
func (x *Index) Entries() map[string]string {
	x.settle()
	if len(x.rows) == 0 { // Hudi's bloom index expects a filter even in a file without rows
		x.row()
	}
	be := binary.BigEndian
	const version, murmur = math.MaxUint32, 1
	header := be.AppendUint32(append(be.AppendUint32(be.AppendUint32(nil, version), uint32(x.hashes)), murmur), uint32(x.bits))
	data := be.AppendUint32(slices.Clone(header), uint32(x.shape.Entries))
	data = be.AppendUint32(be.AppendUint32(data, uint32(max(0, x.keys-(len(x.rows)-1)*x.shape.Entries))), uint32(len(x.rows)))
	for _, row := range x.rows {
		data = append(append(data, header...), row...)
	}
	entries := map[string]string{FilterEntry: base64.StdEncoding.EncodeToString(data), KindEntry: "DYNAMIC_V0"}
	if x.keys > 0 {
		entries[MinEntry], entries[MaxEntry] = string(x.min), string(x.max)
	}
	return entries
}
