package column

import (
	"errors"
	"maps"
	"math"
	"slices"
)

// MaxSlots is the most slots that one vector has, as positions are 32 bits wide.
const MaxSlots = math.MaxUint32 - 1

// maxSharedDict is the most distinct strings that are kept as codes. Beyond it, merging
// dictionaries costs more than narrow codes save.
const maxSharedDict = 1 << 16

var errTooLarge = errors.New("a column has too many values for one group; lower --max-group-size")

// Concat joins vectors of one leaf. The parts must not be used afterwards.
func Concat(leaf Leaf, parts []*Vector) (*Vector, error) {
	slots, blocks, nulls := 0, 0, false
	for _, part := range parts {
		slots += part.Words.Len()
		blocks += len(part.Heap.blocks)
		nulls = nulls || part.Def != nil
	}
	if slots > MaxSlots || blocks >= 1<<(63-blockShift) {
		return nil, errTooLarge
	}
	v := &Vector{Leaf: leaf}
	v.joinLevels(parts, slots, nulls)

	// translate turns the words of a part into those of v. Numbers need nothing.
	translate := func(int, []int64) {}
	low, high := wordBounds(parts)
	if leaf.Type.InBytes() {
		if codes, ok := v.mergeDictionaries(parts); ok {
			low, high = 0, int64(max(1, len(v.Dict))-1)
			translate = func(part int, words []int64) { lookUp(words, codes[part]) }
		} else {
			low, high = 0, int64(blocks)<<blockShift
			translate = v.mergeHeaps(parts)
		}
	}

	v.Words = makeWords(slots, low, high)
	offset := 0
	for i, part := range parts {
		if !part.AllNull() {
			part.Words.blocks(func(from int, words []int64) {
				translate(i, words)
				v.Words.put(offset+from, words)
			})
		}
		offset += part.Words.Len()
	}
	return v, nil
}

func (v *Vector) joinLevels(parts []*Vector, slots int, nulls bool) {
	var def, rep []uint8
	if nulls {
		def = Alloc[uint8](slots)
		Fill(def, v.MaxDef)
	}
	if v.MaxRep > 0 {
		rep = make([]uint8, 0, slots)
	}
	offset := 0
	for _, part := range parts {
		if part.Def != nil {
			copy(def[offset:], part.Def)
		}
		rep = append(rep, part.Rep...)
		offset += part.Words.Len()
	}
	v.SetLevels(def, rep)
}

func wordBounds(parts []*Vector) (low, high int64) {
	var bounds []int64
	for _, part := range parts {
		if !part.AllNull() {
			bounds = append(bounds, part.Words.base, part.Words.base+int64(part.Words.span))
		}
	}
	return MinMax(bounds)
}

// mergeDictionaries gives v one sorted dictionary if every part has one and they are small together.
// It returns the new code for each code of each part.
func (v *Vector) mergeDictionaries(parts []*Vector) ([][]int64, bool) {
	codes := map[string]int64{}
	for _, part := range parts {
		if part.Dict == nil && !part.AllNull() || len(part.Dict) > maxSharedDict {
			return nil, false
		}
		for _, ref := range part.Dict {
			if _, known := codes[string(part.Heap.Bytes(ref))]; !known {
				codes[string(part.Heap.Bytes(ref))] = 0
			}
		}
		if len(codes) > maxSharedDict {
			return nil, false
		}
	}
	v.Dict = make([]int64, len(codes))
	for code, value := range slices.Sorted(maps.Keys(codes)) {
		codes[value], v.Dict[code] = int64(code), v.Heap.Add([]byte(value))
	}
	translations := make([][]int64, len(parts))
	for i, part := range parts {
		translations[i] = make([]int64, len(part.Dict))
		for code, ref := range part.Dict {
			translations[i][code] = codes[string(part.Heap.Bytes(ref))]
		}
	}
	return translations, true
}

// mergeHeaps gives v the blocks of every part, and returns the translation of their words.
func (v *Vector) mergeHeaps(parts []*Vector) func(part int, words []int64) {
	shifts := make([]int64, len(parts))
	for i, part := range parts {
		shifts[i] = int64(len(v.Heap.blocks)) << blockShift
		v.Heap.blocks = append(v.Heap.blocks, part.Heap.blocks...)
	}
	return func(part int, words []int64) {
		if parts[part].Dict != nil {
			lookUp(words, parts[part].Dict)
		}
		for i := range words {
			words[i] += shifts[part]
		}
	}
}

func lookUp(words, in []int64) {
	for i, word := range words {
		words[i] = in[word]
	}
}
