package hudi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"lakecomb/internal/format/hudi/metadata"
	"lakecomb/internal/format/hudi/timeline"
	"lakecomb/internal/lock"
	"lakecomb/internal/table"
)

// expiry does what Hudi's cleaner and archiver do, for the table and its metadata table. It runs once to foresee
// the work, which writes nothing, and again to do it. Each step then starts from the newest timeline.
type expiry struct {
	table   *Table
	garbage *table.Garbage
	// foreseen is the one view of a run that only foresees.
	foreseen *upkeepView
	// metadataCommits counts the delta commits that such a run would have added to the metadata table,
	// and archived the instants that it would have archived.
	metadataCommits int
	archived        []*timeline.Instant
}

// upkeepView is the timelines at one time, without the file slices.
type upkeepView struct {
	*View
	indexes indexes
	// held is the writers' lock.
	held lock.Held
}

// Expired implements [table.Expirer].
func (t *Table) Expired(ctx context.Context) (*table.Garbage, error) {
	if err := cmp.Or(t.config.unknownProtocol(), t.config.badServiceOption, t.config.upkeep.check()); err != nil {
		return nil, err
	}
	var foresight *expiry
	err := retryIfFileVanishes(ctx, func(again bool) (err error) {
		foresight = &expiry{table: t, garbage: new(table.Garbage)}
		if again {
			if foresight.table, err = t.reopen(ctx); err != nil {
				return err
			}
		}
		if foresight.foreseen, err = foresight.table.upkeepView(ctx); err != nil {
			return err
		}
		return foresight.run(ctx)
	})
	if err != nil {
		return nil, err
	}
	garbage := foresight.garbage
	view := foresight.foreseen
	if err := view.CheckLock(ctx); errors.Is(err, table.ErrNoLock) && !garbage.Empty() {
		garbage.Notices = append(garbage.Notices, "a real run would be refused: "+strings.ReplaceAll(err.Error(), "\n", " "))
	}
	garbage.Remove = func(ctx context.Context) error {
		if err := view.CheckLock(ctx); err != nil {
			return err
		}
		if err := t.store.CheckCommits(ctx); err != nil {
			return err
		}
		*garbage = table.Garbage{}
		return (&expiry{table: t, garbage: garbage}).run(ctx)
	}
	return garbage, nil
}

func (e *expiry) run(ctx context.Context) error {
	e.garbage.Archives = true
	e.garbage.Reason = fmt.Sprintf("the table keeps %s, and no more", e.table.config.upkeep.policy)
	for _, step := range []func(context.Context) error{
		e.recoverOwn, e.rollBackDead, e.clean, e.compactMetadata, e.cleanMetadata, e.archive, e.archiveMetadata,
	} {
		if err := step(ctx); err != nil {
			return e.table.blameIndexChange(ctx, err)
		}
	}
	if rules := e.table.config.upkeep; !rules.stated && len(e.garbage.Files) > 0 {
		e.garbage.Notices = append(e.garbage.Notices, fmt.Sprintf(
			"a Hudi table does not record how much history its writers keep, so Lakecomb keeps %s, as Hudi does by default; "+
				"OpenOptions.Properties takes the writers' options", rules.policy))
	}
	return nil
}

func (e *expiry) dryRun() bool { return e.foreseen != nil }

// locked runs a step under the writers' lock, with the timelines as they are then.
func (e *expiry) locked(ctx context.Context, step func(*upkeepView) error) error {
	if e.dryRun() {
		return step(e.foreseen)
	}
	held, err := e.table.acquire(ctx)
	if err != nil {
		return err
	}
	defer held.Release(ctx)
	now, err := e.table.reopen(ctx)
	if err != nil {
		return err
	}
	if now.config.version != e.table.config.version {
		return table.Conflictf("another writer changed the table's version")
	}
	view, err := now.upkeepView(ctx)
	if err != nil {
		return err
	}
	view.held = held
	return step(view)
}

func (t *Table) upkeepView(ctx context.Context) (v *upkeepView, err error) {
	v = &upkeepView{View: &View{Table: t, files: new(fileSystemView)}}
	if err := v.rowsElsewhere(); err != nil {
		return nil, err
	}
	for _, restore := range t.timeline.Of(timeline.Restore) {
		if restore.State != timeline.Completed {
			return nil, table.Conflictf("the restore %s has yet to complete", restore.Time)
		}
	}
	if v.files.pending, err = (viewReader{t}).readPending(ctx); err != nil {
		return nil, err
	}
	if err := v.reopenMetadata(ctx); err != nil {
		return nil, err
	}
	v.indexes, err = metadataWriter{v.View}.readIndexes(ctx)
	return v, err
}

func (v *upkeepView) reopenMetadata(ctx context.Context) (err error) {
	if v.config.has(metadata.Files) {
		v.files.metadata, err = metadata.Open(ctx, v.timeline, v.config.version)
	}
	return err
}

// completion returns the time for an instant that completes now.
func (v *upkeepView) completion(ctx context.Context) (string, error) {
	if err := v.held.Check(ctx); err != nil {
		return "", err
	}
	now, err := v.timeline.Read(ctx)
	if err != nil {
		return "", err
	}
	return v.clock().After(now.Newest())
}

// commitOnce gives the metadata table the delta commit of a clean or a rollback, unless an earlier attempt did.
func (v *upkeepView) commitOnce(ctx context.Context, instant string, fill func(*metadata.Update) error) error {
	if v.files.metadata == nil {
		return nil
	}
	switch earlier := v.files.metadata.Timeline.Write(instant); {
	case earlier == nil:
	case earlier.State == timeline.Completed:
		return metadata.Settle(ctx, v.store, instant)
	default:
		if err := v.files.metadata.Erase(ctx, instant, instant, v.config.indexes); err != nil {
			return err
		}
		if err := v.reopenMetadata(ctx); err != nil {
			return err
		}
	}
	if err := (metadataWriter{v.View}).commitMetadata(ctx, v.indexes, instant, v.held.Check, fill); err != nil {
		return err
	}
	return metadata.Settle(ctx, v.store, instant)
}

// recoverOwn finishes or undoes what Lakecomb's own jobs left.
func (e *expiry) recoverOwn(ctx context.Context) (err error) {
	if !e.dryRun() {
		e.garbage.Notices, err = recovery{e.table}.run(ctx)
		return err
	}
	left, err := recovery{e.table}.leftBehind(ctx)
	for _, instant := range slices.Sorted(maps.Keys(left)) {
		e.garbage.Tidies = true
		e.garbage.Notices = append(
			e.garbage.Notices,
			"a run that was cut short left the instant "+instant+", which is finished or undone first",
		)
	}
	return err
}
