package bitmap_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/RoaringBitmap/roaring/v2"

	"lakecomb/internal/bitmap"
	"lakecomb/internal/fixture"
)

func FuzzDecode32(f *testing.F) {
	f.Add(fixture.Must(bitmap.Encode32(roaring.BitmapOf(1, 2, 3, 4, 5, 1<<20))))
	f.Fuzz(func(t *testing.T, stored []byte) {
		set, err := bitmap.Decode32(stored)
		if err != nil {
			return
		}
		set.Or(roaring.BitmapOf(7))
		if again := fixture.Must(bitmap.Decode32(fixture.Must(bitmap.Encode32(set)))); !again.Equals(set) {
			t.Errorf("%v came back as %v", set, again)
		}
	})
}

func FuzzDecode64(f *testing.F) {
	dense := make([]uint16, 5000)
	for i := range dense {
		dense[i] = uint16(3 * i)
	}
	wide := bitmap.Wide{1 << 40: dense}
	for high := range uint64(60) {
		f.Add(bitmap.Encode64(bitmap.Wide{high * 77: {1, 2, 3}, high << 20: {9}}))
		wide[high] = []uint16{uint16(high)}
	}
	f.Add(bitmap.Encode64(wide))
	f.Fuzz(func(t *testing.T, stored []byte) {
		set, err := bitmap.Decode64(stored)
		if err != nil {
			return
		}
		if again := fixture.Must(bitmap.Decode64(bitmap.Encode64(set))); !maps.EqualFunc(again, set, slices.Equal) {
			t.Errorf("%v came back as %v", set, again)
		}
	})
}
