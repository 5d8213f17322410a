package merge

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"lakecomb/internal/column"
	"lakecomb/internal/table"
)

// none stands for no row.
const none = math.MaxUint32

// outcomes says what becomes of each key of a window that has a result.
type outcomes struct {
	// rows has the record that is the result. For a result that is folded, it has the one that lends its sequence number.
	rows  []uint32
	kinds []table.RecordKind
	// before has the row that readers saw until now, or none, and changed whether they are owed the difference.
	// Both are nil without a changelog.
	before  []uint32
	changed []bool
	// folded has the positions of the results that are made column by column, by the steps of their lanes.
	folded []uint32
	lanes  *lanes
	// recordKinds has each joined row's.
	recordKinds []int64
}

// decider goes through the keys of a window.
type decider struct {
	*Merger
	*outcomes
	levels    []int32
	sequences []int64
	orderBy   []*column.Vector
}

func (m *Merger) decide(batch *column.Batch, keys *keyGroups) (*outcomes, error) {
	d := decider{
		Merger:    m,
		levels:    keys.levels,
		sequences: batch.Column(m.Rules.SequenceColumn()).Words.All(),
		orderBy:   batch.Leaves(m.Rules.OrderBy...),
		outcomes: &outcomes{
			rows:        make([]uint32, 0, len(keys.ends)),
			kinds:       make([]table.RecordKind, 0, len(keys.ends)),
			recordKinds: batch.Column(m.Rules.KindColumn()).Words.All(),
			lanes:       newLanes(m.Rules, batch),
		},
	}
	if low, high := column.MinMax(d.recordKinds); low < int64(table.Insert) || high > int64(table.Delete) {
		return nil, errors.New("a record is of an unknown kind")
	}
	start := uint32(0)
	for _, end := range keys.ends {
		versions := keys.rows[start:end]
		start = end
		if len(versions) > 1 {
			slices.SortStableFunc(versions, d.compareAge)
		}
		if err := d.decideKey(versions); err != nil {
			return nil, err
		}
	}
	return d.outcomes, nil
}

func (o *outcomes) kindOf(row uint32) table.RecordKind { return table.RecordKind(o.recordKinds[row]) }

// compareAge puts the older version first. Of two that tie, a retraction is the older.
func (d *decider) compareAge(a, b uint32) int {
	for _, v := range d.orderBy {
		order := compareValues(v, a, b)
		if d.Rules.Descending && !v.IsNull(int(a)) && !v.IsNull(int(b)) {
			order = -order
		}
		if order != 0 {
			return order
		}
	}
	switch {
	case d.sequences[a] != d.sequences[b]:
		return cmp.Compare(d.sequences[a], d.sequences[b])
	case d.kindOf(a).Retracts() == d.kindOf(b).Retracts():
		return 0
	case d.kindOf(a).Retracts():
		return -1
	}
	return 1
}

// compareValues orders two rows of a scalar column as Java does: nulls first, -0 before 0, and NaN last.
func compareValues(v *column.Vector, a, b uint32) int {
	if v.Def == nil && !v.Type.InBytes() && !v.Type.Float() {
		return cmp.Compare(v.Words.At(int(a)), v.Words.At(int(b)))
	}
	x, y := v.Value(int(a)), v.Value(int(b))
	return compareScalars(v.Type, x, y)
}

func compareScalars(t table.Type, x, y table.Value) int {
	order := t.Compare(x, y)
	if order == 0 && t.Float() && !x.Null && t.FloatOf(x.Int) == 0 {
		return cmp.Compare(x.Int, y.Int) // the bits of -0 are negative
	}
	return order
}

// decideKey takes the versions of one key, the oldest first.
func (d *decider) decideKey(versions []uint32) (err error) {
	before, changed := d.lastSeen(versions)
	row, kind := versions[0], d.kindOf(versions[0])
	if len(versions) > 1 || d.Pass.Lookup { // a lone record otherwise stays as it is
		if d.Rules.WholeAboveZero && len(versions) > 1 {
			versions = d.withoutSuperseded(versions)
		}
		if row, kind, err = d.runEngine(versions); err != nil || row == none {
			return err
		}
	}
	d.rows = append(d.rows, row)
	d.kinds = append(d.kinds, kind)
	if d.Pass.Changelog != table.NoChangelog {
		d.before = append(d.before, before)
		d.changed = append(d.changed, changed)
	}
	return nil
}

// lastSeen returns the version that streaming readers know, and whether there are newer ones that they do not.
func (d *decider) lastSeen(versions []uint32) (before uint32, changed bool) {
	switch d.Pass.Changelog {
	case table.ChangesByLookup:
		before = d.newestAboveZero(versions)
		changed = slices.ContainsFunc(versions, func(row uint32) bool { return d.levels[row] == 0 })
		return before, changed && (before == none || d.Rules.Engine != table.KeepFirst)
	case table.ChangesToTop:
		if i := slices.IndexFunc(versions, func(row uint32) bool { return int(d.levels[row]) == d.Pass.TopLevel }); i >= 0 {
			return versions[i], len(versions) > 1
		}
	}
	return none, true
}

func (d *decider) newestAboveZero(versions []uint32) uint32 {
	newest := uint32(none)
	for _, row := range versions {
		if d.levels[row] > 0 && (newest == none || d.levels[row] < d.levels[newest]) {
			newest = row
		}
	}
	return newest
}

// withoutSuperseded leaves out the records that a newer one above level 0 already includes.
func (d *decider) withoutSuperseded(versions []uint32) []uint32 {
	newest := d.newestAboveZero(versions)
	superseded := func(row uint32) bool { return d.levels[row] > 0 && row != newest }
	if !slices.ContainsFunc(versions, superseded) {
		return versions
	}
	return slices.DeleteFunc(slices.Clone(versions), superseded)
}

var errFirstRowDelete = table.Redirectf(
	"the table keeps the first row of each key, but holds a delete, which its own compaction fails on too; set ignore-delete=true",
)

// runEngine returns no row if every version is ignored.
func (d *decider) runEngine(versions []uint32) (row uint32, kind table.RecordKind, err error) {
	row = none
	switch d.Rules.Engine {
	case table.KeepLast:
		for _, version := range versions {
			if !d.Rules.IgnoreDeletes || !d.kindOf(version).Retracts() {
				row, kind = version, d.kindOf(version)
			}
		}
		return row, kind, nil
	case table.KeepFirst:
		for _, version := range slices.Backward(versions) {
			if !d.kindOf(version).Retracts() {
				row, kind = version, d.kindOf(version)
			} else if !d.Rules.IgnoreDeletes {
				return none, 0, errFirstRowDelete
			}
		}
		return row, kind, nil
	case table.PartialUpdate:
		row, kind, err = d.lanes.partialUpdate(versions, d.kindOf)
	default:
		row, kind = d.lanes.aggregate(versions, d.kindOf)
	}
	d.folded = append(d.folded, uint32(len(d.rows)))
	return row, kind, err
}
