package lakecomb

import (
	"context"

	"lakecomb/internal/table"
)

// Fingerprint stands for the rows of a version. It ignores their order and the files that they lie
// in, and counts duplicates.
type Fingerprint struct {
	Version string `json:"version"`
	Rows    int64  `json:"rows"`
	// Hash is the sum of a 128-bit hash of each row, in hexadecimal.
	Hash string `json:"fingerprint"`
}

// Fingerprint reads every row of a version: a Paimon snapshot's ID or tag, a Hudi instant, or if empty
// the newest.
//
// Every version is read with the table's current columns, so that any two can be compared.
// Adding, dropping or retyping a column therefore changes the hashes of all of them.
func (t *Table) Fingerprint(ctx context.Context, version string) (*Fingerprint, error) {
	source, err := t.source(ctx, t.store, table.Scratch{}, version)
	if err == nil {
		err = source.Snapshot.Unreadable
	}
	if err != nil {
		return nil, t.named(err)
	}
	sum, err := source.Fingerprint(ctx)
	if err != nil {
		return nil, t.named(err)
	}
	return &Fingerprint{Version: source.Snapshot.Version, Rows: sum.Rows, Hash: sum.Hash()}, nil
}
