package metadata

import (
	"context"
	"path"
	"slices"

	"lakecomb/internal/format/hudi/logfile"
	"lakecomb/internal/format/hudi/marker"
	"lakecomb/internal/format/hudi/slice"
	"lakecomb/internal/format/hudi/timeline"
	"lakecomb/internal/storage"
)

// Erase takes back the delta commit for an instant of the data table that has not completed, whoever wrote it.
// The rollback is the time of the instant for which that is done.
//
// Since table version 8 each log is one commit's, and is removed. Before that a log may hold blocks of several,
// so a further block cancels them.
func (t *Table) Erase(ctx context.Context, instant, rollback string, partitions []string) error {
	own := t.Timeline.Write(instant)
	if own == nil {
		return nil
	}
	if own.State == timeline.Completed { // readers then stop counting on its logs
		if err := storage.RemoveWithChecksums(ctx, t.store, own.Files[timeline.Completed:]); err != nil {
			return err
		}
	}
	compactions, err := t.pendingCompactions(ctx)
	if err != nil {
		return err
	}
	for _, partition := range partitions {
		groups, err := t.groups(ctx, partition)
		if err != nil {
			return err
		}
		for _, g := range groups {
			if t.Timeline.Modern {
				err = t.removeLogs(ctx, partition, g, instant)
			} else {
				err = t.cancelBlocks(ctx, t.nextLog(partition, g, rollback, compactions[g.FileID]), g, instant, rollback)
			}
			if err != nil {
				return err
			}
		}
	}
	if err := marker.Of(t.store, Root, instant).RemoveAll(ctx); err != nil {
		return err
	}
	return t.Timeline.RemovePending(ctx, own, timeline.Requested)
}

func (t *Table) removeLogs(ctx context.Context, partition string, g group, instant string) error {
	var names []string
	for _, file := range g.files {
		if file.Version > 0 && file.Instant == instant {
			names = append(names, path.Join(Root, partition, file.Name))
		}
	}
	return storage.RemoveWithChecksums(ctx, t.store, names)
}

func (t *Table) cancelBlocks(ctx context.Context, next log, g group, instant, rollback string) error {
	var failure error
	wrote := slices.ContainsFunc(g.Logs, func(log slice.File) bool {
		found, err := logfile.Find(ctx, t.store, path.Join(Root, next.partition, log.Name), instant)
		failure = err
		return found.Written || err != nil
	})
	if !wrote || failure != nil {
		return failure
	}
	return t.store.PutIfAbsent(ctx, path.Join(Root, next.Path), logfile.EncodeRollback(rollback, instant))
}
