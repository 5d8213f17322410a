package lakecomb

import (
	"context"

	"lakecomb/internal/inspect"
)

// SummaryOptions say what [Table.Summary] checks.
type SummaryOptions struct {
	// CheckFiles lists the table's folders, and fails unless every live file is there at its size.
	CheckFiles bool
}

// Summary is what kind of table it is, and how large.
type Summary struct {
	Version string
	Totals
	// SortedRuns is the most that one bucket has. It is zero without a primary key.
	SortedRuns                         int
	PrimaryKey, MergeOnRead, Manifests bool
	// Unsupported is the reason why Lakecomb cannot read all its rows, if it cannot. Its files are then not checked.
	Unsupported string
}

// Summary reads the table's list of files. That costs less than [Table.Inspect].
func (t *Table) Summary(ctx context.Context, options SummaryOptions) (*Summary, error) {
	s, err := inspect.Summarize(ctx, t.handle, options.CheckFiles)
	if err != nil {
		return nil, t.named(err)
	}
	return &Summary{
		Version: s.Version, Totals: Totals(s.Totals), SortedRuns: s.SortedRuns,
		PrimaryKey: s.Keyed, MergeOnRead: s.HasLogs, Manifests: s.HasManifests, Unsupported: s.Unsupported,
	}, nil
}
