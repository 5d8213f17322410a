// Package demo makes up the taxi trips and the accounts that the demo command works on.
// It must not know any table format.
package demo

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"time"

	"lakecomb/internal/column"
	"lakecomb/internal/datafile/parquet"
	"lakecomb/internal/storage"
	"lakecomb/internal/storage/local"
	"lakecomb/internal/table"
)

var schema = table.Schema{
	{ID: 0, Name: "trip", Type: table.Type{Kind: table.Int64}},
	{ID: 1, Name: "pickup", Type: table.Type{Kind: table.Timestamp, Precision: 6}},
	{ID: 2, Name: "fare", Type: table.Type{Kind: table.Decimal, Precision: 12, Scale: 2}},
	{ID: 3, Name: "distance", Type: table.Type{Kind: table.Float64}},
	{ID: 4, Name: "zone", Type: table.Type{Kind: table.String}},
}

// WriteTrips writes Parquet files into a folder. Like those of a streaming writer they are small,
// and each spans all of January 2026 and all fares. The rows are the same every time.
func WriteTrips(ctx context.Context, dir string, files, rowsPerFile int) error {
	store := local.New(dir)
	random := rand.New(rand.NewPCG(2026, 1))
	encoder, err := parquet.NewEncoder(schema, table.Encoding{Compression: "zstd", ZstdLevel: 1})
	if err != nil {
		return err
	}
	for file := range files {
		columns := make([][]table.Value, len(schema))
		for row := range rowsPerFile {
			for i, value := range trip(file*rowsPerFile+row, random) {
				columns[i] = append(columns[i], value)
			}
		}
		batch := &column.Batch{Rows: rowsPerFile}
		for i, leaf := range column.Leaves(schema) {
			batch.Vectors = append(batch.Vectors, column.FromValues(leaf, columns[i]))
		}
		data, err := encoder.EncodeFile(batch)
		if err != nil {
			return err
		}
		if err := storage.WriteFile(ctx, store, fmt.Sprintf("%05d.parquet", file), data); err != nil {
			return err
		}
	}
	return nil
}

func trip(number int, random *rand.Rand) []table.Value {
	pickup := time.Date(2026, 1, 1, 0, 0, random.IntN(31*86400), 0, time.UTC)
	distance := table.Value{Int: schema[3].Type.FloatBits(math.Round(10*math.Exp(1+random.NormFloat64())) / 10)}
	if random.IntN(20) == 0 {
		distance = table.Null()
	}
	return []table.Value{
		{Int: int64(number)}, {Int: pickup.UnixMicro()}, {Int: int64(100 * math.Exp(3+0.8*random.NormFloat64()))},
		distance, {Bytes: fmt.Appendf(nil, "zone-%03d", random.IntN(250))},
	}
}
