package parquet

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"strings"

	"github.com/cespare/xxhash/v2"
	"github.com/parquet-go/parquet-go/bloom"
	"github.com/parquet-go/parquet-go/format"

	"lakecomb/internal/column"
	"lakecomb/internal/datafile/rowrange"
	"lakecomb/internal/table"
)

// maxBloomBytes is the largest filter that Java reads.
const maxBloomBytes = 128 << 20

// bloomFor returns what an encoding asks of a leaf. Its rate is zero if that is nothing.
func bloomFor(encoding table.Encoding, leaf *writtenLeaf) table.BloomFilter {
	if leaf.physical == format.Boolean {
		return table.BloomFilter{}
	}
	if own, named := encoding.BloomFilters[strings.Join(leaf.path, ".")]; named {
		return own
	}
	return encoding.BloomFilters[""]
}

// bloomBytes returns the size of a filter for that many values, which is a power of two.
func bloomBytes(asked table.BloomFilter, values int) int {
	items := float64(max(asked.Items, 1))
	if asked.Items == 0 {
		items = float64(values)
	}
	needed := -items / math.Log(1-math.Pow(asked.Rate, 1.0/8)) // each value sets eight bits
	size := 1 << bits.Len(uint(max(1, min(needed, maxBloomBytes))-1))
	limit := 1 << (bits.Len(uint(min(max(asked.MaxBytes, 1), maxBloomBytes))) - 1)
	return max(bloom.BlockSize, min(size, limit))
}

// encodeBloom returns the header and the bits of a filter of some words.
func (w *chunkEncoder) encodeBloom(asked table.BloomFilter, words []int64) ([]byte, error) {
	filter := make(bloom.SplitBlockFilter, bloomBytes(asked, len(words))/bloom.BlockSize)
	for _, word := range words {
		w.page = w.leaf.appendValue(w.page[:0], w.v.ValueOf(word))
		filter.Insert(xxhash.Sum64(w.page))
		if other, isZero := w.v.Type.OtherZero(word); isZero {
			filter.Insert(xxhash.Sum64(w.leaf.appendValue(w.page[:0], other)))
		}
	}
	header := format.BloomFilterHeader{NumBytes: int32(len(filter.Bytes()))}
	header.Algorithm.Value = &format.SplitBlockAlgorithm{}
	header.Hash.Value = &format.XxHash{}
	header.Compression.Value = &format.BloomFilterUncompressed{}
	encoded, err := appendThrift(nil, &header)
	return append(encoded, filter.Bytes()...), err
}

// writeBlooms writes the filters of the last row group behind it, so that they need not wait in memory for the footer.
func (w *Writer) writeBlooms(chunks []*Chunk) error {
	group := &w.footer.RowGroups[len(w.footer.RowGroups)-1]
	for i, chunk := range chunks {
		if chunk.bloom == nil {
			continue
		}
		meta := &group.Columns[i].MetaData
		meta.BloomFilterOffset, meta.BloomFilterLength = w.size, int32(len(chunk.bloom))
		if err := w.write(chunk.bloom); err != nil {
			return err
		}
	}
	return nil
}

// ProbeFilter looks some values of a leaf up in its bloom filter, if it has one. The vector is the leaf in those rows, and
// the file must have been written with the reader's schema.
func (r *Reader) ProbeFilter(rows rowrange.Range, leaf int, v *column.Vector) (err error) {
	defer r.survive(&err)
	s := &r.sources[leaf]
	if s.from == nil || r.chunkOf(rows.Group, s).BloomFilterLength == 0 {
		return nil
	}
	meta := r.chunkOf(rows.Group, s)
	stored := make([]byte, min(int64(meta.BloomFilterLength), r.Size()))
	if _, err := r.file.ReadAt(stored, meta.BloomFilterOffset); err != nil {
		return err
	}
	var header format.BloomFilterHeader
	length, err := decodeThrift(stored, &header)
	if err != nil || int(header.NumBytes) != len(stored)-length {
		return r.damagedChunk(rows.Group, s, errors.New("its bloom filter is not as long as it says"))
	}
	written := writtenLeaf{t: v.Type, physical: s.from.element.Type.V, width: int(s.from.element.TypeLength.V)}
	for slot := range v.SampleSlots() {
		hash := xxhash.Sum64(written.appendValue(nil, v.Value(slot)))
		if found, err := bloom.CheckSplitBlock(bytes.NewReader(stored[length:]), int64(header.NumBytes), hash); !found {
			return errors.Join(fmt.Errorf("%s: the bloom filter of column %q lacks one of its values", r.name, v.Name()), err)
		}
	}
	return nil
}
