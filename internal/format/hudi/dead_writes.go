package hudi

import (
	"context"
	"errors"
	"io/fs"
	"slices"
	"time"

	"lakecomb/internal/format/hudi/marker"
	"lakecomb/internal/format/hudi/timeline"
	"lakecomb/internal/lock"
	"lakecomb/internal/storage"
)

// silentLife is how long a writer that keeps no heartbeat may go without marking a new file, and still count as alive.
const silentLife = time.Hour

// deadWrite is a pending instant whose writer is gone.
type deadWrite struct {
	*timeline.Instant
	// rollback is the instant of a rollback of it that was cut short, if any.
	rollback string
	// keepsPlan is set for a compaction or a clustering, which goes back to being requested.
	keepsPlan bool
}

// deadWrites returns the writes to roll back, the newest first.
func (v *upkeepView) deadWrites(ctx context.Context) (dead []deadWrite, err error) {
	rollbacks := slices.DeleteFunc(
		v.timeline.Of(timeline.Rollback),
		func(i *timeline.Instant) bool { return i.State == timeline.Completed },
	)
	if v.config.upkeep.failedWrites == "NEVER" || len(v.files.pending)+len(rollbacks) == 0 {
		return nil, nil
	}
	entries, err := v.store.List(ctx, heartbeatDir)
	if err != nil {
		return nil, err
	}
	beats := map[string]time.Time{}
	for _, entry := range entries {
		beats[entry.Name] = entry.Modified
	}
	beating := func(instant string) bool { return time.Since(beats[instant]) < v.config.upkeep.beatExpiry }

	begun := map[string]string{}
	for _, rollback := range rollbacks {
		target, err := v.timeline.RollsBack(ctx, rollback)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		begun[target] = rollback.Time
		if target != "" && v.timeline.Write(target) == nil && !v.timeline.Archived(target) && !beating(rollback.Time) {
			dead = append(
				dead,
				deadWrite{Instant: &timeline.Instant{Time: target, Action: v.writeAction()}, rollback: rollback.Time},
			)
		}
	}
	for _, c := range slices.Backward(v.files.pending) {
		w := deadWrite{Instant: c.Instant, rollback: begun[c.Time], keepsPlan: c.plan != nil || c.Action == timeline.Compaction}
		if beating(c.Time) || beating(w.rollback) || w.keepsPlan && c.State == timeline.Requested && w.rollback == "" {
			continue
		}
		_, hadHeartbeat := beats[c.Time]
		isDead, err := v.isDead(ctx, w, hadHeartbeat)
		if err != nil {
			return nil, err
		}
		if isDead {
			dead = append(dead, w)
		}
	}
	return dead, nil
}

func (t *Table) writeAction() string {
	if t.config.settings.HasLogs {
		return timeline.DeltaCommit
	}
	return timeline.Commit
}

// isDead judges a write that has no fresh heartbeat. Hudi's lazy policy takes any such for dead. But writers
// with another policy keep no heartbeat, nor do all of Hudi's services, so those get far longer.
func (v *upkeepView) isDead(ctx context.Context, w deadWrite, hadHeartbeat bool) (bool, error) {
	markers, err := v.store.List(ctx, marker.Of(v.store, ".", w.Time).Path)
	if err != nil {
		return false, err
	}
	if slices.ContainsFunc(markers, func(entry storage.Entry) bool { return entry.Name == ownerName }) {
		return false, nil // Lakecomb's own recovery decides
	}
	if w.rollback != "" {
		return true, nil
	}
	patience := max(silentLife, v.config.upkeep.beatExpiry)
	wouldBeat := v.config.upkeep.failedWrites == "LAZY" && !w.keepsPlan && w.Action != timeline.LogCompaction
	if hadHeartbeat || wouldBeat || v.config.locking.kind == lock.None {
		patience = v.config.upkeep.beatExpiry
	}
	lastMarked, err := marker.Of(v.store, ".", w.Time).LastWritten(ctx)
	signs := []time.Time{lastMarked, w.Stored(timeline.Requested), w.Stored(timeline.Inflight)}
	return time.Since(slices.MaxFunc(signs, time.Time.Compare)) > patience, err
}
