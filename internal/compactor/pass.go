package compactor

import (
	"context"
	"slices"

	"lakecomb/internal/merge"
	"lakecomb/internal/merge/check"
	"lakecomb/internal/table"
)

// tamperer changes what a merge came to.
type tamperer func(*merge.Result)

// destination takes the results of some windows, as files of one level of one slot and of its changelog.
type destination struct {
	*task
	pass               table.Merge
	records, changelog *output
	// want is what the check says those must hold.
	want check.Outcome
}

func (t *task) newDestination(pass table.Merge, slot table.Slot) (d *destination, err error) {
	d = &destination{task: t, pass: pass}
	place := table.RecordFile{Slot: slot, Level: t.result.Compacted.Level}
	if d.records, err = t.newOutput(t.drafter, place, pass); err != nil {
		return nil, err
	}
	place.Changelog = pass.Changelog != table.NoChangelog
	d.changelog, err = t.newOutput(t.drafter, place, pass)
	return d, err
}

// mergeRuns does one pass over sorted files.
func (t *task) mergeRuns(ctx context.Context, pass table.Merge) error {
	d, err := t.newDestination(pass, t.result.Slot)
	if err != nil {
		return err
	}
	defer d.abort()
	windows := t.cut(pass, t.room, func(bytes float64) { t.report(false, bytes) })
	marked := make([][]uint32, len(windows.files))
	err = windows.each(ctx, func(windowCtx context.Context, window *merge.Window) (func() error, error) {
		merged, err := d.merge(windowCtx, window)
		return func() error {
			for _, mark := range merged.marks {
				marked[mark.Source] = append(marked[mark.Source], mark.Position)
			}
			return d.write(ctx, merged)
		}, err
	})
	if err != nil {
		return err
	}
	for source, positions := range marked {
		t.mark(windows.files[source], positions)
	}
	return d.finish(ctx, table.TotalSize(pass.Inputs))
}

func (t *task) mark(file table.DataFile, positions []uint32) {
	if len(positions) == 0 {
		return
	}
	compacted := t.result.Compacted
	if compacted.Marked == nil {
		compacted.Marked = map[string][]uint32{}
	}
	all := append(compacted.Marked[file.Path], positions...)
	slices.Sort(all)
	compacted.Marked[file.Path] = all
}

// mergedWindow is ready to be written.
type mergedWindow struct {
	records, changelog []block
	marks              []merge.Mark
	want               check.Outcome
}

// merge is safe for concurrent use.
func (d *destination) merge(ctx context.Context, window *merge.Window) (*mergedWindow, error) {
	rules := &d.Records.MergeRules
	merger := merge.Merger{Rules: rules, Pass: d.pass, Pool: d.Pool}
	result, err := merger.Merge(ctx, window)
	if err != nil {
		return nil, err
	}
	if d.tamper != nil {
		d.tamper(result)
	}
	merged := &mergedWindow{marks: result.Marks}
	if merged.records, err = d.records.encode(ctx, result.Records); err != nil {
		return nil, err
	}
	if merged.changelog, err = d.changelog.encode(ctx, result.Changelog); err != nil || d.NoVerify {
		return merged, err
	}
	return merged, d.Pool.Each(ctx, 1, func(int) (err error) {
		merged.want, err = check.Window(rules, d.pass, window, merged.marks)
		return verificationFailed(err)
	})
}

func (d *destination) write(ctx context.Context, merged *mergedWindow) error {
	d.want.Add(merged.want)
	if err := d.records.write(ctx, merged.records); err != nil {
		return err
	}
	return d.changelog.write(ctx, merged.changelog)
}

// finish verifies the files, and makes them part of the task's result. They stand for so many bytes of the input.
func (d *destination) finish(ctx context.Context, inputBytes int64) error {
	if err := d.records.closeFile(); err != nil {
		return err
	}
	if err := d.changelog.closeFile(); err != nil {
		return err
	}
	if !d.NoVerify {
		if err := d.verify(ctx, slices.Concat(d.records.files, d.changelog.files), d.want); err != nil {
			return err
		}
		d.report(true, float64(inputBytes))
	}
	d.result.Added = append(d.result.Added, d.records.files...)
	d.result.Compacted.Changelog = append(d.result.Compacted.Changelog, d.changelog.files...)
	return nil
}

func (d *destination) abort() {
	d.records.abort()
	d.changelog.abort()
}
