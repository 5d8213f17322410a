package compactor

import (
	"golang.org/x/sync/semaphore"

	"lakecomb/internal/table"
	"lakecomb/internal/work"
)

const (
	// largestWindow makes row groups of a good size, and still leaves each thread its share of a small bucket.
	largestWindow = 64 << 20
	// smallestBatch keeps a merge of very many runs moving, at the price of going over the budget.
	smallestBatch = 256 << 10
	// rowOverhead is what the merge and its check keep of each record, beside its values.
	rowOverhead = 96
	// windowCopies is a window's memory in multiples of its records: those, their joined copy, the folded
	// and the encoded results, and garbage.
	windowCopies = 4
)

// room shares the memory of a job among its windows and its readers.
type room struct {
	// windows has a place for each window that may be in the making.
	windows     *semaphore.Weighted
	windowBytes int64
	// readBytes is for one batch of each run of a merge, together.
	readBytes int64
}

func newRoom(memory int64, threads int) *room {
	perThread := work.HeapWithin(memory) / int64(threads)
	// Half is for the batches that wait, since one that is smaller than a page has that page decoded again and
	// again. They count twice, as a window may take them in.
	window := min(largestWindow, perThread/2/windowCopies)
	return &room{
		windows:     semaphore.NewWeighted(int64(threads)),
		windowBytes: window,
		readBytes:   (perThread - windowCopies*window) / 2,
	}
}

// batchBytes returns the size of a batch for each of the files of a merge. Only one file of a level is open
// at a time. Half of the room is shared by the runs' sizes, so that all reach about the same key, and half equally.
func (r *room) batchBytes(files []table.DataFile) []int64 {
	levels := map[int]int64{}
	for _, file := range files {
		levels[file.Keyed.Level] += file.Size
	}
	total := float64(max(1, table.TotalSize(files)))
	equalShare := 1 / float64(len(table.SortedRuns(files)))
	sizes := make([]int64, len(files))
	for i, file := range files {
		run := file.Size
		if file.Keyed.Level > 0 {
			run = levels[file.Keyed.Level]
		}
		share := (float64(run)/total + equalShare) / 2
		sizes[i] = max(smallestBatch, min(r.windowBytes, int64(share*float64(r.readBytes))))
	}
	return sizes
}
