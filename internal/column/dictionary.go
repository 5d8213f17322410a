package column

import (
	"bytes"
	"math/bits"

	"github.com/zeebo/xxh3"
)

// MaxDictionaryBytes is the limit that Parquet writers commonly keep, and so readers expect.
const MaxDictionaryBytes = 1 << 20

// Dictionary turns words that are to be written into indexes, numbered in order of first appearance. It serves one thread.
type Dictionary struct {
	Entries []int64 // a word for each index
	Indexes []int32 // an index for each word
	slots   []int32 // the look-up table: an index plus one, or zero
}

// Build reports whether a dictionary pays for these words of v. It gives up as soon as it knows.
func (d *Dictionary) Build(v *Vector, words []int64) bool {
	d.Entries = d.Entries[:0]
	d.Indexes = Resize(d.Indexes, len(words))
	// An index is hardly shorter than a compressed number, so numbers must repeat more than strings.
	most := min(len(words)/4, MaxDictionaryBytes/8)
	if v.Type.InBytes() {
		most = min(len(words)/2, MaxDictionaryBytes/8)
	}
	var built bool
	switch base, span := v.Words.Bounds(); {
	case most == 0:
	case v.Type.InBytes() && v.Dict == nil:
		built = d.hashStrings(&v.Heap, words, most)
	case span < uint64(min(1<<20, 8*len(words))):
		built = d.direct(words, base, int(span), most)
	default:
		built = d.hashWords(words, most)
	}
	if built && v.Dict != nil {
		size := 0
		for _, word := range d.Entries {
			size += 4 + len(v.Bytes(word))
		}
		return size <= MaxDictionaryBytes
	}
	return built
}

func (d *Dictionary) emptySlots(n int) []int32 {
	d.slots = Resize(d.slots, n)
	clear(d.slots)
	return d.slots
}

// direct needs no hash, since the words lie close together.
func (d *Dictionary) direct(words []int64, base int64, span, most int) bool {
	slots := d.emptySlots(span + 1)
	indexes := d.Indexes[:len(words)]
	for i, word := range words {
		slot := &slots[word-base]
		if *slot == 0 {
			if len(d.Entries) == most {
				return false
			}
			d.Entries = append(d.Entries, word)
			*slot = int32(len(d.Entries))
		}
		indexes[i] = *slot - 1
	}
	return true
}

// hopeless reports whether so few of the first words repeat that the whole cannot have at most
// that many distinct ones. With that many, chance alone would have brought seen²/2most repeats.
func (d *Dictionary) hopeless(seen, most int) bool {
	const trial = 8192
	return len(d.Entries) == most || len(d.Entries) == trial && most > trial && (seen-trial)*4*most < trial*trial
}

func (d *Dictionary) hashWords(words []int64, most int) bool {
	width := bits.Len(uint(2 * most))
	slots := d.emptySlots(1 << width)
	for i, word := range words {
		at := int(uint64(word) * 0x9e3779b97f4a7c15 >> (64 - width))
		for slots[at] != 0 && d.Entries[slots[at]-1] != word {
			at = (at + 1) & (len(slots) - 1)
		}
		if slots[at] == 0 {
			if d.hopeless(i, most) {
				return false
			}
			d.Entries = append(d.Entries, word)
			slots[at] = int32(len(d.Entries))
		}
		d.Indexes[i] = slots[at] - 1
	}
	return true
}

func (d *Dictionary) hashStrings(heap *Heap, refs []int64, most int) bool {
	slots := d.emptySlots(1 << bits.Len(uint(2*most)))
	size := 0
	for i, ref := range refs {
		value := heap.Bytes(ref)
		at := int(xxh3.Hash(value)) & (len(slots) - 1)
		for slots[at] != 0 && !bytes.Equal(heap.Bytes(d.Entries[slots[at]-1]), value) {
			at = (at + 1) & (len(slots) - 1)
		}
		if slots[at] == 0 {
			size += 4 + len(value)
			if size > MaxDictionaryBytes || d.hopeless(i, most) {
				return false
			}
			d.Entries = append(d.Entries, ref)
			slots[at] = int32(len(d.Entries))
		}
		d.Indexes[i] = slots[at] - 1
	}
	return true
}
