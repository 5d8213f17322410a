package curve_test

import (
	"bytes"
	"fmt"
	"math/big"
	"math/rand/v2"
	"slices"
	"testing"

	"lakecomb/curve"
)

// bigHilbert computes the index another way than the package: it never changes the point,
// but walks down the levels carrying the cube's orientation as a signed permutation.
func bigHilbert(point []uint64, bits int) *big.Int {
	axis := make([]int, len(point))
	mirrored := make([]uint, len(point))
	for i := range axis {
		axis[i] = i
	}
	gray := new(big.Int)
	for level := bits - 1; level >= 0; level-- {
		corner := make([]uint, len(point))
		for i := range corner {
			corner[i] = uint(point[axis[i]]>>level&1) ^ mirrored[i]
			gray.Lsh(gray, 1).SetBit(gray, 0, corner[i])
		}
		for i, bit := range corner {
			if bit == 1 {
				mirrored[0] ^= 1
			} else {
				axis[0], axis[i] = axis[i], axis[0]
				mirrored[0], mirrored[i] = mirrored[i], mirrored[0]
			}
		}
	}
	index := new(big.Int)
	for ; gray.Sign() != 0; gray.Rsh(gray, 1) {
		index.Xor(index, gray)
	}
	return index
}

func bigZOrder(point []uint64, bits int) *big.Int {
	index := new(big.Int)
	for i, x := range point {
		for level := range bits {
			index.SetBit(index, level*len(point)+len(point)-1-i, uint(x>>level&1))
		}
	}
	return index
}

var kinds = []struct {
	name  string
	new   func(dims, bits int) (*curve.Curve, error)
	index func([]uint64, int) *big.Int
}{{"hilbert", curve.Hilbert, bigHilbert}, {"zorder", curve.ZOrder, bigZOrder}}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func randomPoint(r *rand.Rand, dims, bits int) []uint64 {
	point := make([]uint64, dims)
	for i := range point {
		point[i] = r.Uint64() >> (64 - bits)
	}
	return point
}

func TestKeyLength(t *testing.T) {
	for dims, want := range map[int]int{1: 8, 2: 16, 8: 64, 9: 71, 16: 127, 64: 505} {
		for _, kind := range kinds {
			c := must(kind.new(dims, 63))
			if key := must(c.AppendKey(nil, make([]uint64, dims))); len(key) != want || c.KeyLen() != want {
				t.Errorf("%s, %d dimensions: key of %d bytes, KeyLen %d, want %d", kind.name, dims, len(key), c.KeyLen(), want)
			}
		}
	}
}

func TestKeysAreTheIndexAndCompareLikeIt(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, kind := range kinds {
		for dims := 1; dims <= curve.MaxDims; dims++ {
			for _, bits := range []int{1, 2, 7, 16, 21, 32, 63} {
				c := must(kind.new(dims, bits))
				var keys [][]byte
				var indexes []*big.Int
				for n := range 8 {
					point := randomPoint(r, dims, bits)
					point[0] = point[0]&^(1<<(bits-1)) | uint64(n&1)<<(bits-1) // both halves of the space
					key, index := must(c.AppendKey(nil, point)), kind.index(point, bits)
					if !bytes.Equal(key, index.FillBytes(make([]byte, c.KeyLen()))) {
						t.Fatalf("%s %dx%d: key of %v is %x, want %x", kind.name, dims, bits, point, key, index)
					}
					if got := index.Bit(dims*bits - 1); got != uint(n&1) {
						t.Fatalf("%s %dx%d: %v is in half %d of the curve", kind.name, dims, bits, point, got)
					}
					back := make([]uint64, dims)
					if err := c.Decode(back, key); err != nil || !slices.Equal(back, point) {
						t.Fatalf("%s %dx%d: %v decodes to %v, %v", kind.name, dims, bits, point, back, err)
					}
					keys, indexes = append(keys, key), append(indexes, index)
				}
				for i := range keys {
					for j := range keys {
						if bytes.Compare(keys[i], keys[j]) != indexes[i].Cmp(indexes[j]) {
							t.Fatalf("%s %dx%d: %x and %x compare unlike their indexes", kind.name, dims, bits, keys[i], keys[j])
						}
					}
				}
			}
		}
	}
}

