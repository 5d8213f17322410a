package timeline

import (
	"context"
	"encoding/json"
	"maps"
	"path"

	"lakecomb/internal/format/hudi/model"
)

// Metadata is what a commit, a delta commit or a replace commit did, or while inflight means to do.
type Metadata struct {
	// Written and Replaced are by partition. The latter has file IDs.
	Written   map[string][]WriteStat `avro:"partitionToWriteStats" json:"partitionToWriteStats"`
	Replaced  map[string][]string    `avro:"partitionToReplaceFileIds" json:"partitionToReplaceFileIds"`
	Extra     map[string]string      `avro:"extraMetadata" json:"extraMetadata"`
	Operation string                 `avro:"operationType" json:"operationType"`
}

// WriteStat describes one file of a commit.
type WriteStat struct {
	FileID string `avro:"fileId" json:"fileId"`
	// Path is relative to the table.
	Path string `avro:"path" json:"path"`
	// Previous is the instant of the slice that was written to, or "null" for a new file group.
	Previous string `avro:"prevCommit" json:"prevCommit"`
	Rows     int64  `avro:"numWrites" json:"numWrites"`
	Size     int64  `avro:"fileSizeInBytes" json:"fileSizeInBytes"`
	// Errors counts the rows that could not be written. Rows may include them.
	Errors int64 `avro:"totalWriteErrors" json:"totalWriteErrors"`
	// LogVersion is zero for a base file.
	LogVersion int32 `avro:"logVersion" json:"logVersion"`
}

// Metadata reads the completed or the inflight state of an instant. It returns nil if an inflight
// one says nothing.
func (t *Timeline) Metadata(ctx context.Context, instant *Instant, state State) (*Metadata, error) {
	metadata := new(Metadata)
	if found, err := t.decode(ctx, instant, state, metadata); !found {
		return nil, err
	}
	return metadata, nil
}

// Summary is a commit's metadata without its files.
type Summary struct {
	Extra     map[string]string `avro:"extraMetadata" json:"extraMetadata"`
	Operation string            `avro:"operationType" json:"operationType"`
}

// Summary reads a completed instant.
func (t *Timeline) Summary(ctx context.Context, instant *Instant) (summary Summary, err error) {
	_, err = t.decode(ctx, instant, Completed, &summary)
	return summary, err
}

// Encode returns the content of a state's file. With replaced file groups it is a replace commit's.
func (l Location) Encode(m *Metadata) ([]byte, error) {
	written := map[string][]map[string]any{}
	for partition, stats := range m.Written {
		for _, stat := range stats {
			written[partition] = append(written[partition], stat.fields(partition, l.Modern))
		}
	}
	record := map[string]any{
		"partitionToWriteStats": written,
		"compacted":             m.Operation == Compact,
		"extraMetadata":         map[string]string{},
		"operationType":         m.Operation,
	}
	if m.Extra != nil {
		record["extraMetadata"] = m.Extra
	}
	if m.Replaced != nil {
		record["partitionToReplaceFileIds"] = m.Replaced
	}
	if !l.Modern {
		return json.MarshalIndent(record, "", "  ")
	}
	record["version"] = nil
	return encodeContainer(model.Commit(m.Replaced != nil), record)
}

// fields spells out every count, since Hudi's readers take a null for a mistake.
func (s WriteStat) fields(partition string, modern bool) map[string]any {
	fields := map[string]any{
		"fileId": s.FileID, "path": s.Path, "prevCommit": s.Previous, "partitionPath": partition,
		"numWrites": s.Rows, "numInserts": s.Rows, "totalWriteBytes": s.Size, "fileSizeInBytes": s.Size,
		"cdcStats": nil, "tempPath": nil, "minEventTime": nil, "maxEventTime": nil,
		"runtimeStats": map[string]any{"totalScanTime": 0, "totalCreateTime": 0, "totalUpsertTime": 0},
	}
	zeros := []string{
		"numDeletes", "numUpdateWrites", "totalWriteErrors", "totalLogRecords", "totalLogFilesCompacted", "totalLogSizeCompacted",
		"totalUpdatedRecordsCompacted", "totalLogBlocks", "totalCorruptLogBlock", "totalRollbackBlocks",
	}
	if modern {
		zeros = append(zeros, "totalLogReadTimeMs", "numUpdates")
	}
	for _, name := range zeros {
		fields[name] = 0
	}
	if s.Previous != "null" {
		fields["numInserts"] = 0
	}
	if s.LogVersion > 0 {
		maps.Copy(fields, map[string]any{
			"numUpdateWrites": s.Rows,
			"logVersion":      s.LogVersion, "logOffset": 0, "baseFile": "", "logFiles": []string{path.Base(s.Path)},
		})
	}
	return fields
}
