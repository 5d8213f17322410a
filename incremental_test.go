package lakecomb

import (
	"context"
	"fmt"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"lakecomb/internal/fixture"
	"lakecomb/internal/storage"
	"lakecomb/internal/table"
)

// grow appends rows, and returns the bytes that they take.
func (h *history) grow(rows int, row func(id int) []table.Value) int64 {
	added := make([]map[string]table.Value, rows)
	for i := range added {
		added[i] = map[string]table.Value{"_hoodie_record_key": {Bytes: fmt.Append(nil, h.forgotten+len(h.rows)+i)}}
		for c, v := range row(h.forgotten + len(h.rows) + i) {
			added[i][testSchema[c].Name] = v
		}
	}
	return h.append(added)
}

func (h *history) optimize(options OptimizeOptions) *OptimizeResult {
	return fixture.Must(h.Optimize(h.Context(), options))
}

func inBothFormats(t *testing.T, test func(h *history)) {
	for i, f := range formats {
		t.Run(f.name, func(t *testing.T) {
			t.Parallel()
			h := newHistory(t, i)
			h.options.Properties = SmallBloomFilter
			test(h)
		})
	}
}

func TestAppendsAreClusteredWithFewRewrites(t *testing.T) {
	inBothFormats(t, func(h *history) {
		options := OptimizeOptions{By: []string{"x", "day"}, TargetFileSize: 12 << 10}
		var appended, written int64
		for range 4 + 28/stride() {
			appended += h.grow(1300, scatteredRow)
			written += h.optimize(options).BytesWritten
			if again := h.optimize(options); again.Committed {
				h.Fatalf("a second run rewrites %+v", again.Groups)
			}
		}
		share := shareRead(h.T, h.Table)
		options.Full = true
		h.optimize(options)
		if best := shareRead(h.T, h.Table); written > 5*appended || share > 2*best {
			h.Errorf("%d bytes written for %d; a query reads %.3f, and %.3f after a full rewrite", written, appended, share, best)
		}
	})
}

func TestRowsThatArriveInOrderAreRewrittenOnce(t *testing.T) {
	inBothFormats(t, func(h *history) {
		for range 10 {
			appended := h.grow(1300, scatteredRow)
			if result := h.optimize(OptimizeOptions{By: []string{"id"}, TargetFileSize: 12 << 10}); result.BytesRead < appended || result.BytesRead > appended+9<<10 {
				h.Fatalf("%d bytes were rewritten for %d new ones", result.BytesRead, appended)
			}
		}
	})
}

// dataSpy counts the data files that are opened.
type dataSpy struct {
	storage.Store
	opened chan string
}

func (s dataSpy) Open(ctx context.Context, name string) (storage.File, error) {
	if path.Ext(name) == ".parquet" {
		s.opened <- name
	}
	return s.Store.Open(ctx, name)
}

func TestASecondRunDoesNothingAndOpensNoDataFile(t *testing.T) {
	inBothFormats(t, func(h *history) {
		for _, layout := range []Layout{Stitch, Pack, Sort, ZOrder, Hilbert, KD}[:1+5/stride()] {
			for _, groupSize := range []int64{0, 40 << 10} {
				for range 4 {
					h.grow(400, scatteredRow)
				}
				options := OptimizeOptions{Layout: layout, TargetFileSize: 16 << 10, MaxGroupSize: groupSize}
				if layout != Pack && layout != Stitch {
					options.By = []string{"x", "day"}
				}
				first, spy := h.optimize(options), dataSpy{h.store, make(chan string, 1000)}
				h.store = spy
				again := h.optimize(options)
				if h.store = spy.Store; !first.Committed || again.Committed || len(spy.opened) > 0 || !strings.Contains(again.Reason, "already in shape") {
					h.Errorf("%+v: the second run opened %d files: %+v", options, len(spy.opened), again)
				}
			}
		}
	})
}

func TestOtherColumnsConvergeUnderABudget(t *testing.T) {
	inBothFormats(t, func(h *history) {
		size := h.grow(20000, scatteredRow)
		options := OptimizeOptions{By: []string{"id"}, TargetFileSize: 12 << 10}
		h.optimize(options)
		before, runs := shareRead(h.T, h.Table), 0
		options.By, options.MaxBytes = []string{"x", "day"}, size/5
		for result := h.optimize(options); result.Committed; result = h.optimize(options) {
			if runs++; runs > 10 || result.BytesRead > options.MaxBytes {
				h.Fatalf("run %d read %d bytes", runs, result.BytesRead)
			}
		}
		limited := shareRead(h.T, h.Table)
		options.MaxBytes = 0
		h.optimize(options)
		if after := shareRead(h.T, h.Table); runs < 5 || limited > 0.6*before || after > 0.6*limited {
			h.Errorf("a query reads %.2f, after %d runs %.2f, and after one without a limit %.2f", before, runs, limited, after)
		}
	})
}

func TestIdleLeavesThePartitionsThatAreWrittenTo(t *testing.T) {
	now := time.Now()
	file := func(name, partition string, age time.Duration, mark table.Mark) table.DataFile {
		return table.DataFile{Path: name, Slot: &table.Slot{Key: name, Partition: partition}, Created: now.Add(-age), Mark: mark}
	}
	logged := file("logged", "d", 3*time.Hour, table.Merged)
	logged.Changed = now
	idle, busy := splitIdle([]table.DataFile{
		file("old", "a", 2*time.Hour, 0), file("rewritten", "a", 0, table.Merged),
		file("new", "b", time.Minute, 0), file("other bucket", "b", 5*time.Hour, 0), logged,
	}, now.Add(-time.Hour))
	if len(idle) != 2 || len(busy) != 3 || slices.ContainsFunc(idle, func(f table.DataFile) bool { return f.Slot.Partition != "a" }) {
		t.Errorf("idle %v, busy %v", idle, busy)
	}

	inBothFormats(t, func(h *history) {
		h.grow(10, scatteredRow)
		if result := h.optimize(OptimizeOptions{By: []string{"x"}, Idle: time.Hour}); result.Committed || !strings.Contains(result.Reason, "written to in the last 1h") {
			h.Errorf("%+v", result)
		}
		time.Sleep(20 * time.Millisecond)
		if result := h.optimize(OptimizeOptions{By: []string{"x"}, Idle: time.Millisecond}); !result.Committed {
			h.Errorf("%+v", result)
		}
	})
}

// Tables keep these in the names of their files.
func TestMarksNeverChange(t *testing.T) {
	inBothFormats(t, func(h *history) {
		h.grow(10, scatteredRow)
		h.optimize(OptimizeOptions{By: []string{"x", "day"}, TargetFileSize: 1 << 20, MaxGroupSize: 1 << 30})
		want := map[string]string{"paimon": "data-441950ff-8640-8", "hudi": "_0-1142509823-34368_"}[h.format.name]
		if name := liveFiles(h.T, h.Table)[0].Path; !strings.Contains(name, want) {
			h.Error(name)
		}
	})
}
