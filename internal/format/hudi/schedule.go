package hudi

import (
	"context"
	"errors"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"lakecomb/internal/format/hudi/slice"
	"lakecomb/internal/format/hudi/timeline"
	"lakecomb/internal/table"
	"lakecomb/internal/text"
)

func fileIDOf(file table.DataFile) string {
	parsed, _ := slice.Parse(path.Base(file.Path), 0)
	return parsed.FileID
}

// planFor returns the plan as Hudi's executors need it. They may also take over one that Lakecomb began.
func (v *View) planFor(work table.Work) *timeline.Plan {
	plan := &timeline.Plan{
		Strategy: timeline.Strategy{Class: v.config.executor, Params: map[string]string{}},
		Extra:    map[string]string{},
	}
	if len(work.By) > 0 {
		plan.Strategy.Params[optSortColumns] = strings.Join(work.By, ",")
	}
	planned := map[[2]string]bool{}
	for _, files := range work.Groups {
		partition := files[0].Slot.Dir
		absolute := func(name string) string {
			return v.url() + "/" + path.Join(partition, name)
		}
		var group timeline.Group
		var weight, baseBytes, logBytes, logs int64
		for _, file := range files {
			s := v.files.find(partition, fileIDOf(file))
			info := timeline.SliceInfo{FileID: s.FileID, Partition: partition}
			if s.Base.Name != "" {
				info.Base = absolute(s.Base.Name)
			}
			for _, log := range s.Logs {
				info.Logs = append(info.Logs, absolute(log.Name))
				logBytes += log.Size
				logs++
			}
			group.Slices = append(group.Slices, info)
			weight += max(file.Size, file.Weight)
			baseBytes += file.Size
			planned[[2]string{partition, s.FileID}] = true
		}
		group.Outputs = int32(max(1, (weight+work.TargetFileSize-1)/work.TargetFileSize))
		group.Metrics = timeline.Metrics(int(logs), logBytes, baseBytes, weight)
		plan.Groups = append(plan.Groups, group)
	}
	// Hudi's own planning looks only at the partitions written since the last plan, and at those it missed.
	for _, partition := range slices.Sorted(maps.Keys(v.files.partitions)) {
		if slices.ContainsFunc(v.files.partitions[partition], func(s fileSlice) bool {
			return s.Base.Size < v.config.settings.SmallFileSize && !planned[[2]string{partition, s.FileID}]
		}) {
			plan.Missed = append(plan.Missed, partition)
		}
	}
	return plan
}

// newInstant returns a time after all that the table and its metadata table have now. It first makes
// sure that the work can be done, since an engine fails if a plan goes between its listing and its read.
func (v *View) newInstant(ctx context.Context, work table.Work) (string, error) {
	now, err := v.recheck(ctx, timeline.Clustering, "", slices.Concat(work.Groups...))
	if err != nil {
		return "", err
	}
	return now.nextInstant()
}

// nextInstant returns a time after all that the table and its metadata table have.
func (v *View) nextInstant() (string, error) {
	newest := v.timeline.Newest()
	if v.files.metadata != nil {
		newest = max(newest, v.files.metadata.Timeline.Newest())
	}
	return v.clock().After(newest)
}

// request stores a plan. After an error, the caller removes the file unless it is a conflict.
func (v *View) request(ctx context.Context, instant string, work table.Work) error {
	content, err := v.planFor(work).Encode()
	if err != nil {
		return err
	}
	err = v.store.PutIfAbsent(ctx, v.timeline.Path(timeline.Clustering, timeline.Requested, instant, ""), content)
	if errors.Is(err, fs.ErrExist) {
		return table.Conflictf("another writer took the instant %s", instant)
	}
	return err
}

// Schedule implements [table.Scheduler].
func (v *View) Schedule(ctx context.Context, work table.Work) (string, error) {
	if work.Compacts {
		return v.scheduleCompaction(ctx, work)
	}
	held, err := v.acquire(ctx)
	if err != nil {
		return "", err
	}
	defer held.Release(ctx)
	instant, err := v.newInstant(ctx, work)
	if err != nil {
		return "", err
	}
	err = v.request(ctx, instant, work)
	if errors.Is(err, table.ErrConflict) {
		return "", err
	}
	if err == nil {
		_, err = v.recheck(ctx, timeline.Clustering, instant, slices.Concat(work.Groups...))
	}
	if err != nil {
		_ = v.unschedule(context.WithoutCancel(ctx), instant) // else it waits to be run
		return "", err
	}
	return instant, nil
}

// Unschedule implements [table.Scheduler].
func (v *View) Unschedule(ctx context.Context, plan string) error {
	held, err := v.acquire(ctx)
	if err != nil {
		return err
	}
	defer held.Release(ctx)
	return v.unschedule(ctx, plan)
}

func (v *View) unschedule(ctx context.Context, plan string) error {
	now, err := v.timeline.Read(ctx)
	if err != nil {
		return err
	}
	requested := v.timeline.Path(timeline.Clustering, timeline.Requested, plan, "")
	if own := now.Write(plan); own == nil || own.State != timeline.Requested || own.Files[timeline.Requested] != requested {
		return nil
	}
	return recovery{v.Table}.withdrawPlan(ctx, plan)
}

// Pending implements [table.Scheduler].
func (v *View) Pending() (plans []table.PendingPlan) {
	for _, c := range v.files.pending {
		if c.idle {
			workFor := v.clusteringWork
			if c.Action == timeline.Compaction {
				workFor = v.compactionWork
			}
			work, problem := workFor(c)
			plan := table.PendingPlan{Work: work}
			if problem != "" {
				plan.Unrunnable = table.Unsupportedf("only Hudi can run the plan %s: %s", c.Time, problem)
			}
			plans = append(plans, plan)
		}
	}
	return plans
}

func (v *View) clusteringWork(c *pendingInstant) (work table.Work, problem string) {
	work = table.Work{
		Plan:           c.Time,
		By:             text.SplitList(c.plan.Strategy.Params[optSortColumns]),
		TargetFileSize: v.config.settings.TargetFileSize,
	}
	if class := c.plan.Strategy.Class; !strings.HasPrefix(class, "org.apache.hudi.") ||
		!strings.HasSuffix(class, "SortAndSizeExecutionStrategy") &&
			!strings.HasSuffix(class, "CopyClusteringExecutionStrategy") {
		return work, "it is for the strategy " + class
	}
	if newest := int64(len(v.schema.history) - 1); v.schema.idAt(c.Time) != newest {
		return work, "the table's columns have changed since it was made"
	}
	slots := v.slotsByDir()
	clock := v.clock()
	var planned int64
	for _, group := range c.plan.Groups {
		var files []table.DataFile
		for _, info := range group.Slices {
			s := v.files.find(info.Partition, info.FileID)
			if s == nil || info.Partition != group.Slices[0].Partition {
				return work, "the file group " + info.FileID + " is no longer in the partition of its group"
			}
			file := v.dataFile(slots[info.Partition], s, clock)
			file.Held = v.files.pending.holder(info.Partition, info.FileID, c.Time)
			if file.Held != "" {
				return work, file.Path + ": " + file.Held
			}
			if file.Partial != "" {
				return work, file.Path + ": " + file.Partial
			}
			files = append(files, file)
		}
		if len(files) > 0 {
			work.Groups = append(work.Groups, files)
		}
		// A plan does not state the size that it was made for, but its largest files come nearest.
		size := table.TotalSize(files) / int64(max(1, group.Outputs))
		if group.Outputs > 1 {
			planned = max(planned, size)
		}
	}
	if planned > 0 {
		work.TargetFileSize = planned
	}
	return work, ""
}
