package metadata

import (
	"testing"

	"github.com/twmb/avro"

	"lakecomb/internal/fixture"
	"lakecomb/internal/format/hudi/model"
	"lakecomb/internal/table"
)

func TestStatisticsWidenUnlessTheyAreTight(t *testing.T) {
	newest := fixture.Must((&Table{schema: model.MetadataRecord(9)}).newEncoder())
	older := fixture.Must((&Table{schema: model.MetadataRecord(8)}).newEncoder())
	decimal := table.Type{Kind: table.Decimal, Precision: 9, Scale: 2}
	long := table.Type{Kind: table.Int64}
	for name, c := range map[string]struct {
		first        encoder
		from, to     table.Type
		typed, tight bool
		want         [3]int64
	}{
		"longs":                          {newest, long, long, true, false, [3]int64{-300, 9, 2}},
		"tight":                          {newest, long, long, true, true, [3]int64{2, 9, 1}},
		"a column that was widened":      {newest, table.Type{Kind: table.Int32}, long, true, false, [3]int64{-300, 9, 2}},
		"decimals as their signed bytes": {newest, decimal, decimal, true, false, [3]int64{-300, 9, 2}},
		"decimals in an older schema":    {older, decimal, decimal, false, false, [3]int64{-300, 9, 2}},
	} {
		f := &fold{encoder: newest, alike: map[*avro.Schema]bool{}}
		add := func(e encoder, kind table.Type, low, high int64, tight bool) {
			stats := Stats{Stats: table.Stats{Min: table.Value{Int: low}, Max: table.Value{Int: high}}, Values: 1}
			fields := fixture.Must(Column{Name: "c", Type: kind}.fields("f", stats, c.typed))
			fields["isTightBound"] = tight
			if err := f.add(fixture.Must(e.encode(kindPartitionStats, "ColumnStatsMetadata", fields)), e.codec); err != nil {
				t.Fatal(name, err)
			}
		}
		add(c.first, c.from, -300, 5, false)
		add(newest, c.to, 2, 9, c.tight)
		got := fixture.Must(decodeRecord(newest.codec, fixture.Must(f.result()))).Stats.as(c.to)
		if found := [3]int64{got.Min.Int, got.Max.Int, got.Values}; found != c.want {
			t.Errorf("%s: %v, not %v", name, found, c.want)
		}
	}
}
