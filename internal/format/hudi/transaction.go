package hudi

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"sync/atomic"

	"github.com/google/uuid"

	"lakecomb/internal/format/hudi/marker"
	"lakecomb/internal/format/hudi/slice"
	"lakecomb/internal/format/hudi/timeline"
	"lakecomb/internal/table"
)

// transaction is a clustering that is inflight.
type transaction struct {
	*drafter
	// view is the one that the work was planned on.
	view   *View
	job    table.Job
	lease  *lease
	record marker.Folder
	// markers numbers the lists of markers.
	markers atomic.Int64
}

// drafter names the files of an instant.
type drafter struct {
	*Table
	// action is Clustering or Compaction.
	action  string
	instant string
	mark    table.Mark
	recipe  table.Recipe
	serial  atomic.Int64
}

func (t *Table) drafter(work table.Work) *drafter {
	d := &drafter{Table: t, action: timeline.Clustering, instant: work.Plan, mark: work.Mark, recipe: work.Recipe}
	if work.Compacts {
		d.action = timeline.Compaction
	}
	return d
}

// Drafts implements [table.Table]. The work must be that of a stored plan.
func (t *Table) Drafts(work table.Work) table.Drafter { return t.drafter(work) }

// Begin implements [table.View]. From here on, Hudi's writers reject updates to the work's file groups.
func (v *View) Begin(ctx context.Context, work table.Work) (table.Transaction, error) {
	tx := &transaction{drafter: v.drafter(work), view: v, job: work.Job}
	tx.job.Options = v.config.settings.Overrides
	held, err := v.acquire(ctx)
	if err != nil {
		return nil, err
	}
	defer held.Release(ctx)
	if work.Plan == "" {
		if tx.instant, err = v.newInstant(ctx, work); err != nil {
			return nil, err
		}
	}
	if tx.lease, err = takeLease(ctx, v.store, tx.instant, work.Plan == ""); err != nil {
		return nil, err
	}
	tx.record = recordOf(v.store, tx.instant, tx.lease.owner)
	err = tx.announce(ctx, work)
	if errors.Is(err, table.ErrConflict) {
		tx.lease.release(context.WithoutCancel(ctx)) // the instant is another's
		return nil, err
	}
	if err == nil {
		// Two that announce the same files at once each see the other here.
		_, err = v.recheck(ctx, tx.action, tx.instant, slices.Concat(work.Groups...))
	}
	if err == nil {
		err = startRecord(ctx, tx.record, tx.lease.owner)
	}
	if err != nil {
		tx.undo(context.WithoutCancel(ctx))
		return nil, err
	}
	return tx, nil
}

func (tx *transaction) announce(ctx context.Context, work table.Work) error {
	if work.Plan == "" {
		if err := tx.view.request(ctx, tx.instant, work); err != nil {
			return err
		}
	}
	err := tx.store.PutIfAbsent(ctx, tx.timeline.Path(tx.action, timeline.Inflight, tx.instant, ""), nil)
	if errors.Is(err, fs.ErrExist) {
		return table.Conflictf("another executor has begun the plan %s", tx.instant)
	}
	if err != nil {
		return err
	}
	if err := tx.lease.start(ctx); err != nil {
		return err
	}
	return marker.Of(tx.store, ".", tx.instant).Start(ctx)
}

func newFileID() string {
	for {
		if id := uuid.NewString() + "-0"; !bucketID.MatchString(id) {
			return id
		}
	}
}

// NewFile implements [table.Drafter].
func (d *drafter) NewFile(_ context.Context, slot table.Slot) (table.Draft, error) {
	name := slice.BaseName(newFileID(), token(d.serial.Add(1)-1, d.mark, d.recipe), d.instant, d.config.settings.Encoding.Format)
	if d.action == timeline.Compaction {
		name = slice.BaseName(groupOf(slot), compactionToken(), d.instant, d.config.settings.Encoding.Format)
	}
	draft := table.Draft{Path: path.Join(slot.Dir, name)}
	if d.config.metaFields {
		draft.Stamps = []table.Stamp{{Column: fileNameColumn, Text: name}}
	}
	return draft, nil
}

// NewFile implements [table.Transaction].
func (tx *transaction) NewFile(ctx context.Context, slot table.Slot) (table.Draft, error) {
	draft, err := tx.drafter.NewFile(ctx, slot)
	if err == nil {
		_, err = tx.Adopt(ctx, slot, path.Base(draft.Path))
	}
	return draft, err
}

// Adopt implements [table.Transaction]. The name stays, since the file's rows hold it.
func (tx *transaction) Adopt(ctx context.Context, slot table.Slot, name string) (string, error) {
	if file, ok := slice.Parse(name, 0); !ok || file.Instant != tx.instant {
		return "", fmt.Errorf("%q is not the name of a file of the instant %s", name, tx.instant)
	}
	name = path.Join(slot.Dir, name)
	list := int(tx.markers.Add(1) - 1)
	if err := tx.record.Add(ctx, list, name); err != nil {
		return "", err
	}
	if err := tx.lease.check(ctx); err != nil {
		return "", err
	}
	return name, marker.Of(tx.store, ".", tx.instant).Add(ctx, list, name)
}

// Check implements [table.Transaction].
func (tx *transaction) Check(ctx context.Context) error {
	now, err := tx.timeline.Read(ctx)
	if err != nil {
		return err
	}
	if err := tx.checkRollbacks(ctx, now, tx.instant); err != nil {
		return err
	}
	return tx.lease.check(ctx)
}

// Abort implements [table.Transaction]. What it cannot undo, the next job does.
func (tx *transaction) Abort(ctx context.Context) {
	// Without the lock it goes ahead all the same, since its pending instant would block the writers.
	held, _ := tx.acquire(ctx)
	defer held.Release(ctx)
	tx.undo(ctx)
}

func (tx *transaction) undo(ctx context.Context) {
	tx.lease.stop()
	files, _, err := filesMarked(ctx, tx.record, tx.instant)
	if err == nil {
		err = tx.undoInstant(ctx)
	}
	if err == nil {
		err = tx.remove(ctx, files...)
	}
	if err == nil {
		_ = removeRecord(ctx, tx.record)
	}
}

func (tx *transaction) undoInstant(ctx context.Context) error {
	found, err := readOwner(ctx, tx.store, tx.instant)
	if err != nil || found != nil && *found != tx.lease.owner {
		return err
	}
	// A job that stalled may have written more after it was rolled back. That is its own to remove,
	// unless the instant is still there, and so is another executor's.
	if found == nil {
		if now, err := tx.timeline.Read(ctx); err != nil || now.Write(tx.instant) != nil {
			return err
		}
	}
	_, err = recovery{tx.Table}.rollBackOrFinish(ctx, tx.instant, &tx.lease.owner, true)
	return err
}
