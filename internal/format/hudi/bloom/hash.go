package bloom

import (
	"encoding/binary"
	"math"
	"math/bits"
)

// A key is hashed with Murmur2 again and again, each hash the seed of the next. Every step waits for the
// multiplication before it, so four keys of about one length are hashed side by side.
const (
	lanes      = 4
	multiplier = 0x5bd1e995
	// mostBlocks bounds the keys that wait for others of their length.
	mostBlocks = 64
)

// batch is up to four keys that have the same number of whole blocks. It holds their share of the mixing,
// which does not depend on the seed.
type batch struct {
	count  int
	blocks [][lanes]uint32
	// tail has the bytes after the last block. Without any, its factor is 1.
	length, tail, tailFactor [lanes]uint32
	rows                     [lanes][]byte
}

func (b *batch) add(row, key []byte) {
	lane := b.count
	b.count++
	b.rows[lane] = row
	b.length[lane] = uint32(len(key))
	for i := range b.blocks {
		k := binary.LittleEndian.Uint32(key[4*i:]) * multiplier
		b.blocks[i][lane] = (k ^ k>>24) * multiplier
	}
	rest := key[4*len(b.blocks):]
	b.tail[lane], b.tailFactor[lane] = 0, 1
	for i, c := range rest {
		b.tail[lane] ^= uint32(int8(c)) << (8 * (len(rest) - 1 - i)) // unlike Murmur's own, signed and last byte lowest
		b.tailFactor[lane] = multiplier
	}
}

// flush sets the keys' bits in their rows, and empties the batch.
func (b *batch) flush(hashes int, rowBits uint32) {
	reciprocal := math.MaxUint64/uint64(rowBits) + 1
	var h [lanes]uint32
	for range hashes {
		h0, h1, h2, h3 := h[0]^b.length[0], h[1]^b.length[1], h[2]^b.length[2], h[3]^b.length[3]
		for i := range b.blocks {
			k := &b.blocks[i]
			h0, h1, h2, h3 = h0*multiplier^k[0], h1*multiplier^k[1], h2*multiplier^k[2], h3*multiplier^k[3]
		}
		h = [lanes]uint32{h0, h1, h2, h3}
		for lane := range min(b.count, lanes) {
			hash := (h[lane] ^ b.tail[lane]) * b.tailFactor[lane]
			hash = (hash ^ hash>>13) * multiplier
			hash ^= hash >> 15
			h[lane] = hash
			sign := uint32(int32(hash) >> 31)
			bit, _ := bits.Mul64(reciprocal*uint64((hash^sign)-sign), uint64(rowBits)) // the remainder, without a division
			b.rows[lane][bit/8] |= 1 << (bit % 8)
		}
	}
	b.count = 0
}

// set has a key's bits set in a row, at the latest by [Index.settle].
func (x *Index) set(row, key []byte) {
	blocks := len(key) / 4
	b := &x.waiting[min(blocks, mostBlocks)]
	if len(b.blocks) != blocks {
		b.blocks = make([][lanes]uint32, blocks)
	}
	b.add(row, key)
	if b.count == lanes || blocks >= mostBlocks {
		b.flush(x.hashes, uint32(x.bits))
	}
}

func (x *Index) settle() {
	for i := range x.waiting {
		if x.waiting[i].count > 0 {
			x.waiting[i].flush(x.hashes, uint32(x.bits))
		}
	}
}
