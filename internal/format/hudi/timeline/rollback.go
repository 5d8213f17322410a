package timeline

import (
	"path"
	"time"

	"lakecomb/internal/format/hudi/model"
)

// RollbackPlan says how a failed write is taken back.
type RollbackPlan struct {
	Target *Instant
	Groups []RollbackGroup
}

// RollbackGroup is what a rollback does to one file group.
type RollbackGroup struct {
	Partition, FileID string
	// Deleted are bare names.
	Deleted []string
	// Before table version 8, Failed has the sizes of the logs with blocks of the write, and Cancelling of those that
	// cancel them. Both are named after Slice.
	Slice              string
	Failed, Cancelling map[string]int64
}

func (p *RollbackPlan) target() record {
	return record{"commitTime": p.Target.Time, "action": p.Target.Action}
}

func (g *RollbackGroup) absolute(root string) []string {
	paths := []string{}
	for _, name := range g.Deleted {
		paths = append(paths, root+"/"+path.Join(g.Partition, name))
	}
	return paths
}

// Encode returns the content of the requested rollback, for a table at some URL.
func (p *RollbackPlan) Encode(root string) ([]byte, error) {
	requests := []record{}
	for _, g := range p.Groups {
		if len(g.Deleted) > 0 {
			requests = append(requests, record{
				"partitionPath": g.Partition, "fileId": "", "latestBaseInstant": "",
				"filesToBeDeleted": g.absolute(root), "logBlocksToBeDeleted": map[string]int64{},
			})
		}
		if len(g.Failed) > 0 {
			requests = append(requests, record{
				"partitionPath": g.Partition, "fileId": g.FileID, "latestBaseInstant": g.Slice, "logBlocksToBeDeleted": g.Failed,
			})
		}
	}
	return encodeContainer(model.RollbackPlan(), record{"instantToRollback": p.target(), "RollbackRequests": requests})
}

// EncodeResult returns the content of the completed rollback.
func (p *RollbackPlan) EncodeResult(root, instant string, took time.Duration) ([]byte, error) {
	type partition struct {
		Path       string           `avro:"partitionPath"`
		Deleted    []string         `avro:"successDeleteFiles"`
		Left       []string         `avro:"failedDeleteFiles"`
		Cancelling map[string]int64 `avro:"rollbackLogFiles"`
		Failed     map[string]int64 `avro:"logFilesFromFailedCommit"`
	}
	partitions := map[string]*partition{}
	total := 0
	for _, g := range p.Groups {
		if partitions[g.Partition] == nil {
			partitions[g.Partition] = &partition{Path: g.Partition, Cancelling: map[string]int64{}, Failed: map[string]int64{}}
		}
		into := partitions[g.Partition]
		into.Deleted = append(into.Deleted, g.absolute(root)...)
		total += len(g.Deleted)
		for name, size := range g.Cancelling {
			into.Cancelling[root+"/"+path.Join(g.Partition, name)] = size
		}
		for name, size := range g.Failed {
			into.Failed[name] = size
		}
	}
	return encodeContainer(model.Rollback(), record{
		"startRollbackTime": instant, "timeTakenInMillis": took.Milliseconds(), "totalFilesDeleted": total,
		"commitsRollback": []string{p.Target.Time}, "partitionMetadata": partitions, "instantsRollback": []record{p.target()},
	})
}
