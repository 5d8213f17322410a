package compact

import (
	"cmp"
	"slices"
	"time"

	"lakecomb/internal/format"
	"lakecomb/internal/plan"
	"lakecomb/internal/summary"
	"lakecomb/internal/table"
)

// LogPlan chooses the files whose logs are merged. A group is one file with its logs.
type LogPlan struct {
	selection
	planner table.LogPlanner
}

// ResolveLogs checks the options against a version of a table that has logs.
func ResolveLogs(version format.Version, o Options) (*LogPlan, error) {
	limited := len(o.Partitions) > 0 || o.Where != "" || o.Idle > 0 || o.MaxGroups > 0 || o.MaxGroupSize > 0 || o.MaxBytes > 0
	switch {
	case o.ScheduleOnly && o.RunPending:
		return nil, table.Usagef("CompactOptions.ScheduleOnly and CompactOptions.RunPending exclude each other")
	case o.RunPending && (limited || o.Full || o.OldestFirst):
		return nil, table.Usagef(
			"CompactOptions.RunPending takes its files from the stored plans, so it takes no flag that chooses them",
		)
	case !o.ScheduleOnly && version.Snapshot().Uncompactable != nil:
		return nil, version.Snapshot().Uncompactable
	}
	chosen, err := selectFiles(version, o)
	return &LogPlan{selection: chosen, planner: version.View.(table.LogPlanner)}, err
}

// Pending returns the compactions that wait to be run.
func (p *LogPlan) Pending() []table.PendingPlan {
	return slices.DeleteFunc(p.planner.Pending(), func(stored table.PendingPlan) bool { return !stored.Compacts })
}

// Choose returns the groups that are due and within the limits, and tells a result of those that are left.
func (p *LogPlan) Choose(result *Result) (groups []plan.Group, err error) {
	o := p.options
	request := table.CompactionRequest{Full: o.Full, Now: time.Now(), AfterPending: !o.ScheduleOnly}
	due, reason, err := p.planner.DueLogs(p.files, request)
	if err != nil {
		return nil, err
	}
	if o.OldestFirst {
		slices.SortStableFunc(due, func(a, b table.DataFile) int { return a.Created.Compare(b.Created) })
	}
	var taken int64
	var waiting plan.Group
	for _, file := range due {
		group := plan.Group{file}
		if why := o.beyondLimits("file slice", len(groups), taken, group.Size()); why != "" {
			waiting = append(waiting, file)
			result.Skip(file.Path, why, summary.Limit)
			continue
		}
		if file.Partial != "" && !o.ScheduleOnly {
			result.Skip(file.Path, file.Partial, summary.Unsupported)
			continue
		}
		taken += group.Size()
		groups = append(groups, group)
	}
	if oldest, found := plan.Oldest(waiting); found {
		result.OldestWaiting = summary.Waiting(oldest)
	}
	if len(due) == 0 && len(p.files) > 0 {
		result.Reason = reason
	} else if len(groups) == 0 {
		result.Reason = cmp.Or(p.whyNoneChosen(result, "file slice"), reason)
	}
	return groups, nil
}

// describe returns the result of doing nothing.
func (p *LogPlan) describe() *Result {
	result := &Result{
		Result:         summary.Result{Version: p.version.Snapshot().Version, DryRun: p.options.DryRun, Notices: p.notices},
		TargetFileSize: p.settings.TargetFileSize, MergesLogs: true, WritersCompact: !p.settings.ServicesOff,
	}
	for _, file := range slices.Concat(p.files, p.busy) {
		result.Before.Add(file, p.settings.SmallFileSize)
	}
	result.After = result.Before
	for _, file := range p.busy {
		if file.Logs != nil {
			result.Skip(file.Path, summary.NotIdle(p.options.Idle), summary.Idle)
		}
	}
	return result
}

func (r *Result) addLogGroup(files plan.Group) {
	group := summary.Group{Partition: files[0].Slot.Partition, Bytes: files.Size()}
	for _, file := range files {
		if file.HasBase() {
			group.Files = append(group.Files, file.Path)
		}
		for _, log := range file.Logs.All() {
			group.Files = append(group.Files, log.Path)
		}
		r.ExpectedGain += LogGain(file)
	}
	r.Groups = append(r.Groups, group)
}

// LogGain estimates the bytes that a query no longer reads once a file's logs are merged.
func LogGain(file table.DataFile) int64 {
	return file.Logs.Size() + runCost*int64(len(file.Logs.All()))
}
