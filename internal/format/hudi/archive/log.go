package archive

import (
	"context"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/twmb/avro"

	"lakecomb/internal/format/hudi/logfile"
	"lakecomb/internal/format/hudi/model"
	"lakecomb/internal/format/hudi/timeline"
)

// Before table version 8, the archive is a series of log files with an Avro record for each file of each instant.

const (
	logName         = ".commits_.archive.%d_1-0-1"
	instantsInBlock = 10
)

func (a Archive) appendLog(ctx context.Context, instants []*timeline.Instant) error {
	codec, err := avro.Parse(model.Archived())
	if err != nil {
		return err
	}
	var file []byte
	for some := range slices.Chunk(instants, instantsInBlock) {
		var records [][]byte
		for _, instant := range some {
			for state, name := range instant.Files {
				if name == "" {
					continue
				}
				record, err := a.encodeEntry(ctx, codec, instant, timeline.State(state))
				if err != nil {
					return err
				}
				records = append(records, record)
			}
		}
		header := map[logfile.Key]string{logfile.Schema: model.Archived()}
		file = append(file, logfile.Encode(logfile.Avro, header, logfile.EncodeRecords(records))...)
	}
	entries, err := a.store().List(ctx, a.Dir)
	if err != nil {
		return err
	}
	last := 0
	for _, entry := range entries {
		var version int
		_, _ = fmt.Sscanf(entry.Name, logName, &version) // the rest of the name may differ
		last = max(last, version)
	}
	return a.store().PutIfAbsent(ctx, path.Join(a.Dir, fmt.Sprintf(logName, last+1)), file)
}

func (a Archive) encodeEntry(
	ctx context.Context,
	codec *avro.Schema,
	instant *timeline.Instant,
	state timeline.State,
) ([]byte, error) {
	action := instant.ActionIn(state)
	entry := map[string]any{
		"commitTime": instant.Time, "actionType": action, "actionState": [...]string{"REQUESTED", "INFLIGHT", "COMPLETED"}[state],
		"stateTransitionTime": timeline.Clock{Zone: time.Local}.Format(instant.Stored(state)),
	}
	if field := fieldFor(action, state); field != "" {
		content, err := a.Timeline.Content(ctx, instant, state)
		if err != nil {
			return nil, err
		}
		if content != nil {
			entry[field] = content
		}
	}
	record, err := codec.Encode(entry)
	if err != nil {
		return nil, fmt.Errorf("%s: it cannot be archived: %w", instant.Files[state], err)
	}
	return record, nil
}

// fieldFor names the field of an entry that has the content of a file, if any does.
func fieldFor(action string, state timeline.State) string {
	const commit = "hoodieCommitMetadata"
	return map[string][3]string{
		timeline.Commit:        {commit, commit, commit},
		timeline.DeltaCommit:   {commit, commit, commit},
		timeline.ReplaceCommit: {"hoodieRequestedReplaceMetadata", "HoodieInflightReplaceMetadata", "hoodieReplaceCommitMetadata"},
		timeline.Compaction:    {timeline.Requested: "hoodieCompactionPlan"},
		timeline.LogCompaction: {timeline.Requested: "hoodieCompactionPlan"},
		timeline.Clean:         {"hoodieCleanerPlan", "hoodieCleanerPlan", "hoodieCleanMetadata"},
		timeline.Rollback:      {timeline.Completed: "hoodieRollbackMetadata"},
	}[action][state]
}
