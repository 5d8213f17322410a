package timeline

import (
	"context"
	"path"
	"strings"
	"time"

	"lakecomb/internal/format/hudi/model"
)

// cleanVersion is that of plans with whole paths, and of results with bare names.
const cleanVersion = 2

// CleanPlan is the content of a clean that is requested or inflight.
type CleanPlan struct {
	// Earliest is the oldest commit that can still be read afterwards. It is nil for a policy that counts versions.
	Earliest   *KeptCommit            `avro:"earliestInstantToRetain"`
	LastCommit string                 `avro:"lastCompletedCommitTimestamp"`
	Policy     string                 `avro:"policy"`
	Version    int                    `avro:"version"`
	Files      map[string][]CleanFile `avro:"filePathsToBeDeletedPerPartition"`
	Extra      map[string]string      `avro:"extraMetadata"`
}

// KeptCommit names a completed commit.
type KeptCommit struct {
	Time   string `avro:"timestamp"`
	Action string `avro:"action"`
}

// CleanFile is a file to delete, by its absolute path.
type CleanFile struct {
	Path string `avro:"filePath"`
	// Bootstrap marks a file outside the table.
	Bootstrap bool `avro:"isBootstrapBaseFile"`
}

// Names returns the bare names of the plan's files by partition. The table may have moved since the plan was made.
func (p *CleanPlan) Names() map[string][]string {
	names := map[string][]string{}
	for partition, files := range p.Files {
		for _, file := range files {
			if !file.Bootstrap {
				names[partition] = append(names[partition], path.Base(file.Path))
			}
		}
	}
	return names
}

// CleanPlan returns the plan of a clean, or nil if its file is empty or in a form that Hudi no longer writes.
func (t *Timeline) CleanPlan(ctx context.Context, instant *Instant) (*CleanPlan, error) {
	plan := new(CleanPlan)
	if found, err := t.decode(ctx, instant, Requested, plan); !found || plan.Version != cleanVersion {
		return nil, err
	}
	return plan, nil
}

// Encode returns the content of the plan's files.
func (p *CleanPlan) Encode() ([]byte, error) {
	byPartition := map[string][]record{}
	for partition, files := range p.Files {
		for _, file := range files {
			byPartition[partition] = append(
				byPartition[partition],
				record{"filePath": file.Path, "isBootstrapBaseFile": file.Bootstrap},
			)
		}
	}
	plan := record{
		"lastCompletedCommitTimestamp":     p.LastCommit,
		"policy":                           p.Policy,
		"version":                          cleanVersion,
		"extraMetadata":                    p.extra(),
		"filesToBeDeletedPerPartition":     map[string][]string{},
		"filePathsToBeDeletedPerPartition": byPartition,
		"partitionsToBeDeleted":            []string{},
	}
	if p.Earliest != nil {
		plan["earliestInstantToRetain"] = record{"timestamp": p.Earliest.Time, "action": p.Earliest.Action, "state": "COMPLETED"}
	}
	return encodeContainer(model.CleanPlan(), plan)
}

func (p *CleanPlan) extra() map[string]string {
	if p.Extra == nil {
		return map[string]string{}
	}
	return p.Extra
}

// EncodeResult returns the content of the completed clean.
func (p *CleanPlan) EncodeResult(instant string, took time.Duration) ([]byte, error) {
	partitions := map[string]record{}
	total := 0
	for partition, names := range p.Names() {
		total += len(names)
		partitions[partition] = record{
			"partitionPath": partition, "policy": p.Policy, "deletePathPatterns": names, "successDeleteFiles": names,
			"failedDeleteFiles": []string{}, "isPartitionDeleted": false,
		}
	}
	var earliest string
	if p.Earliest != nil {
		earliest = p.Earliest.Time
	}
	return encodeContainer(model.Clean(), record{
		"startCleanTime": instant, "timeTakenInMillis": took.Milliseconds(), "totalFilesDeleted": total,
		"earliestCommitToRetain": earliest, "lastCompletedCommitTimestamp": p.LastCommit, "partitionMetadata": partitions,
		"version": cleanVersion, "bootstrapPartitionMetadata": map[string]record{}, "extraMetadata": p.extra(),
	})
}

// Cleaned is what a completed clean says of itself.
type Cleaned struct {
	EarliestKept string            `avro:"earliestCommitToRetain"`
	Files        int               `avro:"totalFilesDeleted"`
	Extra        map[string]string `avro:"extraMetadata"`
}

// Cleaned reads a completed clean.
func (t *Timeline) Cleaned(ctx context.Context, instant *Instant) (cleaned Cleaned, err error) {
	_, err = t.decode(ctx, instant, Completed, &cleaned)
	return cleaned, err
}

// Saved returns the names of the files that a completed savepoint keeps.
func (t *Timeline) Saved(ctx context.Context, instant *Instant) (names []string, err error) {
	var content struct {
		Partitions map[string]struct {
			Files []string `avro:"savepointDataFile"`
		} `avro:"partitionMetadata"`
	}
	_, err = t.decode(ctx, instant, Completed, &content)
	for _, partition := range content.Partitions {
		for _, name := range partition.Files {
			names = append(names, name[strings.LastIndexByte(name, '/')+1:])
		}
	}
	return names, err
}
