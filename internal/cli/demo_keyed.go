package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"lakecomb"
	"lakecomb/internal/demo"
	"lakecomb/internal/text"
)

const demoAccounts, demoCommits = 200_000, 30

type keyedDemoResult struct {
	// Table is empty if it was made in a temporary folder, which is gone.
	Table       string                  `json:"table"`
	Compact     *lakecomb.CompactResult `json:"compact"`
	Fingerprint string                  `json:"fingerprint"`
	Rows        int64                   `json:"rows"`

	took time.Duration
}

func (a *app) runKeyedDemo(ctx context.Context, r *keyedDemoResult, location, format string) error {
	written, err := demo.WriteAccounts(ctx, location, format, demoAccounts, demoCommits)
	if err != nil {
		return err
	}
	t, err := lakecomb.Open(ctx, location, lakecomb.OpenOptions{Lock: lakecomb.LockNone}) // nobody else knows the table
	if err != nil {
		return err
	}
	if r.Compact, r.took, err = a.runCompact(ctx, t, lakecomb.CompactOptions{Full: true}); err != nil {
		return err
	}
	before, errBefore := t.Fingerprint(ctx, written)
	after, errAfter := t.Fingerprint(ctx, r.Compact.Version)
	if err := errors.Join(errBefore, errAfter); err != nil {
		return err
	}
	if before.Hash != after.Hash {
		return fmt.Errorf("the fingerprint changed from %s to %s", before.Hash, after.Hash)
	}
	r.Fingerprint, r.Rows = after.Hash, after.Rows
	return nil
}

func (p *page) keyedDemo(r *keyedDemoResult) {
	location := "accounts"
	if r.Table != "" {
		location = text.ShellWord(r.Table)
	}
	p.line("Wrote %s accounts to %s, and then %d commits of updates and deletes.", number(demoAccounts), location, demoCommits-1)
	p.line("")
	p.line("$ lakecomb compact %s --full", location)
	p.compacted(r.Compact, r.took)
	p.line("")
	p.line("Both versions have the fingerprint %s, of %s rows.", r.Fingerprint, number(r.Rows))
	if r.Table == "" {
		p.line("The table is gone again; 'lakecomb demo DIR --primary-key' keeps it.")
	} else {
		p.line("Try: lakecomb inspect %s", location)
	}
}
