// Command paused optimizes a table, but waits for a line on standard input after it has begun to
// write. That lets a test have another writer commit at the worst moment.
// A second argument is the size from which files are left alone.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"sync"

	"lakecomb"
)

func main() {
	ctx, small := context.Background(), int64(20<<10)
	if len(os.Args) > 2 {
		small, _ = strconv.ParseInt(os.Args[2], 10, 64)
	}
	t, err := lakecomb.Open(ctx, os.Args[1], lakecomb.OpenOptions{})
	if err == nil {
		var once sync.Once
		_, err = t.Optimize(ctx, lakecomb.OptimizeOptions{SmallFileSize: small, Progress: func(p lakecomb.Progress) {
			if p.Phase == "writing" {
				once.Do(func() {
					fmt.Println("paused")
					_, _ = fmt.Scanln()
				})
			}
		}})
	}
	switch {
	case err == nil:
		fmt.Println("committed")
	case errors.Is(err, lakecomb.ErrConflict):
		fmt.Println("conflict:", err)
	default:
		fmt.Println("failed:", err)
	}
}
