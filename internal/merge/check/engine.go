package check

import (
	"slices"

	"lakecomb/internal/column"
	"lakecomb/internal/table"
)

// engine folds the versions of a key into one row. It is never asked what the merge has refused, such as a
// delete that the table cannot take.
type engine struct {
	rules *table.MergeRules
	// row is the result so far, in the folded columns. The others are as in the newest version.
	row       []column.Cell
	folded    []int
	functions []function
	// ungrouped has the folded columns in no sequence group.
	ungrouped []int
	// whole marks those that are sums, minima or maxima of whole numbers, with nothing absent or retracted.
	whole []bool
}

func newEngine(rules *table.MergeRules, parts []*part) *engine {
	e := &engine{rules: rules, row: make([]column.Cell, len(rules.Functions))}
	retractions := len(rules.Functions) > 0 && slices.ContainsFunc(parts, (*part).retracts)
	for c, f := range rules.Functions {
		e.functions = append(e.functions, function{Function: f, t: rules.Schema[c].Type})
		grouped := slices.ContainsFunc(rules.Groups, func(g table.SequenceGroup) bool {
			return slices.Contains(slices.Concat(g.OrderBy, g.Columns), c)
		})
		hasNulls := slices.ContainsFunc(parts, func(p *part) bool { return p.vectors[c].Def != nil })
		newestWins := f.Name == table.KeyValue || f.Name == table.LastValue || f.Name == table.LastNonNull && !hasNulls
		t := rules.Schema[c].Type
		onNumbers := slices.Contains([]table.FunctionName{table.Sum, table.Min, table.Max}, f.Name) && !t.InBytes() && !t.Float()
		e.whole = append(e.whole, onNumbers && !hasNulls && !retractions && rules.Engine == table.Aggregate)
		if retractions || grouped || !newestWins {
			e.folded = append(e.folded, c)
			if !grouped {
				e.ungrouped = append(e.ungrouped, c)
			}
		}
	}
	return e
}

func (p *part) retracts() bool {
	for row := p.From; row < p.To; row++ {
		if (version{p, row}).kind().Retracts() {
			return true
		}
	}
	return false
}

// run takes the versions, the oldest first. A folded result holds until the next call.
func (e *engine) run(versions []version) (r result, found bool) {
	if e.rules.Engine == table.KeepLast || e.rules.Engine == table.KeepFirst {
		for _, v := range versions {
			ignored := e.rules.IgnoreDeletes && v.kind().Retracts()
			if !ignored && (!found || e.rules.Engine == table.KeepLast) {
				r, found = result{version: v, kind: v.kind()}, true
			}
		}
		return r, found
	}
	for _, c := range e.folded {
		e.row[c] = column.NullCell()
		e.functions[c].settled = false
	}
	if e.rules.Engine == table.Aggregate {
		r = e.aggregate(versions)
	} else {
		r = e.partialUpdate(versions)
	}
	if len(e.folded) > 0 {
		r.folded = e.row
	}
	return r, true
}

func (e *engine) startFrom(v version) {
	for _, c := range e.folded {
		e.row[c] = v.cell(c)
	}
}

func (e *engine) aggregate(versions []version) result {
	for _, v := range versions {
		switch kind := v.kind(); {
		case kind == table.Delete && e.rules.RemoveOnDelete:
			e.startFrom(v)
		case kind.Retracts():
			for _, c := range e.folded {
				e.row[c] = e.functions[c].retract(e.row[c], v.cell(c))
			}
		default:
			for _, c := range e.folded {
				if e.whole[c] {
					e.functions[c].addWhole(&e.row[c], v.vectors[c].Words.At(v.row))
				} else {
					e.row[c] = e.functions[c].add(e.row[c], v.cell(c))
				}
			}
		}
	}
	last := versions[len(versions)-1]
	if last.kind() == table.Delete && e.rules.RemoveOnDelete {
		return result{version: last, kind: table.Delete}
	}
	return result{version: last, kind: table.Insert}
}

func (e *engine) partialUpdate(versions []version) result {
	r := result{version: versions[0], kind: table.Delete}
	if r.version.kind().Retracts() {
		e.startFrom(r.version)
	}
	var everInserted, removed bool
	for _, v := range versions {
		retracts := v.kind().Retracts()
		if retracts && e.rules.IgnoreDeletes {
			continue
		}
		r.version = v
		decisive := e.isDecisive(v)
		if decisive && v.kind() == table.Delete {
			removed = true
			e.startFrom(v)
			continue
		}
		if decisive && !retracts {
			removed = false
		}
		if !retracts {
			everInserted = true
			for _, c := range e.ungrouped {
				e.row[c] = e.functions[c].add(e.row[c], v.cell(c))
			}
		}
		for _, group := range e.rules.Groups {
			e.updateGroup(group, v)
		}
	}
	if everInserted && !removed {
		r.kind = table.Insert
	}
	return r
}

// isDecisive reports whether a version has a say in whether the row exists.
func (e *engine) isDecisive(v version) bool {
	return len(e.rules.Groups) == 0 || slices.ContainsFunc(e.rules.Groups, func(group table.SequenceGroup) bool {
		speaks, newest := e.standing(group, v)
		return group.RemovesRow && speaks && newest
	})
}

// standing reports whether a version has a value to order a group by, and whether that is not behind the row's.
func (e *engine) standing(group table.SequenceGroup, v version) (speaks, newest bool) {
	order := 0
	for _, c := range group.OrderBy {
		cell := v.cell(c)
		speaks = speaks || !cell.Null
		if order == 0 {
			order = compare(e.rules.Schema[c].Type, cell, e.row[c])
		}
	}
	return speaks, order >= 0
}

func (e *engine) updateGroup(group table.SequenceGroup, v version) {
	speaks, newest := e.standing(group, v)
	if !speaks {
		return
	}
	for _, c := range group.Columns {
		switch f := &e.functions[c]; {
		case !newest && f.Name == table.NoFunction:
		case v.kind().Retracts():
			e.row[c] = f.retract(e.row[c], v.cell(c))
		case newest || f.Name == table.Collect && !f.IgnoreRetract: // Paimon's own quirk
			e.row[c] = f.add(e.row[c], v.cell(c))
		default:
			e.row[c] = f.add(v.cell(c), e.row[c])
		}
	}
	if newest {
		for _, c := range group.OrderBy {
			e.row[c] = v.cell(c)
		}
	}
}
