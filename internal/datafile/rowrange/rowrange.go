// Package rowrange cuts the row groups of a data file into pieces that fit in memory. It must not know any kind of file.
package rowrange

import (
	"cmp"
	"slices"
)

// Range is some consecutive rows of a row group. It serves any reader of the same file and columns.
type Range struct {
	Group    int
	From, To int64
	// Footprint estimates the memory that its vectors take.
	Footprint int64
	// Index tells the file's own reader where the rows lie. It is nil if they are the whole row group.
	Index any
}

// Partial reports whether the row group has other ranges too.
func (r Range) Partial() bool { return r.Index != nil }

// Len returns the number of rows.
func (r Range) Len() int { return int(r.To - r.From) }

// Fits reports whether the range takes at most limit bytes, with rowBytes more for each row, or cannot be cut.
func (r Range) Fits(limit, rowBytes int64) bool {
	return r.Footprint+rowBytes*(r.To-r.From) <= limit || r.Len() < 2
}

// Bulk is the largest pieces of one leaf that a reader must hold whole, in bytes.
type Bulk struct {
	// Chunk is stored. Page and Value are without compression, and Value is the mean of a page.
	Chunk, Page, Value int64
}

// Weights says where in a row group its memory lies.
type Weights struct{ steps []step }

// From a step's row on, a row takes that many bytes more.
type step struct {
	row   int64
	bytes float64
}

// Add spreads some bytes evenly over the rows from one up to another.
func (w *Weights) Add(from, to, bytes int64) {
	perRow := float64(bytes) / float64(max(1, to-from))
	w.steps = append(w.steps, step{from, perRow}, step{to, -perRow})
}

// Cut divides a whole row group into ranges of about limit bytes at most, with rowBytes more for each row, and of at
// least one row. Each has the index of the whole, and a footprint of overhead beside its rows.
func (w *Weights) Cut(whole Range, limit, rowBytes, overhead int64) (ranges []Range) {
	w.Add(0, whole.To, rowBytes*whole.To)
	slices.SortFunc(w.steps, func(a, b step) int { return cmp.Compare(a.row, b.row) })

	var from, row int64
	var perRow, size float64
	finish := func() {
		footprint := int64(size) - rowBytes*(row-from) + overhead
		ranges = append(ranges, Range{whole.Group, from, row, footprint, whole.Index})
		from, size = row, 0
	}
	for _, next := range w.steps {
		for row < next.row {
			n := int64(min(float64(next.row-row), (float64(limit)-size)/max(1, perRow)))
			if n <= 0 && row > from {
				finish()
				continue
			}
			row += max(1, n)
			size += float64(max(1, n)) * perRow
		}
		perRow += next.bytes
	}
	finish()
	return ranges
}
