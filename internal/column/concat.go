package column

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"unsafe"
)

// MaxSlots is the most slots that one vector has, as positions are 32 bits wide.
const MaxSlots = math.MaxUint32 - 1

// maxSharedDict is the most distinct strings that are kept as codes. Beyond it, merging
// dictionaries costs more than narrow codes save.
const maxSharedDict = 1 << 16

var errTooLarge = errors.New("a column has too many values for one group; lower OptimizeOptions.MaxGroupSize")

// Concat joins vectors of one leaf. It may share their strings.
func Concat(leaf Leaf, parts []*Vector) (*Vector, error) {
	slots := 0
	blocks := 0
	nulls := false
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

	// The words of a part become those of v by its table, if it has one, and then by its shift.
	tables := make([][]int64, len(parts))
	shifts := make([]int64, len(parts))
	low, high := wordBounds(parts)
	if leaf.Type.InBytes() {
		if v.mergeDictionaries(parts, tables) {
			low = 0
			high = int64(max(1, len(v.Dict)) - 1)
		} else {
			low = 0
			high = int64(blocks) << blockShift
			v.mergeHeaps(parts, tables, shifts)
		}
	}

	v.Words = makeWords(slots, low, high)
	offset := 0
	for i, part := range parts {
		shifted := v.Words
		if !part.AllNull() {
			shifted.base -= shifts[i]
			shifted.transfer(offset, &part.Words, tables[i])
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
// Each part whose codes change gets a table of the new ones.
func (v *Vector) mergeDictionaries(parts []*Vector, tables [][]int64) bool {
	if slices.ContainsFunc(
		parts,
		func(part *Vector) bool { return part.Dict == nil && !part.AllNull() || len(part.Dict) > maxSharedDict },
	) {
		return false
	}
	// Values are first numbered as they appear.
	var values [][]byte
	numbers := map[string]int64{}
	for i, part := range parts {
		tables[i] = make([]int64, len(part.Dict))
		for code, ref := range part.Dict {
			value := part.Heap.Bytes(ref)
			number, known := numbers[string(value)]
			if !known {
				number = int64(len(values))
				numbers[unsafe.String(unsafe.SliceData(value), len(value))] = number
				values = append(values, value) // a heap never changes
			}
			tables[i][code] = number
		}
		if len(values) > maxSharedDict {
			return false
		}
	}
	order := Sequence(len(values))
	codes := make([]int64, len(values))
	slices.SortFunc(order, func(a, b uint32) int { return bytes.Compare(values[a], values[b]) })
	v.Dict = make([]int64, len(values))
	for code, number := range order {
		codes[number] = int64(code)
		v.Dict[code] = v.Heap.Add(values[number])
	}
	for i, table := range tables {
		lookUp(table, codes)
		if len(table) == len(codes) && slices.IsSorted(table) && len(slices.Compact(slices.Clone(table))) == len(table) {
			tables[i] = nil
		}
	}
	return true
}

// mergeHeaps gives v the blocks of every part.
func (v *Vector) mergeHeaps(parts []*Vector, tables [][]int64, shifts []int64) {
	for i, part := range parts {
		tables[i] = part.Dict
		shifts[i] = int64(len(v.Heap.blocks)) << blockShift
		v.Heap.blocks = append(v.Heap.blocks, part.Heap.blocks...)
	}
}

func lookUp(words, in []int64) {
	for i, word := range words {
		words[i] = in[word]
	}
}
