// Command paused optimizes a table, but waits for a line on standard input after it has begun to
// write. That lets a test have another writer commit at the worst moment.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"

	"lakecomb"
)

func main() {
	ctx := context.Background()
	t, err := lakecomb.Open(ctx, os.Args[1], lakecomb.OpenOptions{})
	if err == nil {
		var once sync.Once
		_, err = t.Optimize(ctx, lakecomb.OptimizeOptions{SmallFileSize: 20 << 10, Progress: func(p lakecomb.Progress) {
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
