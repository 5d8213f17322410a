package rewrite

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"lakecomb/internal/column"
	"lakecomb/internal/fixture"
	"lakecomb/internal/storage/local"
	"lakecomb/internal/table"
	"lakecomb/internal/work"
)

func TestVerificationFindsEachKindOfMistake(t *testing.T) {
	schema := table.Schema{{Name: "n", Type: table.Type{Kind: table.Int64}}}
	batchOf := func(values []int64) *column.Batch {
		return fixture.Batch(t, schema, len(values), func(row, _ int) table.Value { return table.Value{Int: values[row]} })
	}
	read := column.FingerprintOf(batchOf([]int64{1, 2, 2, 3}))
	bounds := func(low, high, nulls int64) table.Stats {
		return table.Stats{Min: table.Value{Int: low}, Max: table.Value{Int: high}, Nulls: nulls}
	}
	for name, c := range map[string]struct {
		written []int64
		stated  table.Stats
		want    string
	}{
		"reordered":        {[]int64{3, 2, 1, 2}, bounds(1, 3, 0), ""},
		"dropped":          {[]int64{1, 2, 3}, bounds(1, 3, 0), "hold 3 rows"},
		"doubled":          {[]int64{1, 2, 2, 3, 3}, bounds(1, 3, 0), "hold 5 rows"},
		"altered":          {[]int64{1, 2, 3, 3}, bounds(1, 3, 0), "hold 4 rows"},
		"wrong minimum":    {[]int64{1, 2, 2, 3}, bounds(2, 3, 0), "statistics"},
		"wrong maximum":    {[]int64{1, 2, 2, 3}, bounds(1, 2, 0), "statistics"},
		"wrong footer":     {[]int64{1, 2, 2, 3}, bounds(1, 3, 0), "footer's statistics"},
		"wrong null count": {[]int64{1, 2, 2, 3}, bounds(1, 3, 4), "statistics"},
	} {
		dir := t.TempDir()
		fixture.WriteParquet(t, filepath.Join(dir, "new.parquet"), schema, batchOf(c.written))
		if data := fixture.Must(os.ReadFile(filepath.Join(dir, "new.parquet"))); name == "wrong footer" {
			data[bytes.LastIndex(data, []byte{8, 3, 0, 0, 0, 0, 0, 0, 0})+1] = 2 // the maximum, after its length
			if err := os.WriteFile(filepath.Join(dir, "new.parquet"), data, 0o600); err != nil {
				t.Fatal(err)
			}
		}
		file := table.NewFile{
			Path:  "new.parquet",
			Size:  fixture.Must(os.Stat(filepath.Join(dir, "new.parquet"))).Size(),
			Rows:  int64(len(c.written)),
			Stats: []table.Stats{c.stated},
		}
		source := Source{Store: local.New(dir), Snapshot: &table.Snapshot{Schema: schema}, Pool: work.NewPool(2)}
		err := source.verify(t.Context(), []table.NewFile{file}, nil, read, func(float64) {})
		if (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: %v", name, err)
		}
	}
}
