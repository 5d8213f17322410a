package compact

import (
	"context"

	"lakecomb/internal/dispatch"
)

func (j *job) coordinator() dispatch.Coordinator {
	return dispatch.Coordinator{Handle: j.handle, Dispatcher: j.options.Dispatcher, Log: &j.log}
}

// findRunningJob returns the ID of the job that workers have under way on the table, if this one is to join it.
func (j *job) findRunningJob(ctx context.Context) (string, error) {
	if j.options.Dispatcher == nil || j.options.DryRun || j.options.ScheduleOnly {
		return "", nil
	}
	return j.coordinator().Running(ctx)
}

// findStoredJob returns the ID of a job for workers that is left to be finished or removed, if there is one.
func (j *job) findStoredJob(ctx context.Context) (string, error) {
	if j.options.Dispatcher == nil {
		return "", nil
	}
	return dispatch.FirstStored(ctx, j.handle)
}

// resume finishes a job for workers that an earlier call began.
func (j *job) resume(ctx context.Context, p *Plan, id string) (*Result, error) {
	stored, err := dispatch.Load(ctx, j.handle, id)
	if err != nil {
		return nil, err
	}
	p.Compactions = stored.Compactions
	p.options.TargetFileSize, p.options.NoVerify = stored.Spec().TargetFileSize, stored.Spec().NoVerify
	p.notices = append(p.notices, dispatch.ResumeNotice)
	result := p.describe()
	return result, j.conclude(p, result, j.coordinator().Finish(ctx, stored))
}
