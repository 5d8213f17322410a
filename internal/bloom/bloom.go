// Package bloom is the bloom filter that comes from Hive, and that ORC files and Paimon's file indexes both store.
// It must not know either's framing.
package bloom

import "math"

// Filter has bit i in byte i/8, counted from the lowest.
type Filter struct {
	Bits   []byte
	Hashes int
}

// MaxBytes is the largest filter, since positions are Java's 32-bit integers.
const MaxBytes = 1<<28 - 8

// New returns a filter that errs at a rate with that many items. Its size is a multiple of unit bytes.
func New(items int64, rate float64, unit int) Filter {
	bits := min(-float64(items)*math.Log(rate)/(math.Ln2*math.Ln2), 8*(MaxBytes-8))
	size := (int(bits)/(8*unit) + 1) * unit
	hashes := math.Round(float64(8*size) / float64(items) * math.Ln2)
	return Filter{Bits: make([]byte, size), Hashes: max(1, int(hashes))}
}

func (f Filter) position(hash uint64, i int) uint32 {
	mixed := int32(hash) + int32(i)*int32(hash>>32)
	return uint32(mixed^mixed>>31) % uint32(8*len(f.Bits))
}

// Add takes the hash of a value.
func (f Filter) Add(hash uint64) {
	for i := 1; i <= f.Hashes; i++ {
		at := f.position(hash, i)
		f.Bits[at/8] |= 1 << (at % 8)
	}
}

// MayHave is false only for a hash that was never added.
func (f Filter) MayHave(hash uint64) bool {
	for i := 1; i <= f.Hashes; i++ {
		if at := f.position(hash, i); f.Bits[at/8]&(1<<(at%8)) == 0 {
			return false
		}
	}
	return true
}

// HashInt is Thomas Wang's hash of 64 bits, with shifts that keep the sign, as both formats have it.
func HashInt(n int64) uint64 {
	n = n<<21 - n - 1
	n ^= n >> 24
	n *= 265
	n ^= n >> 14
	n *= 21
	n ^= n >> 28
	return uint64(n + n<<31)
}
