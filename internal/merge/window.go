package merge

import (
	"context"
	"fmt"
	"slices"
	"sort"

	"lakecomb/internal/column"
	"lakecomb/internal/table"
)

// Source is one sorted file of a merge.
type Source struct {
	Path  string
	Level int
	// Older marks a file that is only looked up. Its records may have nothing but their keys.
	Older bool
	// First is not above any of its keys, and Last not below any.
	First, Last []table.Value
	// Next returns the next records, of which there is at least one, or nil after the last.
	Next func(ctx context.Context) (*Records, error)
}

// Records is some consecutive records of a file.
type Records struct {
	*column.Batch
	// Position is the first one's in the file. Deleted has the rows of the batch that no longer count, ascending.
	Position int64
	Deleted  []uint32
	// Footprint is the memory that they take.
	Footprint int64
}

// Part is the rows of some records that lie in one window.
type Part struct {
	*Records
	From, To int
	// Source is the position of their file among the sources, of which the oldest is first.
	Source int
	Level  int
	Older  bool
}

// Window has every record of a range of keys. Its parts are in the order of their sources.
type Window struct {
	Parts []Part
	// Its keys are above After and not above Through. Each is nil where there is no bound.
	After, Through []table.Value
}

func (w *Window) rows() (rows int) {
	for _, part := range w.Parts {
		rows += part.To - part.From
	}
	return rows
}

// Cutter cuts sources into windows. It opens a source only when the keys have come to it, and holds about one
// batch of each.
type Cutter struct {
	rules *table.MergeRules
	key   table.Schema
	// windowBytes is the least memory that a window's records take, but for the last window.
	windowBytes int64
	// cursors are those of the sources that have not been handed out whole.
	cursors []*cursor
	after   []table.Value
}

type cursor struct {
	Source
	position int
	// reached is the last key that was read, or First before any was.
	reached       []table.Value
	opened, ended bool
	// waiting has the records that are in no window yet.
	waiting []Part
}

// NewCutter takes the sources of a merge, the oldest first.
func NewCutter(rules *table.MergeRules, sources []Source, windowBytes int64) *Cutter {
	c := &Cutter{rules: rules, key: rules.KeySchema(), windowBytes: windowBytes}
	for i, source := range sources {
		c.cursors = append(c.cursors, &cursor{Source: source, position: i, reached: source.First})
	}
	return c
}

// Next returns the next window, or nil after the last.
func (c *Cutter) Next(ctx context.Context) (*Window, error) {
	var ready int64
	for len(c.cursors) > 0 {
		// Every source has been read up to the key that this one has reached.
		behind := c.furthestBehind()
		if behind == nil {
			return c.cut(nil), nil
		}
		if n := len(behind.waiting); n > 0 {
			last := behind.waiting[n-1]
			ready += last.Footprint * int64(last.To-last.From) / int64(last.Rows)
			if ready >= c.windowBytes {
				return c.cut(behind.reached), nil
			}
		}
		if err := c.advance(ctx, behind); err != nil {
			return nil, err
		}
	}
	return nil, nil
}

// furthestBehind prefers a source that is not open yet, since that may hold the very key that it has reached.
func (c *Cutter) furthestBehind() (behind *cursor) {
	for _, source := range c.cursors {
		if source.ended {
			continue
		}
		order := -1
		if behind != nil {
			order = c.key.CompareRows(source.reached, behind.reached)
		}
		if order < 0 || order == 0 && !source.opened {
			behind = source
		}
	}
	return behind
}

func (c *Cutter) advance(ctx context.Context, source *cursor) error {
	records, err := source.Next(ctx)
	if err != nil {
		return err
	}
	if records == nil {
		source.ended = true
		return nil
	}
	part := Part{Records: records, To: records.Rows, Source: source.position, Level: source.Level, Older: source.Older}
	keys := records.Leaves(c.rules.Key...)
	order := c.key.CompareRows(source.reached, column.ValuesAt(keys, 0))
	source.reached = column.ValuesAt(keys, records.Rows-1)
	outside := order > 0 || c.key.CompareRows(source.reached, source.Last) > 0
	if outside || order == 0 && source.opened || !encodeKeys(c.rules.Key, []Part{part}).ascending() {
		return fmt.Errorf(
			"%s: damaged file: its keys are not in ascending order within the range that its entry states",
			source.Path,
		)
	}
	source.opened = true
	source.waiting = append(source.waiting, part)
	return nil
}

// cut takes the waiting records up to a key, or with nil all.
func (c *Cutter) cut(through []table.Value) *Window {
	window := &Window{After: c.after, Through: through}
	c.after = through
	for _, source := range c.cursors {
		var later []Part
		for _, part := range source.waiting {
			head, tail := part, part
			head.To = c.endOf(part, through)
			tail.From = head.To
			if head.From < head.To {
				window.Parts = append(window.Parts, head)
			}
			if tail.From < tail.To {
				later = append(later, tail)
			}
		}
		source.waiting = later
	}
	c.cursors = slices.DeleteFunc(c.cursors, func(source *cursor) bool { return source.ended && len(source.waiting) == 0 })
	return window
}

// endOf returns the first row of a part whose key is above a bound.
func (c *Cutter) endOf(part Part, bound []table.Value) int {
	if bound == nil {
		return part.To
	}
	keys := part.Leaves(c.rules.Key...)
	return part.From + sort.Search(part.To-part.From, func(i int) bool {
		return c.key.CompareRows(column.ValuesAt(keys, part.From+i), bound) > 0
	})
}
