package formattest

import (
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"lakecomb/internal/fixture"
	"lakecomb/internal/layout"
	"lakecomb/internal/optimize"
	"lakecomb/internal/table"
)

var histories = flag.Int("histories", 20, "how many random histories an exhaustive run tries")

func (d Driver) testHistories(t *testing.T) {
	for seed := range max(2, *histories/fixture.Stride()) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			h := NewHistory(t, d.Format, filepath.Join(t.TempDir(), "t"), seed)
			for step := range 10 {
				n := h.random.IntN(10)
				switch {
				case n < 4 || step == 0:
					h.write()
				case n < 6:
					h.Changes++
					d.Alter(h, h.editFields)
				default:
					h.maintain()
				}
				if !h.HoldsItsModel() {
					t.Fatalf("after step %d the table has other rows than its model", step)
				}
			}
		})
	}
}

// write appends rows with few distinct values, so that there are ties, nulls and duplicates.
func (h *History) write() {
	source := h.Source(h.T)
	rows := make([]map[string]table.Value, 1+h.random.IntN(600))
	for i := range rows {
		rows[i] = map[string]table.Value{}
		for _, field := range source.Snapshot.Schema {
			n := h.random.Int64N(40) - 20
			switch {
			case field.Name == "_hoodie_file_name", n == 0 && field.Name != "_hoodie_record_key":
			case field.Type.Kind == table.String:
				rows[i][field.Name] = table.Value{Bytes: []byte(strings.Repeat(fmt.Sprint(n), 1+int(n*n)%9))}
			case field.Type.Kind == table.Date:
				rows[i][field.Name] = table.Value{Int: 20454 + n%2}
			default:
				rows[i][field.Name] = table.Value{Int: n << (4 * h.random.IntN(7))}
			}
		}
	}
	h.append(rows)
	h.rows = append(h.rows, rows...)
}

// editFields adds a column, widens x, or drops the last column that was added.
func (h *History) editFields(fields []any, intType, longType any) []any {
	n := h.random.IntN(3)
	switch {
	case n == 0 && len(fields) > len(Schema):
		return fields[:len(fields)-1]
	case n == 1:
		fields[1].(map[string]any)["type"] = longType
		return fields
	}
	return append(
		fields,
		map[string]any{"id": 100 + h.Changes, "name": fmt.Sprint("c", h.Changes), "type": intType, "default": nil},
	)
}

func (h *History) maintain() {
	options := optimize.Options{
		Layout:         []string{layout.Pack, layout.Stitch, layout.Sort, layout.ZOrder, layout.Hilbert, layout.KD}[h.random.IntN(6)],
		Full:           h.random.IntN(2) == 0,
		OldestFirst:    h.random.IntN(2) == 0,
		TargetFileSize: 8 << (10 + h.random.IntN(4)),
		MaxGroups:      h.random.IntN(3),
		StepSize:       h.random.Int64N(2),
		Memory:         h.random.Int64N(2) * LittleMemory,
	}
	if options.Layout != layout.Pack && options.Layout != layout.Stitch {
		names := slices.DeleteFunc(h.Source(h.T).Snapshot.Schema.Names(), func(name string) bool { return name == "day" })
		h.random.Shuffle(len(names), func(i, j int) { names[i], names[j] = names[j], names[i] })
		options.By = names[:1+h.random.IntN(3)]
	}
	fixture.Must(h.Optimize(h.Context(), options))
	if h.random.IntN(2) == 0 {
		for _, other := range jobsOf(fixture.Must(h.Open(h.Context())))[1:] {
			if err := other.Run(h.Context(), h.Table); err != nil {
				h.Fatal(err)
			}
		}
	}
	if orphans := fixture.Must(h.Orphans(h.Context(), EveryOrphan)); len(orphans.Files) > 0 {
		h.Fatalf("%+v", orphans)
	}
}
