package report

import (
	"cmp"
	"io"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"lakecomb"
)

// Overview is the page of a warehouse.
type Overview struct {
	// Live is set for the page of a service. It refreshes, and shows only the tables of a Choice.
	Live   bool
	Choice Choice
	// AsOf is when the figures were complete. It is zero during a service's first round.
	AsOf     time.Time
	Problems []Problem
	// Tables are in the order of their need.
	Tables []TableRow
	Runs   []RunRow
}

// Problem is one that concerns no single table.
type Problem struct{ Reason, Next string }

// TableRow is a table in an overview. It has no link outside a service.
type TableRow struct {
	Name, Link          string
	State, Reason, Next string
	Tone                Tone
	// Totals and Gain are nil if they are not known.
	*lakecomb.Totals
	Gain              *Gain
	SortedRuns        int
	PendingBytes      int64
	Seen, LastSuccess time.Time
}

// NeedsAttention reports whether the table stays as it is until somebody acts.
func (t TableRow) NeedsAttention() bool { return t.Tone == Bad || t.Tone == Warning }

// Write renders the page.
func (o Overview) Write(w io.Writer) error { return pages.ExecuteTemplate(w, "overview.html", o) }

// sum adds up the tables whose figures are known.
type sum struct {
	lakecomb.Totals
	Gain                      Gain
	PendingBytes              int64
	Known, Unknown, Attention int
	States                    []stateCount
}

type stateCount struct {
	State, Link string
	Tone        Tone
	Tables      int
}

// Sum adds up the tables.
func (o Overview) Sum() (s sum) {
	for _, t := range o.Tables {
		i := slices.IndexFunc(s.States, func(count stateCount) bool { return count.State == t.State })
		if i < 0 {
			i = len(s.States)
			s.States = append(s.States, stateCount{t.State, Choice{State: t.State, Order: o.Choice.Order}.link(), t.Tone, 0})
		}
		s.States[i].Tables++
		if t.NeedsAttention() {
			s.Attention++
		}
		if t.Gain != nil {
			s.Gain.Add(*t.Gain)
		}
		if t.Totals == nil {
			s.Unknown++
			continue
		}
		s.Known++
		s.Files += t.Files
		s.SmallFiles += t.SmallFiles
		s.Bytes += t.Bytes
		s.PendingBytes += t.PendingBytes
	}
	return s
}

// Choice is the part of the list that a reader asks for.
type Choice struct {
	Search, State, Order string
	Page                 int
}

// ParseChoice reads the query of an address.
func ParseChoice(query url.Values) Choice {
	page, _ := strconv.Atoi(query.Get("page")) // anything else is the first
	return Choice{strings.TrimSpace(query.Get("search")), query.Get("state"), query.Get("order"), page}
}

func (c Choice) link() string {
	query := url.Values{}
	for key, value := range map[string]string{"search": c.Search, "state": c.State, "order": c.Order} {
		if value != "" {
			query.Set(key, value)
		}
	}
	if c.Page > 1 {
		query.Set("page", strconv.Itoa(c.Page))
	}
	return "?" + query.Encode() + "#tables"
}

// order is one that a reader can choose.
type order struct {
	Key, Name, Meaning string
	compare            func(a, b TableRow) int
}

// largest puts the tables whose figures are not known last.
func largest(figure func(TableRow) int64) func(a, b TableRow) int {
	known := func(t TableRow) int64 {
		if t.Totals == nil {
			return -1
		}
		return figure(t)
	}
	return func(a, b TableRow) int { return cmp.Compare(known(b), known(a)) }
}

var orders = []order{
	{
		"need",
		"Need",
		"Problems come first, then tables with work to do. Within a state, those that would gain most come first.",
		func(_, _ TableRow) int { return 0 },
	},
	{"name", "Name", "In the order of their names.", func(a, b TableRow) int { return strings.Compare(a.Name, b.Name) }},
	{"size", "Size", "The largest come first.", largest(func(t TableRow) int64 { return t.Bytes })},
	{"files", "Files", "Those with the most files come first.", largest(func(t TableRow) int64 { return int64(t.Files) })},
	{
		"small",
		"Small files",
		"Those with the most small files come first.",
		largest(func(t TableRow) int64 { return int64(t.SmallFiles) }),
	},
	{
		"runs",
		"Sorted runs",
		"Those with the most sorted runs come first.",
		largest(func(t TableRow) int64 { return int64(t.SortedRuns) }),
	},
	{"logs", "Logs", "Those with the most bytes of logs come first.", largest(func(t TableRow) int64 { return t.LogBytes })},
	{
		"due",
		"To rewrite",
		"Those with the most bytes to rewrite come first.",
		largest(func(t TableRow) int64 { return t.PendingBytes }),
	},
}

const tablesOnPage = 50

// list is one page of the tables that were chosen.
type list struct {
	Rows               []TableRow
	Order              order
	Orders             []order
	First, Last, Found int
	Previous, Next     string
}

// List applies the choice.
func (o Overview) List() list {
	choice := o.Choice
	l := list{
		Orders: orders,
		Order:  orders[max(0, slices.IndexFunc(orders, func(o order) bool { return o.Key == choice.Order }))],
	}
	search := strings.ToLower(choice.Search)
	for _, t := range o.Tables {
		name := strings.ToLower(t.Name)
		isFound := strings.Contains(name, search) || strings.Contains(strings.Replace(name, ".db/", ".", 1), search)
		if isFound && (choice.State == "" || choice.State == t.State) {
			l.Rows = append(l.Rows, t)
		}
	}
	slices.SortStableFunc(l.Rows, l.Order.compare)
	l.Found = len(l.Rows)
	l.First, l.Last = 1, l.Found
	if !o.Live {
		return l
	}
	pages := (l.Found + tablesOnPage - 1) / tablesOnPage
	page := max(1, min(choice.Page, pages))
	l.First, l.Last = (page-1)*tablesOnPage+1, min(page*tablesOnPage, l.Found)
	l.Rows = l.Rows[l.First-1 : l.Last]
	if choice.Page = page - 1; page > 1 {
		l.Previous = choice.link()
	}
	if choice.Page = page + 1; page < pages {
		l.Next = choice.link()
	}
	return l
}
