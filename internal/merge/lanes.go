package merge

import (
	"slices"

	"lakecomb/internal/column"
	"lakecomb/internal/table"
)

// The engines that go column by column first decide, row by row, what each version does to each lane: to
// a sequence group, or to the columns in none. Each column then follows the steps of its lane.

type action uint8

const (
	// take folds in a version that is the lane's newest so far, and takeOlder one that is not.
	take action = iota
	takeOlder
	// retract and retractOlder take such versions out.
	retract
	retractOlder
	// restart replaces what there is by the version's own value.
	restart
	// finish ends a key.
	finish
)

type step struct {
	row    uint32
	action action
}

type lanes struct {
	rules *table.MergeRules
	// steps has those of the columns in no group, and then those of each group.
	steps [][]step
	// orderBy has each group's columns, and newest the row whose values it has in them so far.
	orderBy [][]*column.Vector
	newest  []uint32
}

func newLanes(rules *table.MergeRules, batch *column.Batch) *lanes {
	l := &lanes{rules: rules, steps: make([][]step, 1+len(rules.Groups)), newest: make([]uint32, len(rules.Groups))}
	for _, group := range rules.Groups {
		l.orderBy = append(l.orderBy, batch.Leaves(group.OrderBy...))
	}
	return l
}

// laneOf returns the one whose steps a column follows.
func (l *lanes) laneOf(position int) int {
	return 1 + slices.IndexFunc(l.rules.Groups, func(g table.SequenceGroup) bool {
		return slices.Contains(g.Columns, position) || slices.Contains(g.OrderBy, position)
	})
}

func (l *lanes) add(lane int, row uint32, a action) {
	l.steps[lane] = append(l.steps[lane], step{row, a})
}

func (l *lanes) addToAll(row uint32, a action) {
	for lane := range l.steps {
		l.add(lane, row, a)
	}
	column.Fill(l.newest, row)
}

// aggregate returns the record that lends the result its sequence number, and the result's kind.
func (l *lanes) aggregate(versions []uint32, kindOf func(uint32) table.RecordKind) (last uint32, kind table.RecordKind) {
	for _, last = range versions {
		kind = table.Insert
		switch {
		case l.rules.RemoveOnDelete && kindOf(last) == table.Delete:
			kind = table.Delete
			l.add(0, last, restart)
		case kindOf(last).Retracts():
			l.add(0, last, retract)
		default:
			l.add(0, last, take)
		}
	}
	l.add(0, none, finish)
	return last, kind
}

var errPartialDelete = table.Redirectf(
	"the table merges partial updates, but holds a delete, which its own compaction fails " +
		"on too; set ignore-delete, partial-update.remove-record-on-delete or a sequence group",
)

// partialUpdate returns what aggregate does.
func (l *lanes) partialUpdate(versions []uint32, kindOf func(uint32) table.RecordKind) (uint32, table.RecordKind, error) {
	column.Fill(l.newest, none)
	last := versions[0]
	if kindOf(last).Retracts() { // its values stand in, so that the key and the NOT NULL columns have some
		l.addToAll(last, restart)
	}
	var inserted, removed bool
	for _, row := range versions {
		switch kind := kindOf(row); {
		case !kind.Retracts():
			inserted = true
			removed = removed && !l.decidesRow(row)
			l.add(0, row, take)
			l.addToGroups(row, take, takeOlder)
		case l.rules.IgnoreDeletes:
			continue
		case len(l.rules.Groups) == 0 && !l.rules.RemoveOnDelete:
			return none, 0, errPartialDelete
		case kind == table.Delete && l.decidesRow(row):
			removed = true
			l.addToAll(row, restart)
		default:
			l.addToGroups(row, retract, retractOlder)
		}
		last = row
	}
	l.addToAll(none, finish)
	if removed || !inserted {
		return last, table.Delete, nil
	}
	return last, table.Insert, nil
}

// addToGroups gives a version to each group that it says something of.
func (l *lanes) addToGroups(row uint32, ifNewest, ifOlder action) {
	for group := range l.orderBy {
		switch {
		case l.isSilent(group, row):
		case l.isNewest(group, row):
			l.add(1+group, row, ifNewest)
			l.newest[group] = row
		default:
			l.add(1+group, row, ifOlder)
		}
	}
}

// decidesRow reports whether a version is new enough to remove the row, or to bring it back.
func (l *lanes) decidesRow(row uint32) bool {
	for i, group := range l.rules.Groups {
		if group.RemovesRow && !l.isSilent(i, row) && l.isNewest(i, row) {
			return true
		}
	}
	return len(l.rules.Groups) == 0
}

// isSilent reports whether a version has only nulls in the columns that order a group.
func (l *lanes) isSilent(group int, row uint32) bool {
	return !slices.ContainsFunc(l.orderBy[group], func(v *column.Vector) bool { return !v.IsNull(int(row)) })
}

func (l *lanes) isNewest(group int, row uint32) bool {
	if l.newest[group] == none {
		return true
	}
	for _, v := range l.orderBy[group] {
		if order := compareValues(v, row, l.newest[group]); order != 0 {
			return order > 0
		}
	}
	return true
}
