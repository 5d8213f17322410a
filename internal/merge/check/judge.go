package check

import (
	"slices"

	"lakecomb/internal/column"
	"lakecomb/internal/merge"
	"lakecomb/internal/table"
)

// judge decides the keys of one window.
type judge struct {
	rules  *table.MergeRules
	pass   table.Merge
	parts  []*part
	engine *engine
	tally  *tally
	marks  []merge.Mark
}

// result is what a key comes to: one of its versions, or cells that were folded from them.
type result struct {
	version
	kind table.RecordKind
	// folded has the columns that the engine folds, by their positions. It is nil for a version as it came.
	folded []column.Cell
}

func (j *judge) cellOf(r result, c int) column.Cell {
	if r.folded != nil && slices.Contains(j.engine.folded, c) {
		return r.folded[c]
	}
	return r.cell(c)
}

func (j *judge) judgeKey(versions []version) error {
	if j.pass.Changelog == table.AllInputs {
		for _, v := range versions {
			j.tally.keep(v, use{kind: v.kind(), changelog: true})
		}
	}
	if len(versions) > 1 {
		versions = j.lookUp(versions)
		slices.SortFunc(versions, j.byAge)
	}
	if len(versions) == 0 {
		return nil
	}
	before, owed := j.knownToReaders(versions)
	after, found := result{version: versions[0], kind: versions[0].kind()}, true
	if len(versions) > 1 || j.pass.Lookup {
		after, found = j.engine.run(j.counted(versions))
	}
	if !found {
		return nil
	}
	if after.folded != nil {
		if err := j.tally.addFolded(after); err != nil {
			return err
		}
	}
	if !j.pass.KeepInputs && (!j.pass.DropDeletes || !after.kind.Retracts()) {
		j.tally.keepResult(after, use{kind: after.kind})
	}
	if owed {
		j.logChange(before, after)
	}
	return nil
}

// lookUp returns the inputs, with the one older record that completes them if there is any.
func (j *judge) lookUp(versions []version) []version {
	isOlder := func(v version) bool { return v.Older }
	complete := slices.ContainsFunc(versions, func(v version) bool { return !v.Older && v.Level > 0 })
	if complete || !slices.ContainsFunc(versions, isOlder) {
		return slices.DeleteFunc(versions, isOlder)
	}
	if j.rules.Engine == table.KeepFirst {
		return nil
	}
	var found version
	for _, v := range versions {
		if !v.Older {
			continue
		}
		if j.rules.MarksOldRows {
			j.marks = append(j.marks, merge.Mark{Source: v.Source, Position: uint32(v.Position) + uint32(v.row)})
		}
		if j.rules.NeedsOlderValues(j.pass.Changelog) && !j.expired(v) && (found.part == nil || v.Level < found.Level) {
			found = v
		}
	}
	return slices.DeleteFunc(versions, func(v version) bool { return v.Older && v != found })
}

// lowestAboveZero returns the zero version if all are of level 0.
func lowestAboveZero(versions []version) (lowest version) {
	for _, v := range versions {
		if v.Level > 0 && (lowest.part == nil || v.Level < lowest.Level) {
			lowest = v
		}
	}
	return lowest
}

// counted drops the versions that another already includes.
func (j *judge) counted(versions []version) []version {
	if !j.rules.WholeAboveZero || len(versions) == 1 {
		return versions
	}
	whole := lowestAboveZero(versions)
	return slices.DeleteFunc(versions, func(v version) bool { return v.Level > 0 && v != whole })
}

// knownToReaders returns the version that streaming readers have seen, if any, and whether they are owed news.
func (j *judge) knownToReaders(versions []version) (before version, owed bool) {
	switch j.pass.Changelog {
	case table.ChangesByLookup:
		before = lowestAboveZero(versions)
		if j.rules.Engine == table.KeepFirst {
			return before, before.part == nil
		}
		return before, slices.ContainsFunc(versions, func(v version) bool { return v.Level == 0 })
	case table.ChangesToTop:
		for _, v := range versions {
			if v.Level == j.pass.TopLevel {
				before = v
			}
		}
		return before, before.part == nil || len(versions) > 1
	}
	return before, false
}

func (j *judge) logChange(before version, after result) {
	wasThere := before.part != nil && !before.kind().Retracts()
	switch {
	case j.rules.Engine == table.KeepFirst:
		j.tally.keepResult(after, use{kind: after.kind, changelog: true})
	case after.kind.Retracts():
		if wasThere {
			j.tally.keep(before, use{kind: table.Delete, changelog: true})
		}
	case !wasThere:
		j.tally.keepResult(after, use{kind: table.Insert, changelog: true})
	case !j.same(before, after):
		j.tally.keep(before, use{kind: table.UpdateBefore, changelog: true})
		j.tally.keepResult(after, use{kind: table.UpdateAfter, changelog: true})
	}
}

// same reports whether an update changes nothing that the changelog cares for.
func (j *judge) same(before version, after result) bool {
	for _, c := range j.rules.ChangeColumns {
		if t := j.rules.Schema[c].Type; before.cell(c).Identity(t) != j.cellOf(after, c).Identity(t) {
			return false
		}
	}
	return len(j.rules.ChangeColumns) > 0
}
