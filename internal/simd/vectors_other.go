//go:build !amd64

package simd

import "unsafe"

// Without vectors, none of these routines is called.
var (
	hasVectors bool

	minMax       func(*int64, int) (int64, int64)
	widen        func(*int64, unsafe.Pointer, int, int64, uintptr)
	narrow       func(unsafe.Pointer, *int64, int, int64, uintptr)
	maxUnsigned  func(*int32, int) uint32
	addProducts  func(*Products, *int64, int, int64, uint64, uint64)
	ascendsByOne func(*uint32, int) bool
	prefetch     func(*[]byte, int)
)
