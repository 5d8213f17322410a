package parquet

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"testing"

	"github.com/parquet-go/parquet-go/format"
)

func pageOfNumbers(start, count int, number func(i int) uint64) []byte {
	page := bytes.Repeat([]byte{7}, start)
	for i := range count {
		page = binary.LittleEndian.AppendUint64(page, number(i))
	}
	return page
}

func checkFrame(t *testing.T, frame, page []byte) {
	t.Helper()
	got, err := decompress(format.Zstd, make([]byte, len(page), len(page)+decodePadding), frame)
	if err != nil || !bytes.Equal(got, page) {
		t.Fatalf("a page of %d bytes does not come back: %v", len(page), err)
	}
}

func FuzzNumberFrames(f *testing.F) {
	// The counts leave a last block of one number, of about 128, of too few for Huffman codes, and a full one.
	const full = 1 + speltNumbers + blockNumbers
	for i, count := range []uint16{leastNumbers, full, full + 1, full + 127, full + 128, full + leastNumbers, full + blockNumbers} {
		for j, mask := range []uint64{1, 0xff, 0x1ff, 0x1_0000, 0xff_ffff, 0x3_ffff_ffff, 0xff_ffff_ffff} {
			f.Add(count, []uint32{0, 6, 131_064, 131_065, 300_000}[(i+j)%5], uint64(i)*0x9e3779b97f4a7c15, mask)
		}
	}
	var frames numberFrames
	f.Fuzz(func(t *testing.T, count uint16, start uint32, base, mask uint64) {
		random := rand.New(rand.NewPCG(base, mask))
		start %= 1 << 19
		page := pageOfNumbers(int(start), int(count), func(int) uint64 { return base ^ random.Uint64()&mask })
		varying := varyingBytes(page[start:])
		if suits := count >= leastNumbers && mask != 0 && mask < 1<<40; suits != (varying > 0) {
			t.Fatalf("%d numbers under the mask %x vary in %d bytes", count, mask, varying)
		}
		if varying == 0 {
			return
		}
		frame, err := frames.compress(page, int(start), varying)
		if err != nil {
			t.Fatal(err)
		}
		checkFrame(t, frame, page)
	})
}

func TestNumbersTakeNoMoreRoomThanByTheGeneralCompressor(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for name, c := range map[string]struct {
		number func(page, i int) uint64
		// most is the greatest share of the general compressor's bytes.
		most float64
	}{
		"scattered":          {func(_, _ int) uint64 { return random.Uint64N(10_000_000) }, 0.95},
		"scattered negative": {func(_, _ int) uint64 { return ^random.Uint64N(10_000_000) }, 0.95},
		"of either sign":     {func(_, _ int) uint64 { return random.Uint64N(10_000_000) - 5_000_000 }, 1},
		"ascending":          {func(page, i int) uint64 { return uint64(page*PageRows + i) }, 1},
		"in cycles":          {func(page, i int) uint64 { return uint64(page*100+i%100) * 7919 }, 1},
		"one outlier":        {func(_, i int) uint64 { return uint64(1/(i+1)) << 30 }, 1},
		"scattered at first": {func(page, i int) uint64 { return uint64(i/100) + random.Uint64N(1<<20)>>(20*page) }, 1},
	} {
		special, general := compressor{codec: format.Zstd, level: 1}, compressor{codec: format.Zstd, level: 1}
		var specialBytes, generalBytes int
		for p := range 26 {
			page := pageOfNumbers(6, PageRows, func(i int) uint64 { return c.number(p, i) })
			frame, err := special.compressNumbers(page, 6)
			if err != nil {
				t.Fatal(err)
			}
			checkFrame(t, frame, page)
			specialBytes += len(frame)
			if frame, err = general.compress(page); err != nil {
				t.Fatal(err)
			}
			generalBytes += len(frame)
		}
		if share := float64(specialBytes) / float64(generalBytes); share > c.most {
			t.Errorf("%s numbers take %.2f of the general compressor's bytes", name, share)
		}
	}
}

func BenchmarkScatteredNumbers(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 0))
	page := pageOfNumbers(0, PageRows, func(int) uint64 { return random.Uint64N(10_000_000) })
	c := compressor{codec: format.Zstd, level: 1}
	for name, compress := range map[string]func() ([]byte, error){
		"general": func() ([]byte, error) { return c.compress(page) },
		"numbers": func() ([]byte, error) { return c.compressNumbers(page, 0) },
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(page)))
			for b.Loop() {
				if _, err := compress(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
