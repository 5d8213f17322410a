package parquet

import (
	"flag"
	"os"
	"path/filepath"
	"testing"

	"lakecomb/internal/storage/local"

	"github.com/parquet-go/parquet-go/format"
)

var floorInput, floorOutput = flag.String("input", "", "a rewrite's old files"), flag.String("output", "", "its new files")

type storedPage struct {
	codec         format.CompressionCodec
	packed, plain []byte
	// numbers counts the plain 64-bit integers at its end.
	numbers int
}

// pagesIn returns every page of the files that match a pattern. They must be of version 1.
func pagesIn(b *testing.B, pattern string) (pages []storedPage) {
	check := func(err error) {
		if err != nil {
			b.Fatal(err)
		}
	}
	paths, err := filepath.Glob(pattern)
	check(err)
	for _, path := range paths {
		f, err := Open(b.Context(), local.New(filepath.Dir(path)), filepath.Base(path))
		check(err)
		f.Close()
		data, err := os.ReadFile(path)
		check(err)
		for _, group := range f.footer.RowGroups {
			for _, chunk := range group.Columns {
				for rest := data[chunkStart(&chunk.MetaData):][:chunk.MetaData.TotalCompressedSize]; len(rest) > 0; {
					header, length, err := pageHeader(rest, int64(len(rest)))
					check(err)
					page := storedPage{codec: chunk.MetaData.Codec, packed: rest[length:][:header.CompressedPageSize]}
					page.plain, err = decompress(
						page.codec, make([]byte, header.UncompressedPageSize, header.UncompressedPageSize+decodePadding),
						page.packed,
					)
					check(err)
					if v1 := header.DataPageHeader; v1.Valid && v1.V.Encoding == format.Plain &&
						chunk.MetaData.Type == format.Int64 {
						page.numbers = int(v1.V.NumValues) - int(v1.V.Statistics.NullCount)
					}
					pages, rest = append(pages, page), rest[length+len(page.packed):]
				}
			}
		}
	}
	return pages
}

// BenchmarkFloor times, on one thread, what no rewrite can avoid. bench/speed.py gives it the files.
func BenchmarkFloor(b *testing.B) {
	if *floorInput == "" {
		b.Skip("needs -input and -output")
	}
	input, output := pagesIn(b, *floorInput), pagesIn(b, *floorOutput)
	c := compressor{level: 1}
	unpack := func(p storedPage) ([]byte, error) { return decompress(p.codec, p.plain, p.packed) }
	pack := func(p storedPage) ([]byte, error) {
		c.codec = p.codec
		return c.compressNumbers(p.plain, len(p.plain)-p.numbers*numberBytes)
	}
	for _, step := range []struct {
		name  string
		pages []storedPage
		do    func(storedPage) ([]byte, error)
	}{{"read", input, unpack}, {"write", output, pack}, {"verify", output, unpack}} {
		b.Run(step.name, func(b *testing.B) {
			for b.Loop() {
				for _, page := range step.pages {
					if _, err := step.do(page); err != nil {
						b.Fatal(err)
					}
				}
			}
		})
	}
}
