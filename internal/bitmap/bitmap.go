// Package bitmap reads and writes the Roaring bitmaps that Java stores in binary columns. It must not know
// what they are used for.
package bitmap

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/RoaringBitmap/roaring/v2"
)

var errDamaged = errors.New("a value is not a valid Roaring bitmap")

// Decode32 reads the portable form of a 32-bit bitmap.
func Decode32(stored []byte) (set *roaring.Bitmap, err error) {
	defer func() {
		if recover() != nil { // the bitmap library trusts its input
			set, err = nil, errDamaged
		}
	}()
	set = roaring.New()
	if _, err := set.ReadFrom(bytes.NewReader(stored)); err != nil {
		return nil, fmt.Errorf("%w: %w", errDamaged, err)
	}
	// Built anew, a set has one form whatever its writer chose, and nothing of a malformed one is left.
	plain := roaring.New()
	values := make([]uint32, 4096)
	for iterator := set.ManyIterator(); ; {
		n := iterator.NextMany(values)
		if n == 0 {
			return plain, nil
		}
		plain.AddMany(values[:n])
	}
}

// Cut32 reads the portable form at the start of data, and returns its length. The set shares the data.
func Cut32(data []byte) (set *roaring.Bitmap, n int, err error) {
	defer func() {
		if recover() != nil {
			set, err = nil, errDamaged
		}
	}()
	set = roaring.New()
	length, err := set.FromBuffer(data)
	if err == nil {
		err = set.Validate()
	}
	if err != nil {
		return nil, 0, fmt.Errorf("%w: %w", errDamaged, err)
	}
	return set, int(length), nil
}

// Encode32 is the inverse of [Decode32].
func Encode32(set *roaring.Bitmap) ([]byte, error) {
	set.RunOptimize()
	return set.ToBytes()
}
