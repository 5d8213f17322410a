package compactor_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"lakecomb/internal/column"
	"lakecomb/internal/compact"
	"lakecomb/internal/compactor"
	"lakecomb/internal/fixture"
	"lakecomb/internal/format/formattest"
	"lakecomb/internal/merge"
	"lakecomb/internal/table"
)

// edit changes the rows that a selection takes of each vector.
func edit(s *column.Selection, change func(leaf int, rows []uint32) []uint32) {
	for leaf := range s.Rows {
		s.Rows[leaf] = change(leaf, slices.Clone(s.Rows[leaf]))
	}
}

// loser returns a record of the window that is in no result and of the given kind, with the position of its
// key among the results, and whether that key is there.
func loser(records column.Selection, wanted func(row uint32, position int, found bool) bool) (uint32, int) {
	ids := records.Vectors[0]
	for row := range uint32(ids.Rows()) {
		position, found := slices.BinarySearchFunc(records.Rows[0], row, func(a, b uint32) int {
			return int(ids.Words.At(int(a)) - ids.Words.At(int(b)))
		})
		if !slices.Contains(records.Rows[0], row) && wanted(row, position, found) {
			return row, position
		}
	}
	panic("the window has no such record")
}

func TestVerificationFindsPlantedFaults(t *testing.T) {
	const kindLeaf = 4
	lookup := map[string]string{"changelog-producer": "lookup", "deletion-vectors.enabled": "true"}
	for name, c := range map[string]struct {
		options map[string]string
		plant   func(*merge.Result)
		want    string
	}{
		"no fault": {lookup, func(*merge.Result) {}, ""},
		"a lost key": {nil, func(r *merge.Result) {
			edit(&r.Records, func(_ int, rows []uint32) []uint32 { return slices.Delete(rows, 5, 6) })
		}, "the merge must give"},
		"the wrong winner": {nil, func(r *merge.Result) {
			row, position := loser(r.Records, func(_ uint32, _ int, found bool) bool { return found })
			edit(&r.Records, func(leaf int, rows []uint32) []uint32 {
				if leaf != kindLeaf {
					rows[position] = row
				}
				return rows
			})
		}, "the merge must give"},
		"a kept delete": {nil, func(r *merge.Result) {
			row, position := loser(r.Records, func(_ uint32, _ int, found bool) bool { return !found })
			edit(&r.Records, func(leaf int, rows []uint32) []uint32 {
				if leaf == kindLeaf {
					return slices.Insert(rows, position, uint32(table.Delete))
				}
				return slices.Insert(rows, position, row)
			})
		}, "the merge must give"},
		"a wrong sum": {map[string]string{"merge-engine": "aggregation"}, func(r *merge.Result) {
			sums := r.Records.Vectors[1]
			words := make([]int64, sums.Rows())
			sums.Words.Read(words, 0)
			words[len(words)-1]++
			r.Records.Vectors[1] = &column.Vector{Leaf: sums.Leaf, Words: column.NewWords(words)}
		}, "the merge must give"},
		"keys out of order": {nil, func(r *merge.Result) {
			edit(&r.Records, func(_ int, rows []uint32) []uint32 { rows[3], rows[4] = rows[4], rows[3]; return rows })
		}, "not in ascending order"},
		"a lost change": {lookup, func(r *merge.Result) {
			edit(&r.Changelog, func(_ int, rows []uint32) []uint32 { return rows[1:] })
		}, "the changelog must have"},
		"an update that ends before it begins": {lookup, func(r *merge.Result) {
			at := slices.Index(r.Changelog.Rows[kindLeaf], uint32(table.UpdateBefore))
			edit(&r.Changelog, func(_ int, rows []uint32) []uint32 { rows[at], rows[at+1] = rows[at+1], rows[at]; return rows })
		}, "out of order"},
		"the wrong row marked": {lookup, func(r *merge.Result) { r.Marks[0].Position++ }, "marked as deleted"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ctx := t.Context()
			k := formattest.NewKeyed(t, 1, c.options)
			k.Write(3000, 0, 3000)
			fixture.Must(k.Compact(ctx, compact.Options{Full: true}))
			k.Write(100, 0, 3000)
			k.Write(100, 0, 3000)

			version := fixture.Must(k.Read(ctx, ""))
			request := table.CompactionRequest{
				Full:           c.options["changelog-producer"] == "",
				TargetFileSize: 1 << 20,
				Now:            time.Now(),
			}
			plan := fixture.Must(version.View.(table.CompactionPlanner).PlanCompactions(ctx, version.Snapshot().Files, request))
			faulty := compactor.Compactor{Source: compactor.SourceOf(k.Handle, version), TargetFileSize: 1 << 20}
			faulty.Tamper(c.plant)
			_, err := faulty.Run(ctx, version.Table.Drafts(table.Work{}).(table.RecordDrafter), plan)
			if (err == nil) != (c.want == "") || err != nil &&
				(!strings.Contains(err.Error(), "verification failed") || !strings.Contains(err.Error(), c.want)) {
				t.Fatalf("got %v, want %q", err, c.want)
			}
		})
	}
}

// Paimon writes such a file in ORC, which moves a key from the last second before 1970.
func TestAFileWithKeysBeyondItsEntrysIsRefused(t *testing.T) {
	k := formattest.NewKeyed(t, 1, nil)
	k.Write(100, 0, 3000)
	version := fixture.Must(k.Read(t.Context(), ""))
	source := compactor.SourceOf(k.Handle, version)
	stated := source.Snapshot.Files[0].Keyed
	stated.Last = stated.First
	if _, err := source.Fingerprint(t.Context()); err == nil || !strings.Contains(err.Error(), "damaged file") {
		t.Error(err)
	}
}
