package hudi

import (
	"context"
	"fmt"

	"lakecomb/internal/hudi/timeline"
)

// claim is the file groups that a pending instant may change.
type claim struct {
	*timeline.Instant
	reason     string
	groups     map[[2]string]bool // by partition and file ID
	partitions map[string]bool
	everything bool
	// plan is that of a clustering, and idle is set if nobody is running it.
	plan *timeline.Plan
	idle bool
	// abandoned is set if a run of Lakecomb that has ended made the plan.
	abandoned bool
}

type claims []*claim

// holder returns the reason why a file group is held, by any instant but one.
func (all claims) holder(partition, fileID, except string) string {
	for _, c := range all {
		if c.Time != except && (c.everything || c.partitions[partition] || c.groups[[2]string{partition, fileID}]) {
			return c.reason
		}
	}
	return ""
}

func (t *Table) readClaims(ctx context.Context) (all claims, err error) {
	for _, instant := range t.timeline.Instants {
		if instant.State == timeline.Completed || !instant.Writes() && instant.Action != timeline.Restore {
			continue
		}
		c := &claim{
			Instant: instant, reason: fmt.Sprintf("the pending %s %s holds it", instant.Action, instant.Time),
			groups: map[[2]string]bool{}, partitions: map[string]bool{},
		}
		switch instant.Action {
		case timeline.Restore:
			c.everything = true
		case timeline.Compaction, timeline.LogCompaction:
			var slices []timeline.SliceInfo
			slices, err = t.timeline.Compacting(ctx, instant)
			c.take(slices)
		case timeline.Clustering, timeline.ReplaceCommit:
			err = t.readReplacing(ctx, c)
		default:
			err = t.readWriting(ctx, c)
		}
		if err != nil {
			return nil, err
		}
		all = append(all, c)
	}
	return all, nil
}

func (c *claim) take(slices []timeline.SliceInfo) {
	for _, s := range slices {
		c.groups[[2]string{s.Partition, s.FileID}] = true
	}
}

func (t *Table) readReplacing(ctx context.Context, c *claim) error {
	request, err := t.timeline.Request(ctx, c.Instant)
	if err != nil {
		return err
	}
	if request.Plan == nil {
		return t.readOverwriting(ctx, c)
	}
	if request.Operation == timeline.Cluster {
		left, err := t.abandoned(ctx, c.Time)
		if c.abandoned = left != nil && left.Planned; err != nil || c.abandoned {
			return err // it will be gone before any other run begins
		}
		c.plan, c.idle = request.Plan, c.State == timeline.Requested || left != nil
		c.reason = fmt.Sprintf("the pending clustering %s holds it", c.Time)
		if c.idle {
			c.reason += "; --run-pending runs that plan"
		}
	}
	for _, group := range request.Plan.Groups {
		c.take(group.Slices)
	}
	return nil
}

// readOverwriting holds whole partitions, since an overwrite names what it replaces only at its end.
func (t *Table) readOverwriting(ctx context.Context, c *claim) error {
	intent, err := t.timeline.Metadata(ctx, c.Instant, timeline.Inflight)
	if c.everything = intent == nil || intent.Operation != "INSERT_OVERWRITE"; !c.everything {
		for partition := range intent.Written {
			c.partitions[partition] = true
		}
	}
	return err
}

// readWriting holds the groups that a write has said it updates. A bulk insert updates none.
func (t *Table) readWriting(ctx context.Context, c *claim) error {
	// Under a lock, such a write finds the conflict itself when it commits.
	if c.everything = c.State == timeline.Requested && !t.config.locking.locked(); c.everything {
		c.reason = fmt.Sprintf("the pending %s %s has not said which files it changes", c.Action, c.Time)
	}
	intent, err := t.timeline.Metadata(ctx, c.Instant, timeline.Inflight)
	if intent != nil {
		for partition, stats := range intent.Written {
			for _, stat := range stats {
				c.groups[[2]string{partition, stat.FileID}] = true
			}
		}
	}
	return err
}
