package table

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"
)

// KeyedFile is what the metadata states of a file of records. Each file of level 0 is a sorted run, and so
// is each higher level as a whole. The higher the level, the older its records.
type KeyedFile struct {
	Level int `json:"level"`
	// First and Last are its least and its greatest key.
	First       []Value `json:"first"`
	Last        []Value `json:"last"`
	MinSequence int64   `json:"min_sequence"`
	MaxSequence int64   `json:"max_sequence"`
	// Retractions is negative if it is unknown.
	Retractions int64 `json:"retractions"`
	// Unsorted marks a file that waits to be given to buckets. It may hold a key many times.
	Unsorted bool `json:"unsorted,omitempty"`
	// Hidden marks a file that queries pass over until it is compacted.
	Hidden bool `json:"hidden,omitempty"`
}

// CompactionPlanner is a view of a table that may be keyed.
type CompactionPlanner interface {
	// PlanCompactions returns the work that is due in the slots of some files, which are all those of their partitions.
	PlanCompactions(ctx context.Context, files []DataFile, request CompactionRequest) ([]Compaction, error)
}

// CompactionRequest is the user's part in a plan.
type CompactionRequest struct {
	// Full merges every slot into one sorted run.
	Full           bool
	TargetFileSize int64
	Now            time.Time
	// AfterPending is set if the stored plans that nobody is running will have run by then.
	AfterPending bool
}

// Compaction turns the newest sorted runs of a slot into one, or gives an unsorted slot's records to buckets.
type Compaction struct {
	Slot Slot `json:"slot"`
	// SchemaID names the table's columns and options as they were. The result holds only for those.
	SchemaID int64 `json:"schema_id"`
	// Level is that of the new run. It consists of what the merges write, of Moved, and of files that stay where they are.
	Level int `json:"level"`
	// Full is set if the plan was to leave each slot one run.
	Full   bool       `json:"full,omitempty"`
	Merges []Merge    `json:"merges"`
	Moved  []DataFile `json:"moved,omitempty"`
	// Planned has all the files of the slot. The result holds as long as others add only files of level 0.
	Planned []DataFile `json:"planned"`
	// Buckets is the number of those that an unsorted slot's records go to, and FirstSequence the number of the first.
	Buckets       int64 `json:"buckets,omitempty"`
	FirstSequence int64 `json:"first_sequence,omitempty"`
}

// Files returns those that the compaction replaces or moves.
func (c *Compaction) Files() (files []DataFile) {
	for _, merge := range c.Merges {
		if !merge.KeepInputs {
			files = append(files, merge.Inputs...)
		}
	}
	return slices.Concat(files, c.Moved)
}

// InputBytes returns the size of the files that are merged.
func (c *Compaction) InputBytes() (size int64) {
	for _, merge := range c.Merges {
		size += TotalSize(merge.Inputs)
	}
	return size
}

// Merge is one pass over some files of a slot.
type Merge struct {
	// Inputs are the oldest first.
	Inputs []DataFile `json:"inputs"`
	// Lookup is set if each key is completed from Older, the files of higher levels that the inputs overlap.
	Lookup bool       `json:"lookup,omitempty"`
	Older  []DataFile `json:"older,omitempty"`
	// KeepInputs is set if the inputs are moved as they are, and read only for the changelog and the marks.
	KeepInputs  bool      `json:"keep_inputs,omitempty"`
	DropDeletes bool      `json:"drop_deletes,omitempty"`
	Changelog   Changelog `json:"changelog,omitempty"`
	// ExpireBefore, unless it is zero, drops the records whose time is an earlier second.
	ExpireBefore int64 `json:"expire_before,omitempty"`
	// TopLevel is the one that [ChangesToTop] compares with.
	TopLevel int `json:"top_level,omitempty"`
}

// Changelog says what a merge owes to streaming readers.
type Changelog uint8

// The changelogs.
const (
	NoChangelog Changelog = iota
	// ChangesByLookup has the difference that level 0 makes to each key.
	ChangesByLookup
	// ChangesToTop has the difference between each key's result and its record in the top level.
	ChangesToTop
	// AllInputs has every record as it came.
	AllInputs
)

// Compacted is the part of a [Replacement] that only a compaction has.
type Compacted struct {
	Compaction
	Changelog []NewFile `json:"changelog,omitempty"`
	// Marked has the positions of the rows that now count as deleted, ascending, by the path of a file that stays.
	Marked map[string][]uint32 `json:"marked,omitempty"`
}

// RecordFile is the place of a new file of records.
type RecordFile struct {
	Slot      Slot `json:"slot"`
	Level     int  `json:"level"`
	Changelog bool `json:"changelog,omitempty"`
}

// NewRecords is the part of a [NewFile] that only a file of records has.
type NewRecords struct {
	RecordFile
	First       []Value `json:"first"`
	Last        []Value `json:"last"`
	Retractions int64   `json:"retractions"`
}

// RecordDrafter is a [Drafter] of a keyed table.
type RecordDrafter interface {
	// NewRecordFile reserves an unused path.
	NewRecordFile(RecordFile) string
}

// BySlot returns the files of each slot, in the order of their folders.
func BySlot(files []DataFile) [][]DataFile {
	byKey := map[string][]DataFile{}
	for _, file := range files {
		byKey[file.Slot.Key] = append(byKey[file.Slot.Key], file)
	}
	return slices.SortedFunc(maps.Values(byKey), func(a, b []DataFile) int {
		return cmp.Or(cmp.Compare(a[0].Slot.Dir, b[0].Slot.Dir), cmp.Compare(a[0].Slot.Key, b[0].Slot.Key))
	})
}

// SortedRuns returns those of a slot's keyed files, the newest first.
func SortedRuns(files []DataFile) (runs [][]DataFile) {
	for _, file := range slices.Backward(OldestFirst(files)) {
		if last := len(runs) - 1; file.Keyed.Level > 0 && last >= 0 && runs[last][0].Keyed.Level == file.Keyed.Level {
			runs[last] = append(runs[last], file)
		} else {
			runs = append(runs, []DataFile{file})
		}
	}
	return runs
}

// OldestFirst returns a slot's keyed files by falling level, and those of a level by their sequence numbers.
func OldestFirst(files []DataFile) []DataFile {
	return slices.SortedFunc(slices.Values(files), func(a, b DataFile) int {
		return cmp.Or(
			cmp.Compare(b.Keyed.Level, a.Keyed.Level),
			cmp.Compare(a.Keyed.MaxSequence, b.Keyed.MaxSequence),
			cmp.Compare(b.Keyed.MinSequence, a.Keyed.MinSequence),
			b.Created.Compare(a.Created),
			cmp.Compare(b.Path, a.Path),
		)
	})
}

// Sections returns the sets of files that overlap one another and no others, in the order of their keys.
func Sections(key Schema, files []DataFile) (sections [][]DataFile) {
	files = slices.Clone(files)
	slices.SortStableFunc(files, func(x, y DataFile) int { return key.CompareRows(x.Keyed.First, y.Keyed.First) })
	var reach []Value
	for _, file := range files {
		if reach == nil || key.CompareRows(file.Keyed.First, reach) > 0 {
			sections = append(sections, nil)
		}
		if reach == nil || key.CompareRows(file.Keyed.Last, reach) > 0 {
			reach = file.Keyed.Last
		}
		sections[len(sections)-1] = append(sections[len(sections)-1], file)
	}
	return sections
}
