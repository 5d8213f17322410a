package fileindex

import (
	"github.com/RoaringBitmap/roaring/v2"
	"github.com/cespare/xxhash/v2"

	"lakecomb/internal/bloom"
	"lakecomb/internal/table"
)

// A bloom filter is the number of its hashes, and then its bits.
type bloomBuilder struct {
	keys   keys
	filter bloom.Filter
}

func newBloomBuilder(spec Spec, k keys) *bloomBuilder {
	return &bloomBuilder{k, bloom.New(spec.Items, spec.Rate, 1)}
}

func (k keys) hash(x key) uint64 {
	if k.width == 0 {
		return xxhash.Sum64(x.text)
	}
	return bloom.HashInt(k.flip(x.number))
}

func (b *bloomBuilder) Add(v table.Value) {
	if !v.Null {
		x, _ := b.keys.of(v)
		b.filter.Add(b.keys.hash(x))
	}
}

func (b *bloomBuilder) AddInts(numbers []int64) {
	for _, n := range numbers {
		b.filter.Add(bloom.HashInt(n))
	}
}

func (*bloomBuilder) Repeat(int) {}

func (b *bloomBuilder) Finish() ([]byte, error) {
	return append(appendInts(nil, b.filter.Hashes), b.filter.Bits...), nil
}

// maxHashes is more than any rate needs.
const maxHashes = 1 << 11

func selectByBloom(in *input, k keys, test table.Test, wanted key) *roaring.Bitmap {
	filter := bloom.Filter{Hashes: in.int(), Bits: in.data}
	if len(filter.Bits) == 0 || len(filter.Bits) > bloom.MaxBytes || filter.Hashes > maxHashes {
		in.fail()
		return nil
	}
	if test.Null || test.Below || test.Above || filter.MayHave(k.hash(wanted)) {
		return nil
	}
	return roaring.New()
}
