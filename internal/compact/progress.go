package compact

import (
	"sync"

	"lakecomb/internal/optimize"
	"lakecomb/internal/rewrite"
	"lakecomb/internal/table"
)

// verifyingShare is roughly that of the time which reading the new files back takes.
const verifyingShare = 0.2

// tracker counts a byte as done in two parts, when it is merged and when it is verified.
type tracker struct {
	options Options
	mu      sync.Mutex
	done    float64
	total   int64
}

func (t *tracker) expect(compactions []table.Compaction) {
	for _, compaction := range compactions {
		t.total += compaction.InputBytes()
	}
}

func (t *tracker) advance(verifying bool, bytes float64) {
	if t.options.Progress == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	phase := "merging"
	switch {
	case verifying:
		phase = "verifying"
		bytes *= verifyingShare
	case !t.options.NoVerify:
		bytes *= 1 - verifyingShare
	}
	t.done += bytes
	t.options.Progress(optimize.Progress{Phase: phase, Done: min(t.total, int64(t.done+0.5)), Total: t.total})
}

// advanceRewrite takes the progress of a rewriter, which reads and writes at once.
func (t *tracker) advanceRewrite(groupSize int64, phase rewrite.Phase, share float64) {
	const readingShare = 0.95
	shares := [...]float64{rewrite.Reading: readingShare, rewrite.Writing: 1 - readingShare, rewrite.Verifying: 1}
	t.advance(phase == rewrite.Verifying, float64(groupSize)*shares[phase]*share)
}
