package column

// Permuted returns the vector with each row at its place, which is another for each. It shares v's strings.
//
// It reads the rows in turn and writes them all over. Where an order leaves long ascending stretches, as a k-d tree does,
// the writes make a few hundred streams that stay in the cache, whereas to gather would miss it for every value.
func (v *Vector) Permuted(places []uint32) *Vector {
	moved := &Vector{Leaf: v.Leaf, Dict: v.Dict, Heap: v.Heap}
	if v.MaxRep > 0 {
		moved.Starts, places = v.slotPlaces(places)
	}
	moved.Def, moved.Rep = scattered(v.Def, places), scattered(v.Rep, places)
	moved.Words = v.Words
	w := &moved.Words
	w.u8 = scattered(w.u8, places)
	w.u16 = scattered(w.u16, places)
	w.u32 = scattered(w.u32, places)
	w.u64 = scattered(w.u64, places)
	return moved
}

// slotPlaces returns where the rows of a list begin once they are at their places, and the place of each slot.
func (v *Vector) slotPlaces(places []uint32) (starts, slots []uint32) {
	starts = Alloc[uint32](len(v.Starts))
	for row, place := range places {
		starts[place+1] = v.Starts[row+1] - v.Starts[row]
	}
	for row := range places {
		starts[row+1] += starts[row]
	}
	// A slot's place is one after that of the slot before, unless it begins a row.
	slots = Alloc[uint32](v.Words.Len())
	var end uint32
	for row, place := range places {
		slots[v.Starts[row]] = starts[place] - end
		end = starts[place+1]
	}
	var next uint32
	for slot, jump := range slots {
		slots[slot] = next + jump
		next += jump + 1
	}
	return starts, slots
}

// scattered leaves nil as it is.
func scattered[T unsigned](values []T, places []uint32) []T {
	if values == nil {
		return nil
	}
	moved := Alloc[T](len(values))
	for i, place := range places[:len(values)] {
		moved[place] = values[i]
	}
	return moved
}
