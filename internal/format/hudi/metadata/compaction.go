package metadata

import (
	"context"
	"errors"
	"hash/crc32"
	"path"
	"slices"

	"github.com/twmb/avro"

	"lakecomb/internal/format"
	"lakecomb/internal/format/hudi/slice"
	"lakecomb/internal/format/hudi/timeline"
	"lakecomb/internal/storage"
	"lakecomb/internal/table"
)

// Before table version 8, the metadata table's own services take the time of its last delta commit with a suffix,
// so that they sort before whatever the data table does next.
const (
	compactionSuffix = "001"
	cleanSuffix      = "002"
)

// serviceInstant returns the time for a compaction or a clean, or nothing if one has been made at that time.
func (t *Table) serviceInstant(suffix string, clock timeline.Clock) (string, error) {
	if t.Timeline.Modern {
		return clock.After(max(t.Timeline.Newest(), t.data.Newest()))
	}
	deltas := t.Timeline.DeltasSince(nil)
	if len(deltas) == 0 {
		return "", nil
	}
	instant := deltas[len(deltas)-1].Time + suffix
	if slices.ContainsFunc(t.Timeline.Instants, func(other *timeline.Instant) bool { return other.Time == instant }) {
		return "", nil
	}
	return instant, nil
}

// CleanInstant returns the time for a clean of the metadata table, or nothing if that has to wait for a commit.
func (t *Table) CleanInstant(clock timeline.Clock) (string, error) {
	return t.serviceInstant(cleanSuffix, clock)
}

// PendingCompaction returns the oldest compaction that has yet to complete, or nil.
func (t *Table) PendingCompaction() *timeline.Instant {
	for _, instant := range t.Timeline.Instants {
		if instant.Action == timeline.Compaction {
			return instant
		}
	}
	return nil
}

// Obstacle returns the pending instant that a compaction has to wait for, or nil. A compaction takes in only what
// counts now, so nothing that it passes over may come to count later. It takes the data table's timeline.
func (t *Table) Obstacle(data *timeline.Timeline) *timeline.Instant {
	var lastDelta string
	for _, instant := range t.Timeline.Instants {
		if instant.State == timeline.Completed && instant.Action == timeline.DeltaCommit {
			lastDelta = instant.Time
		}
		// Since table version 8, a delta commit that completes later belongs to the next slice.
		overtakes := t.Timeline.Modern && instant.Action == timeline.DeltaCommit
		if instant.State != timeline.Completed && instant.Action != timeline.Clean && instant.Action != timeline.Compaction &&
			!overtakes {
			return instant
		}
	}
	for _, instant := range data.Instants {
		own := t.Timeline.Write(instant.Time)
		written := own != nil && own.State == timeline.Completed
		if instant.State != timeline.Completed && (written || !t.Timeline.Modern && instant.Time <= lastDelta) {
			return instant
		}
	}
	return nil
}

// Schedule stores the plan of a compaction of every file group with logs in some partitions.
// It reports false if there is nothing to compact.
func (t *Table) Schedule(ctx context.Context, partitions []string, clock timeline.Clock) (bool, error) {
	instant, err := t.serviceInstant(compactionSuffix, clock)
	if err != nil || instant == "" {
		return false, err
	}
	plan := new(timeline.CompactionPlan)
	for _, partition := range partitions {
		groups, err := t.groups(ctx, partition)
		if err != nil {
			return false, err
		}
		for _, g := range groups {
			if len(g.Logs) > 0 {
				plan.Operations = append(plan.Operations, g.Operation(partition, 0))
			}
		}
	}
	if len(plan.Operations) == 0 {
		return false, nil
	}
	content, err := plan.Encode()
	if err != nil {
		return false, err
	}
	return true, t.store.PutIfAbsent(ctx, t.Timeline.Path(timeline.Compaction, timeline.Requested, instant, ""), content)
}

// Compact runs a pending compaction from its start. The caller holds the writers' lock, and held says whether it still does.
func (t *Table) Compact(
	ctx context.Context,
	instant *timeline.Instant,
	scratch format.Scratch,
	clock timeline.Clock,
	held func(context.Context) error,
) error {
	planned, err := t.Timeline.Compacting(ctx, instant)
	if err != nil {
		return err
	}
	if err := t.store.Put(ctx, t.Timeline.Path(timeline.Compaction, timeline.Inflight, instant.Time, ""), nil); err != nil {
		return err
	}
	byPartition := map[string][]string{}
	for _, info := range planned {
		byPartition[info.Partition] = append(byPartition[info.Partition], info.FileID)
	}
	commit := &timeline.Metadata{
		Operation: timeline.Compact, Written: map[string][]timeline.WriteStat{}, Extra: map[string]string{"schema": t.schema},
	}
	for partition, ids := range byPartition {
		stats, err := t.compactGroups(ctx, partition, ids, instant.Time, scratch)
		if err != nil {
			return err
		}
		commit.Written[partition] = stats
	}
	content, err := t.Timeline.Encode(commit)
	if err != nil {
		return err
	}
	now, err := t.Timeline.Read(ctx)
	if err != nil {
		return err
	}
	if other := now.WriteSince(t.Timeline.Without(instant), true); other != nil {
		return table.Conflictf("another writer changed the metadata table during its compaction")
	}
	completion, err := clock.After(max(now.Newest(), t.data.Newest()))
	if err != nil {
		return err
	}
	if err := held(ctx); err != nil {
		return err
	}
	return t.store.PutIfAbsent(ctx, t.Timeline.Path(timeline.Compaction, timeline.Completed, instant.Time, completion), content)
}

func (t *Table) compactGroups(
	ctx context.Context, partition string, ids []string, instant string, scratch format.Scratch,
) (stats []timeline.WriteStat, err error) {
	groups, err := t.groups(ctx, partition)
	if err != nil {
		return nil, err
	}
	for _, g := range groups {
		if !slices.Contains(ids, g.FileID) {
			continue
		}
		var earlierAttempts []string
		for _, file := range g.files {
			if file.Version == 0 && file.Instant == instant {
				earlierAttempts = append(earlierAttempts, path.Join(Root, partition, file.Name))
			}
		}
		if err := storage.RemoveWithChecksums(ctx, t.store, earlierAttempts); err != nil {
			return nil, err
		}
		stat, err := t.writeBase(ctx, partition, g.Before(instant, t.Timeline), instant, scratch)
		if err != nil {
			return nil, err
		}
		stats = append(stats, stat)
	}
	return stats, nil
}

// recordSum stands for some keys and records in their order.
type recordSum struct {
	count int64
	crc   uint32
}

func (s *recordSum) add(key, value []byte) {
	s.count++
	s.crc = crc32.Update(crc32.Update(s.crc, crc32.IEEETable, key), crc32.IEEETable, value)
}

func (t *Table) verifyBase(ctx context.Context, partition string, file slice.File, want recordSum) error {
	var found recordSum
	reader := &scanner{Table: t, schemas: map[string]*avro.Schema{}}
	reader.visit = func(key, value []byte, _ *avro.Schema) error {
		found.add(key, value)
		return nil
	}
	if err := reader.slice(ctx, partition, slice.Slice{Base: file}); err != nil || found == want {
		return err
	}
	return fault(partition, file, errors.New("it does not hold the records that were written to it"))
}

// Stored returns every base file and log of a partition.
func (t *Table) Stored(ctx context.Context, partition string) (files []slice.File, err error) {
	groups, err := t.groups(ctx, partition)
	for _, g := range groups {
		files = append(files, g.files...)
	}
	return files, err
}