func TestLowestBitOfEveryCoordinateCounts(t *testing.T) {
	r := rand.New(rand.NewPCG(3, 4))
	for _, kind := range kinds {
		for dims := 1; dims <= curve.MaxDims; dims++ {
			c, point := must(kind.new(dims, 63)), randomPoint(r, dims, 63)
			seen := map[string]bool{string(must(c.AppendKey(nil, point))): true}
			for i := range point {
				point[i] ^= 1
				seen[string(must(c.AppendKey(nil, point)))] = true
				point[i] ^= 1
			}
			if len(seen) != dims+1 {
				t.Errorf("%s, %d dimensions: %d keys for %d points", kind.name, dims, len(seen), dims+1)
			}
		}
	}
}

func TestConsecutiveHilbertIndexesAreNeighbours(t *testing.T) {
	r := rand.New(rand.NewPCG(5, 6))
	for dims := 1; dims <= curve.MaxDims; dims++ {
		for _, bits := range []int{1, 3, 63} {
			c := must(curve.Hilbert(dims, bits))
			for range 20 {
				// An index that ends in many ones is the last of a large sub-cube: the hardest step.
				index := bigZOrder(randomPoint(r, dims, bits), bits)
				ones := r.IntN(dims * bits)
				for bit := range ones {
					index.SetBit(index, bit, 1)
				}
				index.SetBit(index, ones, 0)
				var points [2][]uint64
				for i := range points {
					points[i] = make([]uint64, dims)
					if err := c.Decode(points[i], index.FillBytes(make([]byte, c.KeyLen()))); err != nil {
						t.Fatal(err)
					}
					index.Add(index, big.NewInt(1))
				}
				distance := new(big.Int)
				for i, a := range points[0] {
					distance.Add(distance, new(big.Int).SetUint64(max(a, points[1][i])-min(a, points[1][i])))
				}
				if distance.Cmp(big.NewInt(1)) != 0 {
					t.Fatalf("%dx%d: %v and %v are %v apart", dims, bits, points[0], points[1], distance)
				}
			}
		}
	}
}

func TestNoAllocation(t *testing.T) {
	for _, kind := range kinds {
		for _, shape := range [][2]int{{2, 16}, {2, 63}, {9, 63}, {64, 63}} {
			c := must(kind.new(shape[0], shape[1]))
			point, key := make([]uint64, shape[0]), make([]byte, 0, c.KeyLen())
			if n := testing.AllocsPerRun(10, func() { _ = c.Decode(point, must(c.AppendKey(key, point))) }); n != 0 {
				t.Errorf("%s %v: %v allocations", kind.name, shape, n)
			}
		}
	}
}

func TestBadArguments(t *testing.T) {
	for _, shape := range [][2]int{{0, 8}, {65, 8}, {2, 0}, {2, 64}} {
		if _, err := curve.Hilbert(shape[0], shape[1]); err == nil {
			t.Errorf("a curve of %v was built", shape)
		}
	}
	c := must(curve.Hilbert(2, 4))
	for _, point := range [][]uint64{{1}, {1, 16}} {
		if _, err := c.AppendKey(nil, point); err == nil {
			t.Errorf("%v got a key", point)
		}
	}
	for _, key := range [][]byte{{0}, {1, 0}} {
		if c.Decode(make([]uint64, 2), key) == nil {
			t.Errorf("%x was decoded", key)
		}
	}
}

func ExampleHilbert() {
	c, _ := curve.Hilbert(2, 1)
	for _, point := range [][]uint64{{0, 0}, {0, 1}, {1, 1}, {1, 0}} {
		key, _ := c.AppendKey(nil, point)
		fmt.Printf("%d %d\n", point, key)
	}
	// Output:
	// [0 0] [0]
	// [0 1] [1]
	// [1 1] [2]
	// [1 0] [3]
}

func BenchmarkAppendKey(b *testing.B) {
	for _, kind := range kinds {
		for _, shape := range [][2]int{{2, 16}, {3, 16}, {16, 16}, {8, 63}} {
			b.Run(fmt.Sprintf("%s/%dx%d", kind.name, shape[0], shape[1]), func(b *testing.B) {
				c := must(kind.new(shape[0], shape[1]))
				point, key := randomPoint(rand.New(rand.NewPCG(1, 1)), shape[0], shape[1]), make([]byte, 0, c.KeyLen())
				for b.Loop() {
					key, _ = c.AppendKey(key[:0], point)
				}
			})
		}
	}
}
