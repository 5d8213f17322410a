package paimon

import (
	"context"

	"lakecomb/internal/format/paimon/manifest"
	"lakecomb/internal/storage"
)

// baseMerger merges the older manifests for the attempts of one commit.
type baseMerger struct {
	sorter      manifestSorter
	merged      *manifestRewrite
	triedMerge  bool
	mergedFiles *storage.Journal
}

func newBaseMerger(t *Table) baseMerger {
	return baseMerger{sorter: manifestSorter{t}, mergedFiles: &storage.Journal{Store: t.store}}
}

// base merges them once. If another writer then merges some of the same, this commit goes without, as Paimon's does.
func (b *baseMerger) base(ctx context.Context, metas []*manifest.Meta) (_ []*manifest.Meta, err error) {
	if !b.triedMerge {
		b.triedMerge = true
		b.merged, err = b.sorter.mergeManifests(ctx, b.mergedFiles, metas)
		if err != nil {
			return nil, err
		}
	}
	if b.merged != nil {
		if list, ok := b.merged.substitute(metas); ok {
			return list, nil
		}
		b.mergedFiles.Undo(ctx)
		b.merged = nil
	}
	return metas, nil
}
