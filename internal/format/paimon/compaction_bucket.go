package paimon

import (
	"slices"

	"lakecomb/internal/datafile"
	"lakecomb/internal/table"
)

// bucketPlan decides, for the runs that a compaction takes, which files are merged and which only change level:
//
//	level 0         [c..e]                [x.y]
//	level 1    [a....d]  [f.g]  [h..........p]  [q.r]
//	           \____ merged ___/ \__ moved __/ \ merged /
//
// Files that overlap are merged, and small ones join their neighbours. A large one that overlaps nothing is moved.
type bucketPlan struct {
	*compactionPlanner
	result      table.Compaction
	top         int
	dropDeletes bool
	// staying has the files of the older runs, which are not taken.
	staying []table.DataFile
}

func (b *bucketPlan) compact(files []table.DataFile) {
	small := int64(float64(b.TargetFileSize) * b.view.config.SmallFileRatio)
	var waiting []table.DataFile
	flush := func() {
		if len(waiting) == 1 {
			b.move(waiting[0])
		} else if len(waiting) > 1 {
			b.rewrite(waiting...)
		}
		waiting = nil
	}
	for _, section := range table.Sections(b.KeySchema(), files) {
		if len(section) > 1 || section[0].Size < small {
			waiting = append(waiting, section...)
			continue
		}
		flush()
		b.move(section[0])
	}
	flush()
}

// refresh rewrites those files of a fully compacted bucket that hold rows which no longer count, or are outdated.
func (b *bucketPlan) refresh(files []table.DataFile) {
	for _, file := range files {
		if b.rewritesAll || b.expiring[file.Path] || file.Deletes != "" || b.outdated(file) {
			b.rewrite(file)
		}
	}
}

// outdated reports whether a full compaction is to convert a file to the table's format, or give it the indexes that it lacks.
func (b *bucketPlan) outdated(file table.DataFile) bool {
	if !b.askedForFull {
		return false
	}
	format := b.kindOf(table.RecordFile{Level: b.result.Level}).encoding.Format
	return datafile.KindOf(file.Path) != format || file.Indexes == "" && len(b.view.config.indexes) > 0
}

func (b *bucketPlan) rewrite(files ...table.DataFile) {
	b.result.Merges = append(b.result.Merges, b.passOver(files))
}

func (b *bucketPlan) passOver(files []table.DataFile) table.Merge {
	pass := table.Merge{Inputs: table.OldestFirst(files), DropDeletes: b.dropDeletes, ExpireBefore: b.expireBefore}
	pass.Lookup = b.WholeAboveZero && pass.Inputs[len(files)-1].Keyed.Level == 0
	switch {
	case pass.Lookup && b.producer == producerLookup:
		pass.Changelog = table.ChangesByLookup
	case b.producer == producerFull && b.result.Level == b.top:
		pass.Changelog, pass.TopLevel = table.ChangesToTop, b.top
	}
	if pass.Lookup {
		pass.Older = b.overlapping(files)
	}
	return pass
}

// overlapping returns the staying files that may hold a key of the level-0 files among some.
func (b *bucketPlan) overlapping(files []table.DataFile) (older []table.DataFile) {
	key := b.KeySchema()
	for _, candidate := range b.staying {
		if slices.ContainsFunc(files, func(file table.DataFile) bool {
			return file.Keyed.Level == 0 && key.CompareRows(file.Keyed.First, candidate.Keyed.Last) <= 0 &&
				key.CompareRows(candidate.Keyed.First, file.Keyed.Last) <= 0
		}) {
			older = append(older, candidate)
		}
	}
	return older
}

// move takes a file to the new level as it is, unless its records have to change.
func (b *bucketPlan) move(file table.DataFile) {
	level := b.result.Level
	if level == b.top && file.Keyed.Retractions != 0 || b.rewritesAll || b.expiring[file.Path] || b.outdated(file) {
		b.rewrite(file)
		return
	}
	if file.Keyed.Level == level {
		return
	}
	pass := b.passOver([]table.DataFile{file})
	if pass.Lookup && b.lookupChanges(file) {
		pass.DropDeletes = b.MarksOldRows
		b.result.Merges = append(b.result.Merges, pass)
		return
	}
	b.result.Moved = append(b.result.Moved, file)
	if pass.Changelog != table.NoChangelog || b.MarksOldRows && len(pass.Older) > 0 {
		pass.KeepInputs = true
		pass.ExpireBefore = 0 // every record stays, so each must count
		b.result.Merges = append(b.result.Merges, pass)
	}
}

// lookupChanges reports whether a file that leaves level 0 must be written anew.
func (b *bucketPlan) lookupChanges(file table.DataFile) bool {
	level := b.result.Level
	otherFormat := b.kindOf(table.RecordFile{}).encoding.Format != b.kindOf(table.RecordFile{Level: level}).encoding.Format
	if otherFormat || b.MarksOldRows && file.Keyed.Retractions != 0 {
		return true
	}
	newestWins := b.Engine == table.KeepLast && len(b.OrderBy) == 0
	return level != b.top && !newestWins
}
