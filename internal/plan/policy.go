package plan

import (
	"cmp"
	"slices"

	"lakecomb/internal/table"
)

// Policy is what the planner is asked for. A limit of zero is no limit.
type Policy struct {
	// SmallFileSize is the size from which a file is left as it is.
	SmallFileSize int64
	// MinFiles is the least number of small files worth merging.
	MinFiles int
	// DeletedRatio is the share of deleted rows over which a file of any size is rewritten.
	DeletedRatio float64
	// Full takes every file.
	Full bool
	// NeighboursOnly merges only files that follow one another in their slot.
	NeighboursOnly bool
	// OldestFirst fills groups with the oldest files first, and takes the oldest groups first.
	OldestFirst bool
	// LargestFirst fills groups with the largest files first, unless OldestFirst is set.
	LargestFirst bool
	// LoneFiles takes a small file even if there is none to merge it with.
	LoneFiles bool
	// Partials takes the files whose rows only the format's own engines can put together.
	Partials bool
	// Mark and TargetFileSize are those of the new files. Files that are already so are left alone.
	Mark           table.Mark
	TargetFileSize int64

	MaxGroupSize int64
	MaxGroups    int
	MaxBytes     int64
}

// PolicyOf returns the policy that a table asks for, given the size of the files to be written.
func PolicyOf(settings table.Settings, targetFileSize int64) Policy {
	return Policy{
		SmallFileSize: cmp.Or(settings.SmallFileSize, int64(settings.SmallFileRatio*float64(targetFileSize))),
		MinFiles:      settings.MinFiles, DeletedRatio: settings.DeletedRatio, NeighboursOnly: settings.KeepOrder != nil,
		OldestFirst: settings.OldestFirst, LargestFirst: settings.LargestFirst, LoneFiles: settings.LoneFiles,
		Mark: table.Merged, TargetFileSize: targetFileSize,
		MaxGroupSize: settings.MaxGroupSize, MaxGroups: cmp.Or(settings.MaxGroups, settings.UsualGroups),
	}
}

func older(a, b table.DataFile) int {
	return cmp.Or(a.Created.Compare(b.Created), larger(a, b))
}

func larger(a, b table.DataFile) int { return cmp.Compare(weight(b), weight(a)) }

func weight(file table.DataFile) int64 { return cmp.Or(file.Weight, file.Size) }

// obstacle returns the reason why a file cannot be taken, if there is one.
func (policy Policy) obstacle(file table.DataFile) string {
	if policy.Partials {
		return file.Held
	}
	return cmp.Or(file.Held, file.Partial)
}

// settled reports whether one earlier run left the files in the order that is asked for, and no
// fewer would hold them.
func (policy Policy) settled(g Group) bool {
	return !policy.Full && 3*policy.TargetFileSize*int64(len(g)-1) < 4*g.Size() &&
		!slices.ContainsFunc(g, func(file table.DataFile) bool {
			return !file.Mark.Satisfies(policy.Mark) || !file.Created.Equal(g[0].Created) || file.Partial != ""
		})
}

func (policy Policy) wants(file table.DataFile) bool {
	return policy.Full || file.Size < policy.SmallFileSize || policy.muchDeleted(file)
}

func (policy Policy) muchDeleted(file table.DataFile) bool {
	return float64(file.Deleted) > policy.DeletedRatio*float64(file.Rows)
}

// worthwhile reports whether rewriting a group gains anything, with at least that many files.
func (policy Policy) worthwhile(g Group, files int) bool {
	return policy.Full || policy.LoneFiles || len(g) >= files || slices.ContainsFunc(g, func(file table.DataFile) bool { return file.Deletes != "" })
}
