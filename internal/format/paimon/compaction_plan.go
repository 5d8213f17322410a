package paimon

import (
	"context"
	"fmt"
	"path"
	"slices"
	"time"

	"lakecomb/internal/format/paimon/universal"
	"lakecomb/internal/table"
)

// compactionPlanner plans as Paimon's compaction job does.
type compactionPlanner struct {
	*keyedConfig
	table.CompactionRequest
	view *View
	// askedForFull tells a user's full compaction from one that is due.
	askedForFull bool
	// expireBefore is zero if records never expire. expiring has the files with some that have.
	expireBefore int64
	expiring     map[string]bool
}

// PlanCompactions implements [table.CompactionPlanner]. A partition with postponed files gets only those
// distributed, and its buckets are for the next plan.
func (v *View) PlanCompactions(
	ctx context.Context,
	files []table.DataFile,
	request table.CompactionRequest,
) (compactions []table.Compaction, err error) {
	p := &compactionPlanner{keyedConfig: v.config.keyed, CompactionRequest: request, view: v, askedForFull: request.Full}
	if !p.Full {
		if p.Full, err = v.fullCompactionIsDue(ctx, request.Now); err != nil {
			return nil, err
		}
	}
	if err := p.findExpiring(ctx, files); err != nil {
		return nil, err
	}
	slots := table.BySlot(files)
	for i := 1; i < len(slots); i++ {
		if dir := slots[i][0].Slot.Dir; dir == slots[i-1][0].Slot.Dir {
			return nil, table.Redirectf("%s: its files disagree on the number of buckets; rescale the partition", dir)
		}
	}
	for _, partition := range byPartition(slots) {
		more, err := p.planPartition(partition)
		if err != nil {
			return nil, err
		}
		compactions = append(compactions, more...)
	}
	return compactions, nil
}

func byPartition(slots [][]table.DataFile) (partitions [][][]table.DataFile) {
	places := map[string]int{}
	for _, files := range slots {
		dir := path.Dir(files[0].Slot.Dir)
		if _, known := places[dir]; !known {
			places[dir] = len(partitions)
			partitions = append(partitions, nil)
		}
		partitions[places[dir]] = append(partitions[places[dir]], files)
	}
	return partitions
}

func (p *compactionPlanner) planPartition(slots [][]table.DataFile) (compactions []table.Compaction, err error) {
	if i := slices.IndexFunc(slots, func(files []table.DataFile) bool { return files[0].Keyed.Unsorted }); i >= 0 {
		compaction, err := p.planDistribution(slots[i], slices.Concat(slices.Concat(slots[:i], slots[i+1:])...))
		return []table.Compaction{compaction}, err
	}
	for _, files := range slots {
		if compaction := p.planBucket(files); len(compaction.Files()) > 0 {
			compactions = append(compactions, compaction)
		}
	}
	return compactions, nil
}

func (p *compactionPlanner) findExpiring(ctx context.Context, files []table.DataFile) error {
	if p.Lifetime == 0 {
		return nil
	}
	p.expireBefore = p.Now.Unix() - int64(p.Lifetime/time.Second)
	bounds, err := p.view.Bounds(ctx, files, []int{p.TimeColumn})
	if err != nil {
		return fmt.Errorf("reading the times of the records: %w", err)
	}
	p.expiring = map[string]bool{}
	for name, stats := range bounds {
		p.expiring[name] = !stats[0].Min.Null && p.Schema[p.TimeColumn].Type.EpochSeconds(stats[0].Min) < p.expireBefore
	}
	return nil
}

func (p *compactionPlanner) planBucket(files []table.DataFile) table.Compaction {
	runs := table.SortedRuns(files)
	oldest := runs[len(runs)-1][0].Keyed.Level
	top := max(int(p.view.config.topLevel), oldest)
	choice := universal.Choice{Runs: len(runs), Level: top}
	if !p.Full && !p.topIsStale(runs, top) {
		sizes := make([]universal.Run, len(runs))
		for i, run := range runs {
			sizes[i] = universal.Run{Level: run[0].Keyed.Level, Size: table.TotalSize(run)}
		}
		choice = p.policyAt(p.Now).Choose(sizes, top)
	}
	b := &bucketPlan{compactionPlanner: p, top: top, staying: slices.Concat(runs[choice.Runs:]...)}
	b.result = table.Compaction{
		Slot: *files[0].Slot, SchemaID: p.view.schema.ID, Level: choice.Level, Full: p.Full, Planned: files,
	}
	b.dropDeletes = !p.keepsDeletes && (choice.Level >= oldest || p.MarksOldRows)
	if p.Full && len(runs) == 1 && oldest == top {
		b.refresh(runs[0])
	} else {
		b.compact(slices.Concat(runs[:choice.Runs]...))
	}
	return b.result
}

// topIsStale reports whether compaction.optimization-interval asks for a bucket's runs to be made one.
func (p *compactionPlanner) topIsStale(runs [][]table.DataFile, top int) bool {
	if p.fullInterval == 0 || len(runs) == 1 {
		return false
	}
	return !slices.ContainsFunc(runs[len(runs)-1], func(file table.DataFile) bool {
		return file.Keyed.Level == top && p.Now.Sub(file.Created) <= p.fullInterval
	})
}
