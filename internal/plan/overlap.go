package plan

import (
	"math"
	"slices"

	"lakecomb/internal/table"
)

// bestShare returns the share of so many files, clustered together, that hold a value of one column.
func (policy Policy) bestShare(files float64) float64 {
	return math.Pow(files, -1/float64(max(1, len(policy.Columns))))
}

// assumedShare is measuredShare for runs, and new files, that each span all the values.
func (policy Policy) assumedShare(files Group) float64 {
	clustered := slices.DeleteFunc(slices.Clone(files), func(file table.DataFile) bool { return !policy.ordered(file) })
	read := float64(files.Size() - clustered.Size())
	for _, run := range runsOf(clustered) {
		read += float64(run.Size()) * policy.bestShare(float64(len(run)))
	}
	return read / float64(max(1, files.Size()))
}

// measuredShare returns the share of the files' bytes that a query for one value reads, by their
// bounds, as a mean over the columns.
func (policy Policy) measuredShare(files Group) (mean float64) {
	for column, t := range policy.Columns {
		share, telling := shareByBounds(files, t, func(path string) table.Stats {
			if bounds := policy.Bounds[path]; bounds != nil {
				return bounds[column]
			}
			return table.UnknownStats()
		})
		if !telling {
			share = policy.assumedShare(files)
		}
		mean += share / float64(len(policy.Columns))
	}
	return mean
}

// overlap reports whether runs lie over one another at least half as much as is assumed. Those of
// rows that arrive in the order of their key do not, and a merge would gain nothing.
func (policy Policy) overlap(files Group) bool {
	best := policy.bestShare(float64(len(files)))
	return policy.measuredShare(files) >= min(mergeRatio*best, (best+policy.assumedShare(files))/2)
}

// shareByBounds asks for the middle of each file, counted among the bounds of all, so that it needs
// no distance between values. A file without bounds is always read. It reports false if the bounds
// tell no files apart, as when they are cut short.
func shareByBounds(files Group, t table.Type, boundsOf func(path string) table.Stats) (share float64, telling bool) {
	var values []table.Value
	for _, file := range files {
		if b := boundsOf(file.Path); !b.Min.Null && !b.Max.Null {
			values = append(values, b.Min, b.Max)
		}
	}
	slices.SortFunc(values, t.Compare)
	if values = slices.CompactFunc(values, func(a, b table.Value) bool { return t.Compare(a, b) == 0 }); len(values) <= 2 {
		return 0, false
	}
	// Positions count halves, since a middle may lie between two bounds.
	asked, steps := make([]float64, 2*len(values)), make([]float64, 2*len(values))
	var total, bounded, depth float64
	for _, file := range files {
		size := float64(max(1, file.Size))
		total += size
		b := boundsOf(file.Path)
		if b.Min.Null || b.Max.Null {
			depth += size
			continue
		}
		low, _ := slices.BinarySearchFunc(values, b.Min, t.Compare)
		high, _ := slices.BinarySearchFunc(values, b.Max, t.Compare)
		steps[2*low] += size
		steps[2*high+1] -= size
		asked[low+high], bounded = asked[low+high]+size, bounded+size
	}
	for i, step := range steps {
		depth += step
		share += asked[i] / bounded * depth / total
	}
	return share, true
}
