// Command contender takes the lock that a table's writers take, again and again until its input ends, and prints a dot each
// time. Whoever has the lock makes a marker file, which must not be there yet. With no marker, it takes the lock once,
// waits for a line, and says whether it still has it.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"sync/atomic"
	"time"

	_ "lakecomb/backends"
	"lakecomb/internal/format"
	"lakecomb/internal/locate"
	"lakecomb/internal/lock"
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

// withLock takes the catalog's lock if there is one, and else the table's own.
func withLock(ctx context.Context, handle format.Handle, inside func(lock.Lease)) error {
	if ofCatalog := handle.Options.Catalog.Lock; ofCatalog != nil {
		return ofCatalog.WithLock(ctx, "", func(time.Time) error { inside(nil); return nil })
	}
	lease, err := must(handle.Open(ctx)).(lock.Lock).Acquire(ctx)
	if err == nil {
		inside(lease)
		lease.Release(ctx)
	}
	return err
}

func main() {
	marker := flag.String("marker", "", "the file that only the lock's holder makes")
	catalog := flag.String("catalog", "", "the address of the table's catalog, whose lock is then taken")
	properties := flag.String("properties", "{}", "the writers' options, as JSON")
	flag.Parse()

	ctx := context.Background()
	var options format.OpenOptions
	must(0, json.Unmarshal([]byte(*properties), &options.Properties))
	in := locate.Catalog{Address: *catalog}
	if *catalog != "" {
		in.Options = map[string]string{"lock.enabled": "true"}
	}
	handle := must(locate.NewFinder().Table(ctx, flag.Arg(0), in, options))
	var ended atomic.Bool
	if *marker != "" {
		go func() { _, _ = fmt.Scanln(); ended.Store(true) }()
	}
	for *marker != "" && !ended.Load() {
		must(0, withLock(ctx, handle, func(lock.Lease) {
			must(0, must(os.OpenFile(*marker, os.O_CREATE|os.O_EXCL, 0o600)).Close())
			time.Sleep(time.Millisecond)
			must(0, os.Remove(*marker))
		}))
		fmt.Print(".")
		time.Sleep(rand.N(80 * time.Millisecond))
	}
	if *marker == "" {
		must(0, withLock(ctx, handle, func(lease lock.Lease) {
			fmt.Println(lease.Check(ctx))
			_, _ = fmt.Scanln()
			fmt.Println(lease.Check(ctx))
		}))
	}
}
