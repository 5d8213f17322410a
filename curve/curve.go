// Package curve maps points to keys along a Hilbert or Z-order curve, and back.
//
// A key is the point's index on the curve as a big-endian unsigned integer of
// dims*bits/8 + 1 bytes, so keys of one curve compare with [bytes.Compare] exactly as
// their indexes do. No bit of any coordinate is dropped.
//
// The package knows nothing of tables or column types.
package curve

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// The largest curve that the package builds.
const (
	MaxDims = 64
	MaxBits = 63
)

var (
	errDims       = errors.New("curve: the point does not have the curve's number of dimensions")
	errCoordinate = errors.New("curve: a coordinate does not fit the curve's bits")
	errKey        = errors.New("curve: the key is not one of this curve")
)

// A Curve visits every point of a cube with 2^bits cells a side.
// It is immutable and safe for concurrent use.
type Curve struct {
	dims, bits int
	hilbert    bool
	// spread[b] is b with dims-1 zero bits after each bit. It is set when an index fits one word.
	spread *[256]uint64
	steps  *steps
}

// Hilbert returns the Hilbert curve, on which consecutive points are always neighbours.
func Hilbert(dims, bits int) (*Curve, error) { return newCurve(dims, bits, true) }

// ZOrder returns the Z-order curve, which interleaves the coordinates' bits.
// The first coordinate is the most significant.
func ZOrder(dims, bits int) (*Curve, error) { return newCurve(dims, bits, false) }

func newCurve(dims, bits int, hilbert bool) (*Curve, error) {
	if dims < 1 || dims > MaxDims {
		return nil, fmt.Errorf("curve: %d dimensions; a curve has 1 to %d", dims, MaxDims)
	}
	if bits < 1 || bits > MaxBits {
		return nil, fmt.Errorf("curve: %d bits a dimension; a curve has 1 to %d", bits, MaxBits)
	}
	c := &Curve{dims: dims, bits: bits, hilbert: hilbert}
	if dims*bits <= 64 {
		c.spread = spreadTable(dims)
	}
	if hilbert {
		c.steps = newSteps(dims, bits)
	}
	return c, nil
}

// KeyLen returns the length of every key of the curve.
func (c *Curve) KeyLen() int { return c.dims*c.bits/8 + 1 }

// AppendKey appends the key of point to dst. It allocates only if dst lacks room.
// It fails if point has the wrong length or a coordinate of 2^bits or more.
func (c *Curve) AppendKey(dst []byte, point []uint64) ([]byte, error) {
	if len(point) != c.dims {
		return dst, errDims
	}
	var all uint64
	for _, x := range point {
		all |= x
	}
	if all>>c.bits != 0 {
		return dst, errCoordinate
	}
	if c.hilbert && c.steps == nil {
		var room [MaxDims]uint64
		point = room[:copy(room[:], point)]
		toHilbert(point, c.bits)
	}
	if c.spread == nil {
		return c.interleave(dst, point), nil
	}
	index := c.interleaveWord(point)
	if c.steps != nil {
		index = c.steps.walk(index, c.dims*c.bits)
	}
	var key [9]byte
	binary.BigEndian.PutUint64(key[1:], index)
	return append(dst, key[len(key)-c.KeyLen():]...), nil
}

// Decode fills point with the coordinates that key stands for.
func (c *Curve) Decode(point []uint64, key []byte) error {
	if len(point) != c.dims {
		return errDims
	}
	if len(key) != c.KeyLen() || key[0]>>(c.dims*c.bits%8) != 0 {
		return errKey
	}
	c.separate(point, key)
	if c.hilbert {
		fromHilbert(point, c.bits)
	}
	return nil
}
