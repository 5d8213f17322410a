package formattest

import (
	"maps"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"lakecomb/internal/column"
	"lakecomb/internal/fixture"
	"lakecomb/internal/ingest"
	"lakecomb/internal/table"
)

// KeyedSchema is that of a [Keyed] table, whose key is the first column.
var KeyedSchema = table.Schema{
	{ID: 0, Name: "id", Type: table.Type{Kind: table.Int64}, Required: true},
	{ID: 1, Name: "amount", Type: table.Type{Kind: table.Int64}},
	{ID: 2, Name: "note", Type: table.Type{Kind: table.String}},
}

// Keyed is a table with a primary key, and beside it a model of its rows.
type Keyed struct {
	*Table
	Dir    string
	t      *testing.T
	writer *ingest.KeyedWriter
	random *rand.Rand
	sums   bool
	rows   map[int64][]table.Value
}

// NewKeyed makes an empty table. With merge-engine=aggregation, it sums the amounts.
func NewKeyed(t *testing.T, buckets int64, options map[string]string) *Keyed {
	k := &Keyed{
		Dir: filepath.Join(t.TempDir(), "keyed"), t: t, random: rand.New(rand.NewPCG(13, uint64(buckets))),
		sums: options["merge-engine"] == "aggregation", rows: map[int64][]table.Value{},
	}
	all := map[string]string{"write-only": "true", "fields.amount.aggregate-function": "sum"}
	maps.Copy(all, options)
	definition := table.Definition{Schema: KeyedSchema, PrimaryKey: []int{0}, Buckets: buckets, Options: all}
	k.writer = fixture.Must(ingest.CreateKeyed(t.Context(), k.Dir, "", definition))
	k.Table = &Table{k.writer.Handle}
	return k
}

// Write commits changes of so many random keys from a range. Unless the table sums, a tenth are deletes.
func (k *Keyed) Write(count int, from, to int64) {
	var records []ingest.Record
	for range count {
		id := from + k.random.Int64N(to-from)
		amount := k.random.Int64N(1000)
		record := ingest.Record{Row: []table.Value{{Int: id}, {Int: amount}, {Bytes: Noise(int(amount), 20)}}}
		if !k.sums && k.random.IntN(10) == 0 {
			record.Kind = table.Delete
			delete(k.rows, id)
		} else {
			row := slices.Clone(record.Row)
			if old := k.rows[id]; k.sums && old != nil {
				row[1].Int += old[1].Int
			}
			k.rows[id] = row
		}
		records = append(records, record)
	}
	fixture.Must(k.writer.Commit(k.t.Context(), records))
}

// CheckRows fails the test unless a query returns the model's rows.
func (k *Keyed) CheckRows() {
	k.t.Helper()
	rows := slices.Collect(maps.Values(k.rows))
	want := column.FingerprintOf(fixture.Batch(k.t, KeyedSchema, len(rows), func(row, c int) table.Value { return rows[row][c] }))
	if got := HashOf(k.t, k.Table); !strings.Contains(got, want.Hash()) {
		k.t.Fatalf("the table has the fingerprint %s, not %v", got, want)
	}
}
