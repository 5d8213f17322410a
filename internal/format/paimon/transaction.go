package paimon

import (
	"context"
	"fmt"

	"lakecomb/internal/table"
)

// transaction announces nothing, since other writers learn of a change only from its snapshot.
type transaction struct {
	*Table
	work table.Work
	// levels are those of the view that the work was planned on.
	levels levelCounts
	// id begins the name of each new file.
	id string
}

// Drafts implements [table.Table].
func (t *Table) Drafts(work table.Work) table.Drafter {
	return transaction{Table: t, work: work, id: markedID(work.Mark, work.Recipe)}
}

// Begin implements [table.View].
func (v *View) Begin(_ context.Context, work table.Work) (table.Transaction, error) {
	return transaction{Table: v.Table, work: work, levels: v.levels, id: markedID(work.Mark, work.Recipe)}, nil
}

func (tx transaction) NewFile(_ context.Context, slot table.Slot) (table.Draft, error) {
	return table.Draft{Path: tx.newPath(slot, tx.config.filePrefix, tx.config.Encoding)}, nil
}

func (tx transaction) newPath(slot table.Slot, prefix string, encoding table.Encoding) string {
	serial := tx.names.nextSerial()
	name := fmt.Sprintf("%s%s-%d%s", prefix, tx.id, serial, tx.config.suffixOf(encoding))
	return tx.config.external.pathFor(slot, name, serial)
}

// Adopt gives each copy a name of its own, so that an attempt that fails removes no other's.
func (tx transaction) Adopt(ctx context.Context, slot table.Slot, _ string) (string, error) {
	draft, err := tx.NewFile(ctx, slot)
	return draft.Path, err
}

func (transaction) Abort(context.Context) {}

func (transaction) Check(context.Context) error { return nil }
