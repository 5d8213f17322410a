package hudi

import (
	"context"
	"fmt"

	"lakecomb/internal/format/hudi/timeline"
)

// pendingInstant is the file groups that a pending instant may change.
type pendingInstant struct {
	*timeline.Instant
	// compacting has the slices of a compaction, or of a log compaction.
	compacting []timeline.SliceInfo
	reason     string
	groups     map[[2]string]bool // by partition and file ID
	partitions map[string]bool
	everything bool
	// plan is that of a clustering, and idle is set if nobody is running it.
	plan *timeline.Plan
	idle bool
	// abandoned is set if a job of Lakecomb that has ended made the plan.
	abandoned bool
}

type pendingInstants []*pendingInstant

// holder returns the reason why a file group is held, by any instant but one.
func (all pendingInstants) holder(partition, fileID, except string) string {
	for _, c := range all {
		if c.Time != except && (c.everything || c.partitions[partition] || c.groups[[2]string{partition, fileID}]) {
			return c.reason
		}
	}
	return ""
}

func (r viewReader) readPending(ctx context.Context) (all pendingInstants, err error) {
	for _, instant := range r.timeline.Instants {
		if instant.State == timeline.Completed || !instant.Writes() && instant.Action != timeline.Restore {
			continue
		}
		c := &pendingInstant{
			Instant: instant, reason: fmt.Sprintf("the pending %s %s holds it", instant.Action, instant.Time),
			groups: map[[2]string]bool{}, partitions: map[string]bool{},
		}
		switch instant.Action {
		case timeline.Restore:
			c.everything = true
		case timeline.Compaction, timeline.LogCompaction:
			err = r.readCompacting(ctx, c)
		case timeline.Clustering, timeline.ReplaceCommit:
			err = r.readReplacing(ctx, c)
		default:
			err = r.readWriting(ctx, c)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, c)
	}
	return all, nil
}

func (c *pendingInstant) take(slices []timeline.SliceInfo) {
	for _, s := range slices {
		c.groups[[2]string{s.Partition, s.FileID}] = true
	}
}

func (r viewReader) readReplacing(ctx context.Context, c *pendingInstant) error {
	request, err := r.timeline.Request(ctx, c.Instant)
	if err != nil {
		return err
	}
	if request.Plan == nil {
		return r.readOverwriting(ctx, c)
	}
	if request.Operation == timeline.Cluster {
		left, err := recovery(r).abandoned(ctx, c.Time)
		c.abandoned = left != nil && left.Planned
		if err != nil || c.abandoned {
			return err // it will be gone before any other job begins
		}
		c.plan = request.Plan
		c.idle = c.State == timeline.Requested || left != nil
		c.reason = fmt.Sprintf("the pending clustering %s holds it", c.Time)
		if c.idle {
			c.reason += "; OptimizeOptions.RunPending runs that plan"
		}
	}
	for _, group := range request.Plan.Groups {
		c.take(group.Slices)
	}
	return nil
}

// readOverwriting holds whole partitions, since an overwrite names what it replaces only at its end.
func (r viewReader) readOverwriting(ctx context.Context, c *pendingInstant) error {
	intent, err := r.timeline.Metadata(ctx, c.Instant, timeline.Inflight)
	c.everything = intent == nil || intent.Operation != "INSERT_OVERWRITE"
	if !c.everything {
		for partition := range intent.Written {
			c.partitions[partition] = true
		}
	}
	return err
}

// readWriting holds the groups that a write has said it updates. A bulk insert updates none.
func (r viewReader) readWriting(ctx context.Context, c *pendingInstant) error {
	// Under a lock, such a write finds the conflict itself when it commits.
	c.everything = c.State == timeline.Requested && !r.config.locking.locked()
	if c.everything {
		c.reason = fmt.Sprintf("the pending %s %s has not said which files it changes", c.Action, c.Time)
	}
	intent, err := r.timeline.Metadata(ctx, c.Instant, timeline.Inflight)
	if intent != nil {
		for partition, stats := range intent.Written {
			for _, stat := range stats {
				c.groups[[2]string{partition, stat.FileID}] = true
			}
		}
	}
	return err
}

// running returns a pending instant, other than one, that is more than a plan which waits to be run.
func (all pendingInstants) running(except string) *pendingInstant {
	for _, c := range all {
		waits := c.idle ||
			c.State == timeline.Requested && (c.Action == timeline.Compaction || c.Action == timeline.LogCompaction)
		if c.Time != except && !waits && !c.abandoned {
			return c
		}
	}
	return nil
}

func (r viewReader) readCompacting(ctx context.Context, c *pendingInstant) (err error) {
	if c.compacting, err = r.timeline.Compacting(ctx, c.Instant); err != nil {
		return err
	}
	c.take(c.compacting)
	if c.Action == timeline.LogCompaction {
		return nil
	}
	left, err := recovery(r).abandoned(ctx, c.Time)
	c.idle = c.State == timeline.Requested || left != nil
	if c.idle {
		c.reason += "; Table.Compact runs that plan"
	} else {
		c.reason += "; if its executor has died, Table.Expire frees the plan"
	}
	return err
}

// planHolding returns the pending compaction or clustering whose plan has a file group, if any.
func (all pendingInstants) planHolding(partition, fileID string) *pendingInstant {
	for _, c := range all {
		if (c.plan != nil || c.compacting != nil) && c.groups[[2]string{partition, fileID}] {
			return c
		}
	}
	return nil
}
