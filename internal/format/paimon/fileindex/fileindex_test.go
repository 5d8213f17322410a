package fileindex_test

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"testing"

	"lakecomb/internal/fixture"
	"lakecomb/internal/format/paimon/fileindex"
	"lakecomb/internal/table"
)

var (
	types = []table.Type{{Kind: table.Int8}, {Kind: table.Int64}, {Kind: table.Float32}, {Kind: table.String}, {Kind: table.Date}}
	specs = []fileindex.Spec{
		{Kind: fileindex.BloomFilter, Items: 200, Rate: 0.001},
		{Kind: fileindex.Bitmap, Version: 1},
		{Kind: fileindex.Bitmap, Version: 2, BlockSize: 60},
		{Kind: fileindex.RangeBitmap, BlockSize: 20},
		{Kind: fileindex.BitSlices},
	}
	// tests are those of =, <>, <, <=, >, >=, IS NULL and IS NOT NULL.
	tests = []table.Test{
		{Equal: true}, {Below: true, Above: true}, {Below: true}, {Below: true, Equal: true}, {Above: true},
		{Above: true, Equal: true}, {Null: true}, {Below: true, Equal: true, Above: true},
	}
)

func valueOf(t table.Type, n int) table.Value {
	switch t.Kind {
	case table.String:
		return table.Value{Bytes: fmt.Append(nil, n)}
	case table.Float32:
		return table.Value{Int: t.FloatBits(float64(n) / 2)}
	}
	return table.Value{Int: int64(n)}
}

func build(spec fileindex.Spec, values []table.Value) []byte {
	builder := fileindex.NewBuilder(spec)
	for _, v := range values {
		builder.Add(v)
	}
	own := fileindex.Index{Name: "é😀", Kind: spec.Kind, Data: fixture.Must(builder.Finish())}
	return fixture.Must(fileindex.Join([]fileindex.Index{{Name: "other", Kind: spec.Kind, Data: []byte{9}}, own}))
}

func passes(t table.Type, v table.Value, test table.Test) bool {
	if v.Null {
		return test.Null
	}
	return [3]bool{test.Below, test.Equal, test.Above}[1+cmp.Compare(t.Compare(v, test.Value), 0)]
}

func TestAnIndexSelectsTheRowsThatPass(t *testing.T) {
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		spec := specs[seed%5]
		if spec.Type = types[seed/5%5]; spec.Check() != nil {
			continue
		}
		values := make([]table.Value, 1+random.IntN(200))
		width, nulls := 1+random.IntN(100), random.IntN(4)
		for row := range values {
			values[row] = valueOf(spec.Type, random.IntN(width)-width/3)
			values[row].Null = random.IntN(3) < nulls
		}
		index := fixture.Must(fileindex.Find(build(spec, values), "é😀"))[0]
		skips := false
		for n := range 240 {
			test := tests[n%len(tests)]
			test.Value = valueOf(spec.Type, random.IntN(120)-45)
			rows := fixture.Must(index.Select(spec.Type, test))
			skips = skips || rows != nil
			for row := 0; rows != nil && row < len(values); row++ {
				if rows.Contains(uint32(row)) != passes(spec.Type, values[row], test) {
					t.Fatalf("seed %d: %s, %+v: row %d with %v", seed, spec.Kind, test, row, values[row])
				}
			}
		}
		if !skips {
			t.Errorf("seed %d: the %s index rules nothing out", seed, spec.Kind)
		}
	}
}

func FuzzSelect(f *testing.F) {
	for i, spec := range specs {
		spec.Type = types[1+i%2*2]
		var values []table.Value
		for n := range 30 {
			values = append(values, valueOf(spec.Type, n*n%17-5), table.Null())
		}
		f.Add(build(spec, values), uint8(1+i%2*2))
	}
	f.Fuzz(func(_ *testing.T, container []byte, kind uint8) {
		t := types[int(kind)%len(types)]
		indexes, _ := fileindex.Find(container, "é😀")
		for _, index := range indexes {
			for _, test := range tests[:3] {
				test.Value = valueOf(t, 4)
				_, _ = index.Select(t, test)
			}
		}
	})
}
