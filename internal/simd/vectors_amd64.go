package simd

import (
	"unsafe"

	"golang.org/x/sys/cpu"
)

// hasVectors heeds GODEBUG=cpu.avx2=off.
var hasVectors = cpu.X86.HasAVX2

// Each count is above zero, and a whole number of steps. A width is the bytes of a stored word.

//go:noescape
func minMax(values *int64, count int) (low, high int64)

//go:noescape
func widen(dst *int64, src unsafe.Pointer, count int, base int64, width uintptr)

//go:noescape
func narrow(dst unsafe.Pointer, src *int64, count int, base int64, width uintptr)

//go:noescape
func maxUnsigned(values *int32, count int) uint32

//go:noescape
func addProducts(sums *Products, words *int64, count int, base int64, factorHigh, factorLow uint64)

// ascendsByOne reads one position beyond the count.
//
//go:noescape
func ascendsByOne(positions *uint32, count int) bool

//go:noescape
func prefetch(strings *[]byte, count int)
