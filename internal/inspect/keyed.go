package inspect

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"lakecomb/internal/compact"
	"lakecomb/internal/summary"
	"lakecomb/internal/table"
	"lakecomb/internal/text"
)

func (in *inspector) countRuns(context.Context) error {
	records := in.settings.Records
	if records == nil {
		return nil
	}
	keyed := &Keyed{WriteOnly: records.Abandoned, Levels: levelsOf(in.Snapshot.Files)}
	var read, keys int64
	for _, files := range table.BySlot(in.Snapshot.Files) {
		bucket := Bucket{
			Partition:  files[0].Slot.Partition,
			Bucket:     files[0].Slot.Bucket,
			Files:      len(files),
			SortedRuns: len(table.SortedRuns(files)),
		}
		var visible []table.DataFile
		for _, file := range files {
			if file.Keyed.Hidden {
				keyed.HiddenRecords += file.Rows
			} else {
				visible = append(visible, file)
			}
		}
		read += liveRecords(visible)
		keys += in.leastKeys(visible)
		keyed.MostSortedRuns = max(keyed.MostSortedRuns, bucket.SortedRuns)
		keyed.Buckets = append(keyed.Buckets, bucket)
	}
	if keys > 0 {
		keyed.VersionsPerKey = float64(read) / float64(keys)
	}
	in.report.Keyed = keyed
	return nil
}

// levelsOf returns those that have files, the newest first.
func levelsOf(files []table.DataFile) []Level {
	levels := map[int]Level{}
	for _, file := range files {
		level := levels[file.Keyed.Level]
		levels[file.Keyed.Level] = Level{file.Keyed.Level, level.Files + 1, level.Bytes + file.Size}
	}
	return slices.SortedFunc(maps.Values(levels), func(a, b Level) int { return a.Level - b.Level })
}

func liveRecords(files []table.DataFile) (records int64) {
	for _, file := range files {
		records += file.Rows - file.Deleted
	}
	return records
}

// leastKeys returns how many keys the files of a slot must have, as no sorted run has one twice.
func (in *inspector) leastKeys(files []table.DataFile) (keys int64) {
	records := in.settings.Records
	if in.Snapshot.Unmergeable != nil { // their bounds are unknown
		return 0
	}
	for _, section := range table.Sections(records.KeySchema(), files) {
		var most int64
		for _, run := range table.SortedRuns(section) {
			most = max(most, liveRecords(run))
		}
		if records.MarksOldRows || records.Engine == table.KeepFirst { // above level 0, no key is there twice
			most = max(
				most,
				liveRecords(slices.DeleteFunc(section, func(file table.DataFile) bool { return file.Keyed.Level == 0 })),
			)
		}
		keys += most
	}
	return keys
}

func (in *inspector) adviseCompaction(ctx context.Context) error {
	report := in.report
	p, err := compact.Resolve(in.version, compact.Options{TargetFileSize: in.settings.TargetFileSize})
	if err == nil {
		err = p.Choose(ctx)
	}
	if isRefusal(err) {
		report.Unsupported = err.Error()
		return nil
	}
	if err != nil || len(p.Compactions) == 0 {
		return err
	}
	var files []table.DataFile
	runs := 0
	for _, compaction := range p.Compactions {
		files = append(files, compaction.Files()...)
		runs += len(table.SortedRuns(compaction.Files()))
		report.BytesToRewrite += compaction.InputBytes()
		report.ExpectedGain += compact.Gain(compaction)
	}
	report.FilesToRewrite = len(files)
	report.OldestWaiting = summary.Waiting(compact.LongestWaiting(files))
	gain := fmt.Sprintf("it merges %s in %s", text.Count(runs, "sorted run"), text.Count(len(p.Compactions), "bucket"))
	if hidden := report.Keyed.HiddenRecords; hidden > 0 {
		gain += fmt.Sprintf(", and lets queries see %s more", text.Count(hidden, "record"))
	}
	report.Advice = append(report.Advice, Advice{Job: "compact", Bytes: report.BytesToRewrite, Gain: gain})
	return nil
}
