package compactor

import (
	"context"
	"fmt"
	"slices"

	"lakecomb/internal/column"
	"lakecomb/internal/merge"
	"lakecomb/internal/table"
)

// distribution gives the records of an unsorted slot to buckets, as a writer would: it numbers them as they
// come, and whenever its memory is full writes one sorted run into each bucket.
type distribution struct {
	*task
	pass   table.Merge
	router table.Router
	// waiting has the records of each bucket, which take so many bytes together.
	waiting []merge.Window
	bytes   int64
	// read and merged count records.
	read, merged int64
}

func (t *task) newDistribution(pass table.Merge) (*distribution, error) {
	router, err := t.Records.Route(t.result.Slot, t.result.Compacted.Buckets)
	return &distribution{task: t, pass: pass, router: router, waiting: make([]merge.Window, len(router.Slots))}, err
}

// Append gives new records to the buckets that a compaction without inputs names.
func (c *Compactor) Append(
	ctx context.Context,
	drafter table.RecordDrafter,
	to table.Compaction,
	records *column.Batch,
) (table.Replacement, error) {
	result := table.Replacement{Slot: to.Slot, Compacted: &table.Compacted{Compaction: to}}
	t := &task{Compactor: c, room: newRoom(c.Memory, c.Pool.Threads()), drafter: drafter, result: &result}
	// A file that stands for the records gives the blocks a size.
	d, err := t.newDistribution(table.Merge{Inputs: []table.DataFile{{Rows: 1, Size: 8 * int64(len(records.Vectors))}}})
	if err != nil {
		return result, err
	}
	d.route(&merge.Records{Batch: records})
	err = d.flush(ctx)
	return result, err
}

func (t *task) distribute(ctx context.Context, pass table.Merge) error {
	d, err := t.newDistribution(pass)
	if err != nil {
		return err
	}
	var stated int64
	for _, file := range pass.Inputs {
		if err := d.readFile(ctx, file); err != nil {
			return err
		}
		stated += file.Rows
	}
	if err := d.flush(ctx); err != nil {
		return err
	}
	if d.merged != stated {
		return verificationFailed(fmt.Errorf("%s has %d records, but %d went to buckets", t.result.Slot.Dir, stated, d.merged))
	}
	if !t.NoVerify {
		t.report(true, float64(table.TotalSize(pass.Inputs)))
	}
	return nil
}

func (d *distribution) readFile(ctx context.Context, file table.DataFile) error {
	in := &input{source: &d.Source, file: file, batchBytes: max(smallestBatch, d.room.windowBytes/4)}
	in.report = func(bytes float64) { d.report(false, bytes) }
	defer in.close()
	for {
		records, err := in.next(ctx)
		if err != nil || records == nil {
			return err
		}
		if err := d.Pool.Each(ctx, 1, func(int) error { d.route(records); return nil }); err != nil {
			return err
		}
		if d.bytes += records.Footprint; d.bytes >= d.room.readBytes {
			if err := d.flush(ctx); err != nil {
				return err
			}
		}
	}
}

func (d *distribution) route(records *merge.Records) {
	sequences := make([]int64, records.Rows)
	rows := make([][]uint32, len(d.waiting))
	keys := records.Leaves(d.Records.Key...)
	key := make([]table.Value, len(keys))
	for row := range sequences {
		sequences[row] = d.result.Compacted.FirstSequence + d.read + int64(row)
		for i, v := range keys {
			key[i] = v.Value(row)
		}
		bucket := d.router.BucketOf(key)
		rows[bucket] = append(rows[bucket], uint32(row))
	}
	old := records.Column(d.Records.SequenceColumn())
	numbered := &column.Vector{Leaf: old.Leaf, Words: column.NewWords(sequences)}
	records.Vectors[slices.Index(records.Vectors, old)] = numbered

	for bucket, taken := range rows {
		if len(taken) > 0 {
			part := merge.Part{Records: &merge.Records{Batch: records.Take(taken), Position: d.read}, To: len(taken)}
			d.waiting[bucket].Parts = append(d.waiting[bucket].Parts, part)
		}
	}
	d.read += int64(records.Rows)
}

func (d *distribution) flush(ctx context.Context) error {
	for bucket := range d.waiting {
		window := &d.waiting[bucket]
		if len(window.Parts) == 0 {
			continue
		}
		if err := d.writeRun(ctx, d.router.Slots[bucket], window); err != nil {
			return err
		}
		for _, part := range window.Parts {
			d.merged += int64(part.Rows)
		}
		window.Parts = nil
	}
	d.bytes = 0
	return nil
}

func (d *distribution) writeRun(ctx context.Context, slot table.Slot, window *merge.Window) error {
	into, err := d.newDestination(d.pass, slot)
	if err != nil {
		return err
	}
	defer into.abort()
	merged, err := into.merge(ctx, window)
	if err != nil {
		return err
	}
	if err := into.write(ctx, merged); err != nil {
		return err
	}
	return into.finish(ctx, 0)
}
