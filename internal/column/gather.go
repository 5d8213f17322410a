package column

import "slices"

// Gathered holds some rows of a vector on their way into a file. It serves one thread, and reuses its memory.
type Gathered struct {
	slots    []uint32
	def, rep []uint8
	words    []int64
}

// Gather returns the levels of the rows' slots, of which def is nil if all have a value, and the words of those that have one.
func (g *Gathered) Gather(v *Vector, rows []uint32) (def, rep []uint8, words []int64) {
	slots := v.Slots(rows, &g.slots)
	g.def = Resize(g.def, len(slots))
	g.rep = Resize(g.rep, len(slots))
	g.words = Resize(g.words, len(slots))
	def = GatherLevels(g.def, v.Def, slots)
	rep = GatherLevels(g.rep, v.Rep, slots)
	words = g.words
	v.Words.Gather(words, slots)
	if def == nil {
		return def, rep, words
	}
	present, maxDef := 0, v.MaxDef
	for slot, level := range def {
		words[present] = words[slot]
		present += oneIf(level == maxDef)
	}
	return def, rep, words[:present]
}

// AppendStrings appends the strings that some words stand for, with nothing between them.
func (v *Vector) AppendStrings(dst []byte, words []int64) []byte {
	v.fetch(words, func(spans [][]byte) {
		for _, span := range spans {
			dst = append(dst, span[lengthBytes:]...)
		}
	})
	return dst
}

// fetch is that of the heap, for any words.
func (v *Vector) fetch(words []int64, visit func(spans [][]byte)) {
	if v.Dict == nil {
		v.Heap.fetch(words, visit)
		return
	}
	var room [blockLen]int64
	for block := range slices.Chunk(words, blockLen) {
		refs := room[:copy(room[:], block)]
		lookUp(refs, v.Dict)
		v.Heap.fetch(refs, visit)
	}
}
