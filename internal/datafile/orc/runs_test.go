package orc

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"
)

func decodeRuns(kind runKind, signed bool, data []byte, n int) ([]int64, error) {
	reader := runReader{stream: &stream{file: new(File), plain: data}, kind: kind, signed: signed}
	return reader.append(nil, n)
}

// The bytes are the worked examples of ORC's specification.
func TestTheSpecificationsExamples(t *testing.T) {
	patched := []int64{
		2030,
		2000,
		2020,
		1000000,
		2040,
		2050,
		2060,
		2070,
		2080,
		2090,
		2100,
		2110,
		2120,
		2130,
		2140,
		2150,
		2160,
		2170,
		2180,
		2190,
	}
	for name, c := range map[string]struct {
		kind runKind
		data string
		want []int64
	}{
		"bits":         {bitRuns, "\xff\x80", []int64{1, 0, 0, 0, 0, 0, 0, 0}},
		"bytes":        {byteRuns, "\xfe\x44\x45", []int64{0x44, 0x45}},
		"falling run":  {integerRunsV1, "\x61\xff\x64", []int64{100, 99, 98}},
		"literals":     {integerRunsV1, "\xfb\x02\x03\x06\x07\x0b", []int64{2, 3, 6, 7, 11}},
		"short repeat": {integerRunsV2, "\x0a\x27\x10", []int64{10000, 10000, 10000, 10000, 10000}},
		"direct":       {integerRunsV2, "\x5e\x03\x5c\xa1\xab\x1e\xde\xad\xbe\xef", []int64{23713, 43806, 57005, 48879}},
		"delta":        {integerRunsV2, "\xc6\x09\x02\x02\x22\x42\x42\x46", []int64{2, 3, 5, 7, 11, 13, 17, 19, 23, 29}},
		"patched base": {
			integerRunsV2, "\x8e\x13\x2b\x21\x07\xd0\x1e\x00\x14\x70\x28\x32\x3c\x46\x50\x5a\x64\x6e\x78\x82\x8c\x96\xa0\xaa\xb4\xbe\xfc\xe8",
			patched,
		},
	} {
		if got, err := decodeRuns(c.kind, false, []byte(c.data), len(c.want)); err != nil || !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, %v", name, got, err)
		}
	}
}

// FuzzRuns takes its bytes for runs of each kind, and then for numbers that must come back.
func FuzzRuns(f *testing.F) {
	f.Add([]byte("\x8e\x13\x2b\x21\x07\xd0\x1e\x00\x14\x70"), uint8(0))
	f.Add(bytes.Repeat([]byte{0, 1, 2, 0x80}, 90), uint8(55))
	f.Fuzz(func(t *testing.T, data []byte, shift uint8) {
		for kind := range integerRunsV2 + 1 {
			_, _ = decodeRuns(kind, shift%2 == 0, data, 2000)
		}
		var numbers []int64
		for rest := data; len(rest) >= 8; rest = rest[2:] {
			numbers = append(numbers, int64(binary.BigEndian.Uint64(rest))>>(shift%64))
		}
		w := runWriter{signed: true}
		w.append(numbers)
		if got, err := decodeRuns(integerRunsV2, true, w.out, len(numbers)); err != nil || !slices.Equal(got, numbers) {
			t.Errorf("got %v, %v, want %v", got, err, numbers)
		}
	})
}
