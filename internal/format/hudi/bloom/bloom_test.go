package bloom

import (
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"unicode/utf16"

	"lakecomb/internal/fixture"
)

// murmur is the plain twin of the hashing in set.
func murmur(key []byte, seed int32) int32 {
	const m = 0x5bd1e995
	h := seed ^ int32(len(key))
	for ; len(key) >= 4; key = key[4:] {
		k := int32(binary.LittleEndian.Uint32(key)) * m
		h = h*m ^ (k^int32(uint32(k)>>24))*m
	}
	for i, b := range key {
		h ^= int32(int8(b)) << (8 * (len(key) - 1 - i))
	}
	if len(key) > 0 {
		h *= m
	}
	h = (h ^ int32(uint32(h)>>13)) * m
	return h ^ int32(uint32(h)>>15)
}

func admits(entry string, key []byte) bool {
	data, be := fixture.Must(base64.StdEncoding.DecodeString(entry)), binary.BigEndian
	hashes, bits := be.Uint32(data[4:]), int32(be.Uint32(data[9:]))
	for row := range slices.Chunk(data[25:], 13+int(bits+7)/8) {
		h, found := int32(0), true
		for range hashes {
			h = murmur(key, h)
			bit := max(h%bits, -(h % bits))
			found = found && row[13+bit/8]&(1<<(bit%8)) != 0
		}
		if found {
			return true
		}
	}
	return false
}

func TestEveryKeyIsAdmittedAndInRange(t *testing.T) {
	random, letters := rand.New(rand.NewPCG(1, 2)), []rune("a0é\uffee\U0001F600")
	for _, n := range []int{1, 100, 101, 250, 5000} {
		x, keys := New(Shape{Entries: 100, MaxEntries: 200, FalsePositives: 1e-9}, int64(n)), make([]string, n)
		for i := range keys {
			for range 1 + random.IntN(9) + i%7/6*random.IntN(200) {
				keys[i] += string(letters[random.IntN(len(letters))])
			}
			if err := x.Add([]byte(keys[i])); err != nil {
				t.Fatal(err)
			}
		}
		entries := x.Entries()
		filter := entries["org.apache.hudi.bloomfilter"]
		slices.SortFunc(keys, func(a, b string) int { return slices.Compare(utf16.Encode([]rune(a)), utf16.Encode([]rune(b))) })
		if entries["hoodie_min_record_key"] != keys[0] || entries["hoodie_max_record_key"] != keys[n-1] {
			t.Errorf("%d keys: the range is wrong", n)
		}
		if i := slices.IndexFunc(keys, func(key string) bool { return !admits(filter, []byte(key)) }); i >= 0 {
			t.Errorf("%d keys: %q is not admitted", n, keys[i])
		}
		if admits(filter, []byte("absent")) != (n == 5000) {
			t.Errorf("%d keys: only a crowded filter admits others", n)
		}
	}
}

func BenchmarkAdd(b *testing.B) {
	x, key := New(Shape{60000, 100000, 1e-9}, 0), []byte(strings.Repeat("k", 20))
	for i := 0; b.Loop(); i++ {
		_ = x.Add(fmt.Append(key[:12], i))
	}
}
