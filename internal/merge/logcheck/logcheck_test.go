package logcheck_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"lakecomb/internal/column"
	"lakecomb/internal/datafile"
	"lakecomb/internal/fixture"
	"lakecomb/internal/merge/logcheck"
	"lakecomb/internal/merge/logmerge"
	"lakecomb/internal/table"
	"lakecomb/internal/work"
)

func leaves() []column.Leaf {
	text, number := table.Type{Kind: table.String}, table.Type{Kind: table.Int64}
	return column.Leaves(table.Schema{
		{
			ID:   0,
			Name: "key",
			Type: text,
		},
		{ID: 1, Name: "time", Type: number},
		{ID: 2, Name: "a", Type: text},
		{ID: 3, Name: "b", Type: text},
	})
}

// version is a row or a record. A column that it lacks is "".
type version struct {
	key    string
	time   int64
	a, b   string
	effect table.Effect
}

// piece returns versions, which must all have the same columns.
func piece(versions []version, isBase bool) *datafile.Records {
	records := &datafile.Records{Rows: len(versions), Vectors: make([]*column.Vector, 4), Footprint: 64 * int64(len(versions))}
	values := make([][]table.Value, 4)
	for _, v := range versions {
		for i, value := range []table.Value{{Bytes: []byte(v.key)}, {Int: v.time}, {Bytes: []byte(v.a)}, {Bytes: []byte(v.b)}} {
			values[i] = append(values[i], value)
		}
		if !isBase {
			records.Effects = append(records.Effects, v.effect)
		}
	}
	for i, leaf := range leaves() {
		if i < 2 || len(values[i][0].Bytes) > 0 {
			records.Vectors[i] = column.FromValues(leaf, values[i])
		}
	}
	return records
}

func streamOf(pieces []*datafile.Records) logmerge.Stream {
	return func(_ context.Context, visit func(*datafile.Records) error) error {
		for _, records := range pieces {
			own := *records // the merger lets go of the vectors that it has taken in
			own.Vectors = slices.Clone(own.Vectors)
			if err := visit(&own); err != nil {
				return err
			}
		}
		return nil
	}
}

func shapeOf(logs []*datafile.Records) datafile.LogShape {
	shape := datafile.LogShape{UpdateRules: table.UpdateRules{OrderBy: []int{1}}}
	for _, records := range logs {
		shape.Records += int64(records.Rows)
		shape.Footprint += records.Footprint
		shape.SomeColumns = shape.SomeColumns || records.Effects[0].Has(table.SomeColumns)
	}
	return shape
}

func merged(t *testing.T, logs, base []*datafile.Records, memory int64) (rows []string, sum column.Fingerprint) {
	t.Helper()
	merger := logmerge.Merger{
		Shape: shapeOf(logs), Leaves: leaves(), Pool: work.NewPool(2), Memory: memory, BatchBytes: 4 << 10, TempDir: t.TempDir(),
		Emit: func(batch *column.Batch, _ int64) error {
			sum.Add(column.FingerprintOf(batch))
			for row := range batch.Rows {
				v := column.ValuesAt(batch.Vectors, row)
				rows = append(rows, fmt.Sprintf("%s%d%s%s", v[0].Bytes, v[1].Int, v[2].Bytes, v[3].Bytes))
			}
			return nil
		},
	}
	if err := merger.Run(t.Context(), streamOf(logs), streamOf(base)); err != nil {
		t.Fatal(err)
	}
	slices.Sort(rows)
	return rows, sum
}

func expected(t *testing.T, logs, base []*datafile.Records) column.Fingerprint {
	t.Helper()
	check := logcheck.New(shapeOf(logs), leaves(), 1<<20, 1, t.TempDir())
	defer check.Close()
	for i, records := range slices.Concat(logs, base) {
		if err := check.Add(records, i); err != nil {
			t.Fatal(err)
		}
	}
	return fixture.Must(check.Expected())
}

