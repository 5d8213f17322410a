package lakecomb

import (
	"cmp"
	"fmt"
	"slices"

	"lakecomb/internal/layout"
	"lakecomb/internal/table"
)

// resolveMode checks that the table allows what is asked: a rewrite, a plan for others to run, or a
// run of a stored plan. The choices of a stored plan go into the settings.
func (r *run) resolveMode(settings *table.Settings) error {
	options, snapshot := r.options, r.job.Snapshot
	scheduler, schedules := r.job.Table.(table.Scheduler)
	switch {
	case options.ScheduleOnly && options.RunPending:
		return table.Usagef("--schedule-only and --run-pending exclude each other")
	case (options.ScheduleOnly || options.RunPending) && !schedules:
		return table.Unsupportedf("this format keeps no plans, so --schedule-only and --run-pending do not apply")
	case options.ScheduleOnly:
		r.scheduler, settings.Layout = scheduler, cmp.Or(settings.Layout, layout.Sort)
		return snapshot.Unschedulable
	case snapshot.Unwritable != nil:
		return refusal(r.job.Table, snapshot)
	case options.RunPending:
		return r.takePending(scheduler.Pending(), settings)
	}
	return nil
}

// refusal returns the reason why the files cannot be rewritten, with the way round if there is one.
func refusal(t table.Table, snapshot *table.Snapshot) error {
	if _, schedules := t.(table.Scheduler); schedules && snapshot.Unschedulable == nil {
		return fmt.Errorf("%w; --schedule-only writes a plan for the format's own executors instead", snapshot.Unwritable)
	}
	return snapshot.Unwritable
}

func (r *run) takePending(plans []table.PendingPlan, settings *table.Settings) error {
	o := r.options
	if len(o.By)+len(o.Partitions)+len(o.Where)+o.MaxGroups > 0 || o.SmallFileSize+o.MaxGroupSize+o.MaxBytes > 0 || o.Idle > 0 || o.Full || o.OldestFirst {
		return table.Usagef("--run-pending takes its files and columns from the stored plan, so it takes no flag that chooses them")
	}
	if len(plans) == 0 {
		return nil
	}
	first := slices.IndexFunc(plans, func(p table.PendingPlan) bool { return p.Unrunnable == nil })
	if first < 0 {
		return plans[0].Unrunnable
	}
	r.pending = &plans[first]
	if len(plans) > 1 {
		r.notice("%s pending; each run takes one", table.Count(len(plans)-1, "more plan"))
	}
	settings.ClusterBy, settings.Layout = r.pending.By, cmp.Or(settings.Layout, layout.Sort)
	settings.TargetFileSize = r.pending.TargetFileSize
	return nil
}
