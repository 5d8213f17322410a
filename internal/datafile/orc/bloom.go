package orc

import (
	"encoding/binary"
	"fmt"
	"math"
	"math/bits"
	"strings"

	"lakecomb/internal/bloom"
	"lakecomb/internal/column"
	"lakecomb/internal/datafile/rowrange"
	"lakecomb/internal/table"
)

// encodeBloomFilters writes a filter for each stride. Readers ask it only where the stride's bounds do not rule a value out.
func (w *leafEncoder) encodeBloomFilters() error {
	var index encoded
	for stride := range w.summaries {
		filter := bloom.New(int64(w.stride), w.leaf.bloomRate, 8)
		for _, word := range w.wordsOf(stride) {
			filter.Add(bloomHash(w.leaf.kind, w.v.Type, w.v.ValueOf(word)))
			if other, isZero := w.v.Type.OtherZero(word); isZero {
				filter.Add(bloomHash(w.leaf.kind, w.v.Type, other))
			}
		}
		var m encoded
		m.count(bloomHashes, int64(filter.Hashes))
		m.bytes(bloomBits, filter.Bits)
		index.bytes(listItems, m)
	}
	const utf8AndUTC = 1
	w.column.encoding.count(encodingBloom, utf8AndUTC)
	return w.indexStream(bloomStream, index)
}

func bloomHash(k kind, t table.Type, v table.Value) uint64 {
	switch {
	case t.Float():
		return bloom.HashInt(int64(math.Float64bits(t.FloatOf(v.Int))))
	case k == timestampKind || k == instantKind:
		return bloom.HashInt(momentOf(t, v).millis())
	case k == decimalKind:
		text := t.Format(v)
		if t.Scale > 0 {
			text = strings.TrimSuffix(strings.TrimRight(text, "0"), ".")
		}
		return hashBytes([]byte(text))
	case t.InBytes():
		return hashBytes(v.Bytes)
	}
	return bloom.HashInt(v.Int)
}

// hashBytes is Hive's Murmur3 of 64 bits. It runs one of the two lanes of the standard hash, so no library gives its result.
func hashBytes(data []byte) uint64 {
	scramble := func(block uint64) uint64 { return bits.RotateLeft64(block*0x87c37b91114253d5, 31) * 0x4cf5ad432745937f }
	hash := uint64(104729)
	rest := data
	for ; len(rest) >= 8; rest = rest[8:] {
		hash = bits.RotateLeft64(hash^scramble(binary.LittleEndian.Uint64(rest)), 27)*5 + 0x52dce729
	}
	var tail [8]byte
	copy(tail[:], rest)
	hash ^= scramble(binary.LittleEndian.Uint64(tail[:])) ^ uint64(len(data))
	hash = (hash ^ hash>>33) * 0xff51afd7ed558ccd
	hash = (hash ^ hash>>33) * 0xc4ceb9fe1a85ec53
	return hash ^ hash>>33
}

// ProbeFilter looks some values of a leaf up in its bloom filters, if it has any. The vector is the leaf in those rows, and
// the file must have been written with the reader's schema.
func (r *Reader) ProbeFilter(rows rowrange.Range, leaf int, v *column.Vector) error {
	n := r.sources[leaf].column()
	footer, err := r.footerOf(rows.Group)
	if err != nil || n == nil || r.stride == 0 {
		return r.named(err)
	}
	index, err := r.readMessage(footer.streams[streamID{n.id, bloomStream}])
	if err != nil || len(index) == 0 {
		return r.named(err)
	}
	for slot := range v.SampleSlots() {
		var m message
		if stride := (rows.From + int64(v.RowOf(slot))) / r.stride; stride < int64(len(index)) {
			m, _ = parse(index[stride].bytes)
		}
		filter := bloom.Filter{Bits: m.bytes(bloomBits), Hashes: int(m.count(bloomHashes))}
		if len(filter.Bits) == 0 || !filter.MayHave(bloomHash(n.kind, v.Type, v.Value(slot))) {
			return fmt.Errorf("%s: the bloom filter of column %q lacks one of its values", r.name, v.Name())
		}
	}
	return nil
}
