package timeline

import (
	"context"

	"lakecomb/internal/format/hudi/model"
)

// Request is the requested state of a replace commit.
type Request struct {
	Operation string `avro:"operationType"`
	// Plan is that of a clustering. The deletion of partitions lists its file groups in one too.
	Plan *Plan `avro:"clusteringPlan"`
}

// Cluster is the operation of a clustering.
const Cluster = "CLUSTER"

// Plan says which file slices a clustering rewrites, and how.
type Plan struct {
	Groups   []Group           `avro:"inputGroups"`
	Strategy Strategy          `avro:"strategy"`
	Extra    map[string]string `avro:"extraMetadata"`
	// Missed are the partitions that Hudi's incremental planning is to look at again.
	Missed []string `avro:"missingSchedulePartitions"`
}

// Group is slices that are clustered together, into so many files.
type Group struct {
	Slices  []SliceInfo        `avro:"slices"`
	Metrics map[string]float64 `avro:"metrics"`
	Outputs int32              `avro:"numOutputFileGroups"`
}

// SliceInfo is a file slice in a plan. Its paths are absolute.
type SliceInfo struct {
	Base      string   `avro:"dataFilePath"`
	Logs      []string `avro:"deltaFilePaths"`
	FileID    string   `avro:"fileId"`
	Partition string   `avro:"partitionPath"`
	// BaseInstant, at which the slice began, and Metrics are only in the plan of a compaction.
	BaseInstant string             `avro:"baseInstantTime"`
	Metrics     map[string]float64 `avro:"metrics"`
}

// Strategy names the Java class that runs a plan.
type Strategy struct {
	Class  string            `avro:"strategyClassName"`
	Params map[string]string `avro:"strategyParams"`
}

// Request reads what a replace commit or a clustering asked for. It is blank if the file says nothing.
func (t *Timeline) Request(ctx context.Context, instant *Instant) (request Request, err error) {
	_, err = t.decode(ctx, instant, Requested, &request)
	return request, err
}

// Encode returns the content of a requested clustering. It is Avro in every table version.
func (p *Plan) Encode() ([]byte, error) {
	groups := make([]record, len(p.Groups))
	for g, group := range p.Groups {
		slices := make([]record, len(group.Slices))
		for i, s := range group.Slices {
			slices[i] = record{
				"dataFilePath": s.Base, "deltaFilePaths": append([]string{}, s.Logs...),
				"fileId": s.FileID, "partitionPath": s.Partition, "bootstrapFilePath": "",
			}
		}
		groups[g] = record{"slices": slices, "metrics": group.Metrics, "numOutputFileGroups": group.Outputs}
	}
	return encodeContainer(model.ClusteringRequest(), record{
		"operationType": Cluster, "extraMetadata": map[string]string{},
		"clusteringPlan": record{
			"inputGroups":               groups,
			"strategy":                  record{"strategyClassName": p.Strategy.Class, "strategyParams": p.Strategy.Params},
			"extraMetadata":             p.Extra,
			"preserveHoodieMetadata":    true,
			"missingSchedulePartitions": append([]string{}, p.Missed...),
		},
	})
}

// RollsBack returns the time of the instant that a rollback is for. It is empty if its plan says nothing.
func (t *Timeline) RollsBack(ctx context.Context, rollback *Instant) (string, error) {
	var plan struct {
		Target struct {
			Time string `avro:"commitTime"`
		} `avro:"instantToRollback"`
	}
	_, err := t.decode(ctx, rollback, Requested, &plan)
	return plan.Target.Time, err
}

// Metrics returns what a plan states of the cost of rewriting some slices.
func Metrics(logs int, logBytes, baseBytes, newBytes int64) map[string]float64 {
	read := float64((baseBytes + logBytes) >> 20)
	written := float64(newBytes >> 20)
	return map[string]float64{
		"TOTAL_LOG_FILES": float64(logs), "TOTAL_LOG_FILES_SIZE": float64(logBytes),
		"TOTAL_IO_READ_MB": read, "TOTAL_IO_WRITE_MB": written, "TOTAL_IO_MB": read + written,
	}
}
