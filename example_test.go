package lakecomb_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"lakecomb"
	"lakecomb/internal/demo"
)

func Example() {
	ctx := context.Background()
	location, cleanUp := fragmentedTable(ctx)
	defer cleanUp()

	trips, err := lakecomb.Open(ctx, location, lakecomb.OpenOptions{})
	if err != nil {
		log.Panic(err)
	}
	result, err := trips.Optimize(ctx, lakecomb.OptimizeOptions{By: []string{"pickup", "fare"}})
	if err != nil {
		log.Panic(err)
	}
	fmt.Printf("version %s: %d files became %d, with %d rows; verified: %v\n",
		result.Version, result.Before.Files, result.After.Files, result.After.Rows, result.Verified)
	// Output: version 2: 20 files became 1, with 2000 rows; verified: true
}

// fragmentedTable imports twenty small Parquet files.
func fragmentedTable(ctx context.Context) (location string, cleanUp func()) {
	dir, err := os.MkdirTemp("", "example")
	source, location := filepath.Join(dir, "source"), filepath.Join(dir, "trips")
	if err == nil {
		err = demo.WriteTrips(ctx, source, 20, 100)
	}
	if err == nil {
		_, err = lakecomb.Import(ctx, source, location, lakecomb.ImportOptions{})
	}
	if err != nil {
		log.Panic(err)
	}
	return location, func() { _ = os.RemoveAll(dir) }
}