func TestEachEffect(t *testing.T) {
	const always = table.Deletes | table.Unordered | table.BeatsBase
	put := func(time int64, effect table.Effect) version { return version{"k", time, "N", "N", effect} }
	remove := func(time int64, effect table.Effect) version {
		return version{"k", time, "", "", table.Deletes | effect}
	}
	for name, c := range map[string]struct {
		logs []version
		want string
	}{
		"a tie goes to the later":                {[]version{put(5, 0)}, "k5NN"},
		"a late record loses":                    {[]version{put(4, 0)}, "k5ab"},
		"unless it beats the base":               {[]version{put(4, table.BeatsBase), put(3, table.BeatsBase)}, "k4NN"},
		"a late delete loses":                    {[]version{remove(4, 0)}, "k5ab"},
		"a delete holds off a late record":       {[]version{remove(7, 0), put(6, 0)}, ""},
		"unless it yields":                       {[]version{remove(7, table.Yields), put(6, 0)}, "k6NN"},
		"an unordered delete always applies":     {[]version{put(9, 0), remove(0, always)}, ""},
		"and stays when a late delete follows":   {[]version{remove(0, always), remove(1, table.Redundant)}, ""},
		"partial records fill in one another":    {[]version{{"k", 6, "A", "", table.SomeColumns}, {"k", 7, "", "B", table.SomeColumns}}, "k7AB"},
		"and take the rest from the base's row":  {[]version{{"k", 6, "", "B", table.SomeColumns}}, "k6aB"},
		"a new key is added beside the old ones": {[]version{{"n", 0, "N", "N", 0}}, "k5ab n0NN"},
	} {
		base := []*datafile.Records{piece([]version{{"k", 5, "a", "b", 0}}, true)}
		var logs []*datafile.Records
		for _, v := range c.logs {
			logs = append(logs, piece([]version{v}, false))
		}
		if rows, sum := merged(t, logs, base, 1<<20); strings.Join(rows, " ") != c.want || sum != expected(t, logs, base) {
			t.Errorf("%s: %v, not %s", name, rows, c.want)
		}
	}
}

func randomPiece(random *rand.Rand, isBase, partial bool) *datafile.Records {
	effects := []table.Effect{0, table.BeatsBase, table.Unordered | table.BeatsBase, table.Deletes}
	if partial { // a partial record needs a row to take the other columns from
		effects = effects[:3]
	}
	a, b := true, true
	switch kind := random.IntN(4); {
	case isBase:
	case kind == 0 && !partial:
		a, b = false, false
		effects = []table.Effect{
			table.Deletes | table.Redundant,
			table.Deletes | table.Unordered | table.BeatsBase,
			table.Deletes | table.Yields | table.BeatsBase,
		}
	case kind == 1 && partial:
		a = random.IntN(2) == 0
		b = !a
		effects = []table.Effect{table.SomeColumns}
	}
	value := func(present bool) string { return map[bool]string{true: fmt.Sprint("v", random.IntN(1000))}[present] }
	versions := make([]version, 1+random.IntN(200))
	if isBase && partial {
		versions = make([]version, 400)
	}
	for i := range versions {
		key := random.IntN(400)
		if len(versions) == 400 {
			key = i
		}
		versions[i] = version{fmt.Sprint(key), random.Int64N(4), value(a), value(b), effects[random.IntN(len(effects))]}
	}
	return piece(versions, isBase)
}

func TestTheCheckAgreesWithTheMergeInAnyMemoryAndNotWithAFaultyOne(t *testing.T) {
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 0))
		var logs, base []*datafile.Records
		for range 8 {
			logs = append(logs, randomPiece(random, false, seed%2 == 1))
		}
		for range seed % 4 {
			base = append(base, randomPiece(random, true, seed%2 == 1))
		}
		want := expected(t, logs, base)
		for _, memory := range []int64{1 << 20, 16 << 10} {
			if _, sum := merged(t, logs, base, memory); sum != want {
				t.Errorf("seed %d, %d bytes: the fingerprints differ", seed, memory)
			}
		}
		slices.Reverse(logs)
		if _, sum := merged(t, logs, base, 1<<20); sum == want {
			t.Errorf("seed %d: logs in the wrong order go unnoticed", seed)
		}
	}
}
