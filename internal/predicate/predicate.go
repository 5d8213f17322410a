// Package predicate parses SQL conditions, and tells from statistics whether rows can satisfy them.
// It must not know any table format.
package predicate

import (
	"slices"

	"github.com/RoaringBitmap/roaring/v2"

	"lakecomb/internal/table"
)

// Op is what a predicate tests.
type Op uint8

// The operators. There is no NOT: negation is pushed down into the comparisons.
const (
	And Op = iota
	Or
	Equal
	NotEqual
	Less
	LessOrEqual
	Greater
	GreaterOrEqual
	IsNull
	IsNotNull
)

// Predicate is a condition on a row, with SQL's meaning: a comparison with null is not true.
// The zero value, an And of nothing, holds for every row.
type Predicate struct {
	Op Op
	// Terms are the operands of And and Or.
	Terms []Predicate
	// Column is a position in the schema that the predicate was parsed against.
	Column int
	Type   table.Type
	Value  table.Value

	dateAsText bool
}

// MayMatch reports whether some row of a set can satisfy the predicate, given its columns'
// statistics. The answer is exact for a set in which each column has a single value.
func (p Predicate) MayMatch(rows int64, stats func(column int) table.Stats) bool {
	if p.Op == And || p.Op == Or {
		for i := range p.Terms {
			if p.Terms[i].MayMatch(rows, stats) == (p.Op == Or) {
				return p.Op == Or
			}
		}
		return p.Op == And
	}
	s := stats(p.Column)
	switch {
	case p.Op == IsNull:
		return s.Nulls != 0
	case s.Nulls == rows:
		return false
	case p.Op == IsNotNull || s.Min.Null || s.Max.Null:
		return true
	}
	low := p.Type.Compare(s.Min, p.Value)
	high := p.Type.Compare(s.Max, p.Value)
	switch p.Op {
	case Equal:
		return low <= 0 && high >= 0
	case NotEqual:
		return low != 0 || high != 0
	case Less:
		return low < 0
	case LessOrEqual:
		return low <= 0
	case Greater:
		return high > 0
	}
	return high >= 0
}

// Rows implements [table.Condition].
func (p Predicate) Rows(passing func(column int, test table.Test) *roaring.Bitmap) *roaring.Bitmap {
	switch p.Op {
	case And:
		var rows *roaring.Bitmap
		for _, term := range p.Terms {
			if more := term.Rows(passing); rows == nil {
				rows = more
			} else if more != nil {
				rows.And(more)
			}
		}
		return rows
	case Or:
		rows := roaring.New()
		for _, term := range p.Terms {
			more := term.Rows(passing)
			if more == nil {
				return nil
			}
			rows.Or(more)
		}
		return rows
	case IsNull:
		return passing(p.Column, table.Test{Value: table.Null(), Null: true})
	case IsNotNull:
		return passing(p.Column, table.Test{Value: table.Null(), Below: true, Equal: true, Above: true})
	}
	return passing(p.Column, table.Test{
		Value: p.Value,
		Below: p.Op == Less || p.Op == LessOrEqual || p.Op == NotEqual,
		Equal: p.Op == Equal || p.Op == LessOrEqual || p.Op == GreaterOrEqual,
		Above: p.Op == Greater || p.Op == GreaterOrEqual || p.Op == NotEqual,
	})
}

// Columns returns the columns that the predicate tests, in order and each once.
func (p Predicate) Columns() []int {
	if p.Op != And && p.Op != Or {
		return []int{p.Column}
	}
	var columns []int
	for _, term := range p.Terms {
		columns = append(columns, term.Columns()...)
	}
	slices.Sort(columns)
	return slices.Compact(columns)
}

// Values returns all that a column can hold in a matching row, if equalities confine it to a list.
func (p Predicate) Values(column int) (values []table.Value, confined bool) {
	switch p.Op {
	case Equal:
		return []table.Value{p.Value}, p.Column == column
	case And:
		for _, term := range p.Terms {
			if more, ok := term.Values(column); ok && (!confined || len(more) < len(values)) {
				values, confined = more, true
			}
		}
	case Or:
		for _, term := range p.Terms {
			more, ok := term.Values(column)
			if !ok {
				return nil, false
			}
			values = append(values, more...)
		}
		return values, true
	}
	return values, confined
}

// Compare returns the predicate "column op literal". The literal need not be a value of the
// column's type: an int column may be compared with 2.5 or with 1e30.
func Compare(s table.Schema, column int, op Op, literal string) (Predicate, error) {
	p := Predicate{Op: op, Column: column, Type: s[column].Type}
	value, where, err := parseLiteral(p.Type, literal)
	if err != nil {
		return p, err
	}
	p.Value = value
	less := op == Less || op == LessOrEqual
	switch {
	case where == exactly:
	case op == NotEqual:
		p.Op = IsNotNull
	case op == Equal, where == belowAll && less, where == aboveAll && !less:
		return Predicate{Op: Or}, nil
	case where != justAbove:
		p.Op = IsNotNull
	case less:
		p.Op = LessOrEqual
	default:
		p.Op = Greater
	}
	return p, nil
}

// negated returns the operator that is true exactly where op is false.
func (op Op) negated() Op {
	return [...]Op{
		And: Or, Or: And, Equal: NotEqual, NotEqual: Equal, Less: GreaterOrEqual, LessOrEqual: Greater,
		Greater: LessOrEqual, GreaterOrEqual: Less, IsNull: IsNotNull, IsNotNull: IsNull,
	}[op]
}

// mirrored returns the comparison with its sides exchanged.
func (op Op) mirrored() Op {
	if op == Equal || op == NotEqual {
		return op
	}
	return [...]Op{Less: Greater, LessOrEqual: GreaterOrEqual, Greater: Less, GreaterOrEqual: LessOrEqual}[op]
}
