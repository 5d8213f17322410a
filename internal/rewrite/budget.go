package rewrite

import (
	"cmp"
	"fmt"
	"os"

	"lakecomb/internal/layout"
	"lakecomb/internal/spill"
	"lakecomb/internal/table"
)

// budget shares out a job's memory, in bytes.
type budget struct {
	// rows is for all the groups that are under way. One that needs more takes all of it, and is
	// rewritten in parts.
	rows int64
	// part is for each of the two parts that are then in memory, and load for each of the two loads
	// that are being dealt into parts.
	part, load int64
}

const (
	// Under minMemory, parts would be so small that their number costs more than their rows.
	minMemory = 256 << 10
	// maxRowMemory keeps the rows in memory fewer than their 32-bit numbers can count.
	maxRowMemory = 64 << 30
	// Loads beyond maxLoad are no faster, and miss the cache more.
	maxLoad = 128 << 20
)

// KeepWithin sets the job's memory. It comes after the Output is set.
func (j *Job) KeepWithin(memory int64) {
	rows := min(max(memory, minMemory)/4*3, maxRowMemory) // the rest is for pages on their way in and out
	j.budget = budget{rows: rows, part: rows * 2 / 5, load: min(rows/8, maxLoad)}
	j.groupFootprint = min(maxGroupFootprint, max(1<<20, rows/int64(3*j.Pool.Threads())))
}

// Memory returns what the groups that are under way share.
func (j *Job) Memory() int64 { return j.budget.rows }

// Need returns what a group takes of [Job.Memory].
func (j *Job) Need(group []table.DataFile) int64 { return min(j.need(group), j.budget.rows) }

func (j *Job) need(files []table.DataFile) (need int64) {
	for _, file := range files {
		if j.Shapes[file.Path] == "" {
			need += j.Probes[file.Path].Need
		}
	}
	return need
}

// CheckRoom fails if a group must go through temporary files, and those have less room than its pages take.
func (j *Job) CheckRoom(group []table.DataFile) error {
	if j.Layout == layout.Pack || j.need(group) <= j.budget.rows {
		return nil
	}
	// Temporary files are compressed for speed, so the rows take more there than in their pages.
	var least float64
	for _, file := range group {
		probe := j.Probes[file.Path]
		least += float64(min(probe.Pages, probe.Need)) * float64(probe.Rows-file.Deleted) / float64(max(1, probe.Rows))
	}
	free, err := spill.Room(j.TempDir)
	if err == nil && float64(free) < least {
		return fmt.Errorf("%s needs at least %s of temporary space, but %s has room for %s; set --temp-dir, raise --memory or lower --max-group-size",
			cmp.Or(group[0].Slot.Partition, "the table"), table.FormatSize(int64(least)), cmp.Or(j.TempDir, os.TempDir()), table.FormatSize(free))
	}
	return err
}
