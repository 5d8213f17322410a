package plan

import (
	"slices"

	"lakecomb/internal/health"
	"lakecomb/internal/table"
)

func (policy Policy) bestShare(files float64) float64 {
	return health.BestShare(files, len(policy.Columns))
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
		overlap := health.Measure(t, health.Spans(files, policy.Bounds, column))
		if !overlap.Telling {
			overlap.Share = policy.assumedShare(files)
		}
		mean += overlap.Share / float64(len(policy.Columns))
	}
	return mean
}

// overlap reports whether runs lie over one another at least half as much as is assumed. Those of
// rows that arrive in the order of their key do not, and a merge would gain nothing.
func (policy Policy) overlap(files Group) bool {
	best := policy.bestShare(float64(len(files)))
	return policy.measuredShare(files) >= min(mergeRatio*best, (best+policy.assumedShare(files))/2)
}
