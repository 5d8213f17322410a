package simd

import (
	"math/bits"
	"math/rand/v2"
	"slices"
	"testing"
	"unsafe"
)

// eachWay runs a check on every short length, with the Go alone and with whatever this processor has.
func eachWay(t *testing.T, check func(random *rand.Rand, n int)) {
	available := hasVectors
	t.Cleanup(func() { hasVectors = available })
	for _, hasVectors = range []bool{false, available} {
		random := rand.New(rand.NewPCG(1, 0))
		for round := range 2000 {
			check(random, 1+round%100)
		}
	}
}

func randomOf[T Unsigned | int64](random *rand.Rand, n int) []T {
	values := make([]T, n)
	for i := range values {
		values[i] = T(random.Uint64())
	}
	return values
}

func TestMinMax(t *testing.T) {
	eachWay(t, func(random *rand.Rand, n int) {
		values := randomOf[int64](random, n)
		if low, high := MinMax(values); low != slices.Min(values) || high != slices.Max(values) {
			t.Fatal(values, low, high)
		}
	})
}

func testWidths[T Unsigned](t *testing.T) {
	eachWay(t, func(random *rand.Rand, n int) {
		// Each array has one element more, which must stay as it is.
		stored, words, back := randomOf[T](random, n+1), make([]int64, n+1), make([]T, n+1)
		base := int64(random.Uint64())
		Widen(words[:n], stored, base)
		for i := range n {
			if words[i] != base+int64(stored[i]) {
				t.Fatal(stored, base, words)
			}
		}
		if bits := 8 * unsafe.Sizeof(stored[0]); bits < 64 { // the word of a null may lie outside the range
			words[random.IntN(n)] += int64(random.Uint64() << bits)
		}
		Narrow(back, words[:n], base)
		if !slices.Equal(back[:n], stored[:n]) || back[n] != 0 || words[n] != 0 {
			t.Fatal(stored, back, words)
		}
	})
}

func TestWidenAndNarrow(t *testing.T) {
	testWidths[uint8](t)
	testWidths[uint16](t)
	testWidths[uint32](t)
	testWidths[uint64](t)
}

func TestBelow(t *testing.T) {
	eachWay(t, func(random *rand.Rand, n int) {
		limit, indexes := 1+random.Int32N(40), make([]int32, n)
		for i := range indexes {
			indexes[i] = random.Int32N(limit)
		}
		if !Below(indexes, int(limit)) {
			t.Fatal(indexes, limit)
		}
		indexes[random.IntN(n)] = []int32{-1, limit}[random.IntN(2)]
		if Below(indexes, int(limit)) {
			t.Fatal("an index out of range passes:", indexes)
		}
	})
}

func TestConsecutive(t *testing.T) {
	eachWay(t, func(random *rand.Rand, n int) {
		positions, first := make([]uint32, n), random.Uint32N(1<<31)
		for i := range positions {
			positions[i] = first + uint32(i)
		}
		a, b := random.IntN(n), random.IntN(n)
		whole := Consecutive(positions)
		positions[a], positions[b] = positions[b], positions[a]
		if !whole || Consecutive(positions) != (a == b) {
			t.Fatal(whole, positions)
		}
	})
}

func TestProductsHoldTheMostTerms(t *testing.T) {
	eachWay(t, func(random *rand.Rand, n int) {
		var sums Products
		want := make([][2]uint64, n)
		for range []int{1, 3, ProductTerms}[random.IntN(41)/20] {
			base, high, low := random.Int64()/2, random.Uint64(), random.Uint64()|0xf0000000f0000000
			words := make([]int64, n)
			for i := range words {
				small := ProductLimit - 1 - random.Uint64N(100)
				words[i] = base + int64(small)
				upper, lower := bits.Mul64(small, low)
				sum, carry := bits.Add64(want[i][1], lower, 0)
				want[i] = [2]uint64{want[i][0] + upper + small*high + carry, sum}
			}
			sums.Add(words, base, high, low)
		}
		for i := range want {
			lower, carry := bits.Add64(sums.Low[i], sums.Middle[i]<<32, 0)
			if got := [2]uint64{sums.High[i] + sums.Middle[i]>>32 + carry, lower}; got != want[i] {
				t.Fatal(i, got, want[i])
			}
		}
	})
}
