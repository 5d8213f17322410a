package column

import (
	"bytes"

	"lakecomb/internal/table"
)

// VectorBytes is about what a vector takes with no rows at all.
const VectorBytes = 400

// SlotBytes returns the most memory that a slot takes, but for its string.
func (l Leaf) SlotBytes() int64 {
	size := int64(8)
	switch l.Type.Kind {
	case table.Boolean, table.Int8:
		size = 1
	case table.Int16, table.Int32, table.Float32, table.Date:
		size = 4
	}
	if l.MaxRep > 0 {
		return size + 3
	}
	return size
}

// Lengths returns the sum of the lengths of the slots' strings, and the greatest.
func (v *Vector) Lengths() (total, longest int64) {
	if !v.Type.InBytes() || v.AllNull() {
		return 0, 0
	}
	v.Words.blocks(func(from int, words []int64) {
		for i, word := range words {
			if !v.IsNull(from + i) {
				length := int64(v.Len(word))
				total += length
				longest = max(longest, length)
			}
		}
	})
	return total, longest
}

// AddPlainSizes adds to each row's size roughly what its slots take before compression. Only with strings do those count.
func (v *Vector) AddPlainSizes(sizes []float32, strings bool) {
	if v.Def == nil && v.Rep == nil && !strings {
		for row := range sizes {
			sizes[row] += plainSlotBytes[1]
		}
		return
	}
	row := -1
	v.Words.blocks(func(from int, words []int64) {
		for i, word := range words {
			present := !v.IsNull(from + i)
			size := plainSlotBytes[oneIf(present)]
			if strings && present {
				size += float32(v.Len(word))
			}
			row += oneIf(v.Rep == nil || v.Rep[from+i] == 0)
			sizes[row] += size
		}
	})
}

// plainSlotBytes has the size of a null, and that of a value.
var plainSlotBytes = [2]float32{0.1, 4}

// RowBytes returns roughly the memory that a row takes on average.
func (v *Vector) RowBytes() int64 {
	return (v.Heap.Size() + int64(len(v.Words.bytes())+len(v.Rep))) / int64(max(1, v.Rows()))
}

// Size returns the memory that the strings take.
func (h *Heap) Size() (size int64) {
	for _, block := range h.blocks {
		size += int64(len(block))
	}
	return size
}

func (v *Vector) nulls() int { return len(v.Def) - bytes.Count(v.Def, []byte{v.MaxDef}) }
