// Package simd has the tightest loops over columns. Each is written twice: in Go, and for processors with AVX2, where
// the assembly takes whole vectors and the Go the rest. It must not know what the numbers stand for.
package simd

import (
	"math"
	"unsafe"
)

// Unsigned is the types in which words are stored.
type Unsigned interface {
	uint8 | uint16 | uint32 | uint64
}

// step is how many elements the assembly takes at a time.
const step = 8

// vectorPart returns how many of n elements the assembly is to take.
func vectorPart(n int) int {
	if !hasVectors {
		return 0
	}
	return n - n%step
}

// MinMax returns the least and the greatest of values, or zeros if there are none.
func MinMax(values []int64) (low, high int64) {
	if len(values) == 0 {
		return 0, 0
	}
	low, high = values[0], values[0]
	if n := vectorPart(len(values)); n > 0 {
		low, high = minMax(&values[0], n)
		values = values[n:]
	}
	// Four at a time, most comparisons need not wait for the one before.
	for ; len(values) >= 4; values = values[4:] {
		a, b, c, d := values[0], values[1], values[2], values[3]
		low = min(low, min(min(a, b), min(c, d)))
		high = max(high, max(max(a, b), max(c, d)))
	}
	for _, v := range values {
		low = min(low, v)
		high = max(high, v)
	}
	return low, high
}

// Widen fills dst with the first offsets of src, each added to a base.
func Widen[T Unsigned](dst []int64, src []T, base int64) {
	src = src[:len(dst)]
	if n := vectorPart(len(dst)); n > 0 {
		widen(&dst[0], unsafe.Pointer(&src[0]), n, base, unsafe.Sizeof(src[0]))
		dst, src = dst[n:], src[n:]
	}
	for i, v := range src {
		dst[i] = base + int64(v)
	}
}

// Extend fills dst with some indexes, none of which is negative.
func Extend(dst []int64, indexes []int32) {
	Widen(dst, unsafe.Slice((*uint32)(unsafe.Pointer(unsafe.SliceData(indexes))), len(indexes)), 0)
}

// Narrow is the inverse of [Widen].
func Narrow[T Unsigned](dst []T, src []int64, base int64) {
	dst = dst[:len(src)]
	if n := vectorPart(len(src)); n > 0 {
		narrow(unsafe.Pointer(&dst[0]), &src[0], n, base, unsafe.Sizeof(dst[0]))
		dst, src = dst[n:], src[n:]
	}
	for i, v := range src {
		dst[i] = T(v - base)
	}
}

// Greatest returns the greatest of some indexes, taken as unsigned, or zero if there are none.
func Greatest(indexes []int32) (greatest uint32) {
	if n := vectorPart(len(indexes)); n > 0 {
		greatest, indexes = maxUnsigned(&indexes[0], n), indexes[n:]
	}
	for _, index := range indexes {
		greatest = max(greatest, uint32(index))
	}
	return greatest
}

// Below reports whether all the indexes are from zero up to a limit.
func Below(indexes []int32, limit int) bool {
	greatest := Greatest(indexes)
	return len(indexes) == 0 || int32(greatest) >= 0 && int(greatest) < limit
}

// Products sums the products of small numbers with factors of 128 bits, for a block of rows. Each sum is kept in three parts
// that need no carry: Low + Middle·2³² + High·2⁶⁴.
type Products struct {
	Low, Middle, High [ProductRows]uint64
}

// The limits within which no part overflows.
const (
	ProductRows  = 512
	ProductLimit = 1 << 24
	ProductTerms = 255
)

// Add adds to each row's sum the product of a factor with its word's distance from a base.
func (p *Products) Add(words []int64, base int64, factorHigh, factorLow uint64) {
	n := vectorPart(len(p.Low[:len(words)]))
	if n > 0 {
		addProducts(p, &words[0], n, base, factorHigh, factorLow)
	}
	for i := n; i < len(words); i++ {
		small := uint64(words[i] - base)
		p.Low[i] += small * (factorLow & math.MaxUint32)
		p.Middle[i] += small * (factorLow >> 32)
		p.High[i] += small * factorHigh
	}
}

// Available reports whether the assembly is in use. Without it, [Products] gain nothing.
func Available() bool { return hasVectors }

// Consecutive reports whether there are some positions, and each is one more than the one before.
func Consecutive(positions []uint32) bool {
	n := len(positions)
	if n == 0 || int(positions[n-1])-int(positions[0]) != n-1 {
		return false
	}
	checked := vectorPart(n - 1)
	if checked > 0 && !ascendsByOne(&positions[0], checked) {
		return false
	}
	for i := checked + 1; i < n; i++ {
		if positions[i] != positions[i-1]+1 {
			return false
		}
	}
	return true
}

// Prefetch has the cache fetch both ends of some strings, none of which is empty. Their misses then overlap, whereas in a
// loop that branches on each string they would come one at a time.
func Prefetch(strings [][]byte) {
	if hasVectors && len(strings) > 0 {
		prefetch(&strings[0], len(strings))
		return
	}
	var touched byte
	for _, s := range strings {
		touched |= s[0] | s[len(s)-1]
	}
	keep(touched)
}

// keep stops the compiler from dropping the loads that its argument came from.
//
//go:noinline
func keep(byte) {}
