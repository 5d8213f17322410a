package dispatch

import (
	"context"
	"errors"
	"path"

	"lakecomb/internal/commit"
	"lakecomb/internal/compactor"
	"lakecomb/internal/format"
	"lakecomb/internal/plan"
	"lakecomb/internal/storage"
	"lakecomb/internal/table"
)

// In a job of compactions, a task is a [table.Compaction] and its result a [table.Replacement].

// Compact does a step of compactions through workers, which open the table with the given options.
func (c Coordinator) Compact(
	ctx context.Context,
	step commit.Step,
	noVerify bool,
	options map[string]string,
	compactions []table.Compaction,
) error {
	record := c.newRecord(step, options)
	record.Version = compactionVersion
	record.NoVerify = noVerify
	record.Tasks = len(compactions)
	job := c.newJob(record, plan.GroupsOf(compactions))
	job.Compactions = compactions
	if err := job.store(ctx, c.Handle.NewPool()); err != nil {
		return errors.Join(err, job.discard(ctx, c.Handle))
	}
	return c.Finish(ctx, job)
}

func (j *jobRecord) compact(
	ctx context.Context,
	handle format.Handle,
	opened table.Table,
	folder jobFolder,
	task int,
) (any, error) {
	compactions := make([]table.Compaction, 1)
	if err := folder.get(ctx, taskName(task), &compactions[0]); err != nil {
		return nil, err
	}
	drafter, keyed := opened.Drafts(j.Work).(table.RecordDrafter)
	records := opened.Settings().Records
	if !keyed || records == nil {
		return nil, table.Conflictf("another writer replaced the table by one without a primary key")
	}
	c := compactor.Compactor{TargetFileSize: j.Work.TargetFileSize, NoVerify: j.NoVerify, Source: compactor.Source{
		Store:     handle.Store,
		Deletions: opened,
		Pool:      handle.NewPool(),
		Snapshot:  j.snapshot(),
		Records:   records,
		Memory:    handle.Memory(),
	}}
	change, err := c.Run(ctx, recordDrafts{drafter, folder}, compactions)
	if err != nil {
		return nil, err
	}
	return change[0], nil
}

// recordDrafts puts new files into a job's folder.
type recordDrafts struct {
	table.RecordDrafter
	folder jobFolder
}

func (d recordDrafts) NewRecordFile(file table.RecordFile) string {
	return path.Join(d.folder.dir(), path.Base(d.RecordDrafter.NewRecordFile(file)))
}

// copyCompacted copies the files of a task's result into the table.
func (s *StoredJob) copyCompacted(
	ctx context.Context,
	tx table.Transaction,
	store storage.Store,
	task int,
	into *table.Replacement,
) error {
	if err := s.folder.get(ctx, resultName(task), into); err != nil {
		return err
	}
	for _, files := range [][]table.NewFile{into.Added, into.Compacted.Changelog} {
		for i, file := range files {
			files[i].Path = tx.(table.RecordDrafter).NewRecordFile(file.Records.RecordFile)
			if err := store.Copy(ctx, path.Join(s.folder.dir(), path.Base(file.Path)), files[i].Path, file.Size); err != nil {
				return err
			}
		}
	}
	return nil
}
