package paimon

import (
	"context"

	"lakecomb/internal/table"
)

type committer interface {
	NewPath(slot table.Slot) string
	Commit(ctx context.Context, change table.Change) (string, error)
}

// transaction announces nothing, since other writers learn of a change only from its snapshot.
type transaction struct{ committer }

// Begin implements [table.Table].
func (t *Table) Begin(context.Context, table.Work) (table.Transaction, error) {
	return transaction{t}, nil
}

func (t transaction) NewFile(_ context.Context, slot table.Slot) (table.Draft, error) {
	return table.Draft{Path: t.NewPath(slot)}, nil
}

func (transaction) Abort(context.Context) {}
