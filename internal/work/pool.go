// Package work shares the machine among the tasks of a job: its threads, and its memory.
// It knows nothing of what the tasks do.
package work

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// Pool shares a number of threads among all the tasks of a job.
type Pool struct {
	busy     chan struct{}
	requests int
}

// NewPool returns a pool of that many threads, or with zero of as many as the process may use.
func NewPool(threads int) *Pool {
	if threads <= 0 {
		threads = runtime.GOMAXPROCS(0)
	}
	return &Pool{busy: make(chan struct{}, threads)}
}

// WithRequests sets how many steps [Pool.Requests] runs at once, if that is more than the threads.
func (p *Pool) WithRequests(n int) *Pool {
	p.requests = n
	return p
}

// Threads returns the pool's size.
func (p *Pool) Threads() int { return cap(p.busy) }

// Each runs task for 0 to n-1, each on one of the pool's threads, and stops at the first error.
// A task must not call the pool, or it could wait for its own thread.
func (p *Pool) Each(ctx context.Context, n int, task func(i int) error) error {
	return p.Overlap(ctx, n, func(ctx context.Context, i int) error {
		select {
		case p.busy <- struct{}{}:
			defer func() { <-p.busy }()
			return task(i)
		case <-ctx.Done():
			return ctx.Err()
		}
	})
}

// LargestFirst is Each in the order of falling cost, so that no thread is left alone with a long task at the end.
func (p *Pool) LargestFirst(ctx context.Context, n int, cost func(i int) int64, task func(i int) error) error {
	order, costs := make([]int, n), make([]int64, n)
	for i := range n {
		order[i], costs[i] = i, cost(i)
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(costs[b], costs[a]) })
	return p.Each(ctx, n, func(turn int) error { return task(order[turn]) })
}

// Ranges is Each over consecutive ranges that cover 0 to n-1.
func (p *Pool) Ranges(ctx context.Context, n int, task func(from, to int)) error {
	const size = 1 << 17
	return p.Each(ctx, (n+size-1)/size, func(i int) error {
		task(i*size, min(n, (i+1)*size))
		return nil
	})
}

// Overlap is Each for steps that mostly wait, for I/O or for tasks of their own.
// As many run at once as the pool has threads, but they hold none.
func (p *Pool) Overlap(ctx context.Context, n int, step func(ctx context.Context, i int) error) error {
	return spread(ctx, p.Threads(), n, step)
}

// Requests is Overlap for steps that wait for a distant store, and do little else without the pool.
func (p *Pool) Requests(ctx context.Context, n int, step func(ctx context.Context, i int) error) error {
	return spread(ctx, max(p.requests, p.Threads()), n, step)
}

// Pipe runs produce and consume side by side. What produce hands over waits until consume is free,
// so at most two items exist at once.
func Pipe[T any](
	ctx context.Context,
	produce func(ctx context.Context, hand func(T) error) error,
	consume func(context.Context, T) error,
) error {
	items := make(chan T)
	return spread(ctx, 2, 2, func(ctx context.Context, side int) error {
		if side == 0 {
			err := produce(ctx, func(item T) error {
				select {
				case items <- item:
					return nil
				case <-ctx.Done():
					return ctx.Err()
				}
			})
			if err == nil {
				close(items)
			}
			return err
		}
		for {
			select {
			case item, more := <-items:
				if !more {
					return nil
				}
				if err := consume(ctx, item); err != nil {
					return err
				}
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	})
}

func spread(ctx context.Context, width, n int, step func(ctx context.Context, i int) error) error {
	group, ctx := errgroup.WithContext(ctx)
	var next atomic.Int64
	for range min(n, width) {
		group.Go(func() (err error) {
			// A panic would end the process before the job can remove the files that it wrote.
			defer func() {
				if cause := recover(); cause != nil {
					stack := make([]byte, 4096)
					err = fmt.Errorf("internal error, please report it: %v\n%s", cause, stack[:runtime.Stack(stack, false)])
				}
			}()
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				if err := ctx.Err(); err != nil {
					return err
				}
				if err := step(ctx, i); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// Every calls tick at an interval, on a thread of its own. The function that it returns ends that, and
// waits for a call that is under way.
func Every(interval time.Duration, tick func()) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var done sync.WaitGroup
	done.Go(func() {
		for ticks := time.Tick(interval); ; {
			select {
			case <-ticks:
				tick()
			case <-ctx.Done():
				return
			}
		}
	})
	return func() { cancel(); done.Wait() }
}
