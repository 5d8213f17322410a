package timeline

import (
	"context"

	"lakecomb/internal/format/hudi/model"
)

// Compact is the operation of a compaction's commit.
const Compact = "COMPACT"

// CompactionPlan is the content of a requested compaction.
type CompactionPlan struct {
	// Operations name their files without a folder.
	Operations []SliceInfo `avro:"operations"`
	// Missed are the partitions with logs that the plan leaves, which Hudi's next plan looks at again.
	Missed []string `avro:"missingSchedulePartitions"`
}

// Compacting returns the slices in the plan of a compaction, or of a log compaction.
func (t *Timeline) Compacting(ctx context.Context, instant *Instant) ([]SliceInfo, error) {
	var plan CompactionPlan
	_, err := t.decode(ctx, instant, Requested, &plan)
	return plan.Operations, err
}

// Encode returns the content of the plan's file.
func (p *CompactionPlan) Encode() ([]byte, error) {
	const bareFileNames = 2
	operations := make([]record, len(p.Operations))
	for i, s := range p.Operations {
		operations[i] = record{
			"baseInstantTime": s.BaseInstant, "deltaFilePaths": append([]string{}, s.Logs...),
			"fileId": s.FileID, "partitionPath": s.Partition, "metrics": s.Metrics,
		}
		if s.Base != "" {
			operations[i]["dataFilePath"] = s.Base
		}
	}
	return encodeContainer(model.CompactionPlan(), record{
		"operations": operations, "version": bareFileNames, "missingSchedulePartitions": append([]string{}, p.Missed...),
	})
}

// LastCompaction returns the newest completed commit of a merge-on-read table, which is a compaction, or nil.
func (t *Timeline) LastCompaction() *Instant { return t.LastCompleted(Commit) }

// DeltasSince returns the completed delta commits that a compaction did not take in. Without one, it is all of them.
func (t *Timeline) DeltasSince(compaction *Instant) (deltas []*Instant) {
	for _, instant := range t.Instants {
		if instant.Action == DeltaCommit && instant.State == Completed &&
			(compaction == nil || instant.CompletedAfter(compaction.Time)) {
			deltas = append(deltas, instant)
		}
	}
	return deltas
}

// CompletedAfter reports whether a completed instant did so after a time. Before table version 8, which keeps
// no completion times, it goes by when the instant began.
func (i *Instant) CompletedAfter(at string) bool { return max(i.Time, i.Completion) > at }
