package column

// Selection is some rows that are put together from the rows of vectors, without a copy. Each column may take
// its values from other rows.
type Selection struct {
	// Vectors come from [Concat]. Rows has as many positions for each of them.
	Vectors []*Vector
	Rows    [][]uint32
}

// Len returns the number of rows.
func (s Selection) Len() int {
	if len(s.Rows) == 0 {
		return 0
	}
	return len(s.Rows[0])
}

// Slice returns the rows from one up to another.
func (s Selection) Slice(from, to int) Selection {
	sliced := Selection{Vectors: s.Vectors}
	for _, rows := range s.Rows {
		sliced.Rows = append(sliced.Rows, rows[from:to])
	}
	return sliced
}

// Columns returns some top-level columns, in the given order. One may be given twice.
func (s Selection) Columns(columns []int) (chosen Selection) {
	leaves := map[int][]int{}
	for i, v := range s.Vectors {
		leaves[v.Column] = append(leaves[v.Column], i)
	}
	for position, column := range columns {
		for _, leaf := range leaves[column] {
			moved := *s.Vectors[leaf]
			moved.Column = position
			chosen.Vectors = append(chosen.Vectors, &moved)
			chosen.Rows = append(chosen.Rows, s.Rows[leaf])
		}
	}
	return chosen
}

// Batch copies the rows.
func (s Selection) Batch() *Batch {
	batch := &Batch{Rows: s.Len()}
	for i, v := range s.Vectors {
		batch.Vectors = append(batch.Vectors, v.Take(s.Rows[i]))
	}
	return batch
}
