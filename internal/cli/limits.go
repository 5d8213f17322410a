package cli

import (
	"cmp"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"

	"lakecomb/internal/text"
	"lakecomb/internal/work"
)

// limitThreads makes the limit hold for the garbage collector too.
func limitThreads(threads int) {
	if threads > 0 && threads < runtime.GOMAXPROCS(0) {
		runtime.GOMAXPROCS(threads)
	}
}

// limitMemory makes the garbage collector keep to a budget, unless the user has tuned it. Columns hold
// no pointers, so collecting often costs little, whereas the default would let the heap double.
func (a *app) limitMemory(budget int64) {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(30)
	}
	if budget > 0 && budget < work.LeastMemory {
		a.warn([]string{fmt.Sprintf("the process will take more than %s; the least that it can keep to is --memory %dMB",
			text.FormatSize(budget), work.LeastMemory>>20)})
	}
	// The collector does not count the program's code, and it lags behind large allocations.
	if budget > 0 && os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(max(budget, work.LeastMemory) - max(budget/8, work.ProgramMemory*4/5))
	}
}

// collectorIsTuned reports whether the user has given the garbage collector any setting.
func collectorIsTuned() bool { return os.Getenv("GOGC") != "" || os.Getenv("GOMEMLIMIT") != "" }

// limitRowMemory is limitMemory for a rewrite. Within a small budget, rows pass through memory a
// part at a time, and it is faster to keep that memory than to give it back after each.
func (a *app) limitRowMemory(budget int64) {
	budget = cmp.Or(budget, work.DefaultMemory())
	a.limitMemory(budget)
	if budget <= 1<<30 && !collectorIsTuned() {
		debug.SetGCPercent(200)
	}
}

// ballast is never touched, so it takes no memory. But the collector counts it, and so waits for more garbage.
// It is in pieces because the runtime clears, and so touches, all of an allocation that overlaps memory that was used before.
var ballast [64][]byte

// limitRewriteMemory is limitRowMemory for a process that does little else. With room to spare, it keeps the collector from
// running at every few megabytes while the rows are first read and at last verified, and from giving their pages back.
func (a *app) limitRewriteMemory(budget int64) {
	a.limitRowMemory(budget)
	if cmp.Or(budget, work.DefaultMemory()) < 4<<30 || collectorIsTuned() || ballast[0] != nil {
		return
	}
	for i := range ballast {
		ballast[i] = make([]byte, 4<<20)
	}
}

// limitStreamMemory is limitMemory for a job that holds little at a time, however large its budget.
func (a *app) limitStreamMemory(budget int64) {
	a.limitMemory(cmp.Or(budget, work.DefaultMemory()))
	if !collectorIsTuned() {
		debug.SetGCPercent(150)
	}
}
