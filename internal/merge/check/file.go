package check

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"lakecomb/internal/column"
	"lakecomb/internal/table"
)

// File takes in a new file as it is read back, in the columns that it is stored with. It is safe for concurrent use.
type File struct {
	records *table.Records
	stated  table.NewFile
	// own has the stored column for each of a record's, which is the last of those that hold it.
	own []int

	mu          sync.Mutex
	fingerprint column.Fingerprint
	retractions int64
	stats       []table.Stats
	// ends has the first and the last key of each batch, by the batch's position.
	ends map[int64][2][]table.Value
}

// NewFile starts the check of a file against what its commit is to state.
func NewFile(records *table.Records, stated table.NewFile) *File {
	f := &File{records: records, stated: stated, own: make([]int, len(records.Schema)), ends: map[int64][2][]table.Value{}}
	for stored, c := range records.Sources {
		f.own[c] = stored
	}
	f.stats = slices.Repeat([]table.Stats{table.StatsOf(table.Null(), 0)}, len(f.own))
	return f
}

var errKeyOrder = errors.New("its keys are not in ascending order")

// Add takes the records from a position on. footer returns the bounds that the file states of them.
func (f *File) Add(position int64, batch *column.Batch, footer func(column int) table.Stats) error {
	var keys []*column.Vector
	for _, c := range f.records.Key {
		keys = append(keys, batch.Column(f.own[c]))
	}
	if err := f.checkOrder(keys, batch.Column(f.own[f.records.KindColumn()])); err != nil {
		return err
	}
	if err := f.checkCopies(batch); err != nil {
		return err
	}
	stats := make([]table.Stats, len(f.records.Stored))
	for _, v := range batch.Vectors {
		if len(v.Path) > 1 {
			continue
		}
		stats[v.Column] = v.Stats()
		if !footer(v.Column).Covers(v.Type, stats[v.Column]) {
			return fmt.Errorf("the footer's statistics of column %q are wrong", v.Path[0].Name)
		}
	}
	fingerprint, retractions := f.hash(batch)

	f.mu.Lock()
	defer f.mu.Unlock()
	f.fingerprint.Add(fingerprint)
	f.retractions += retractions
	f.ends[position] = [2][]table.Value{column.ValuesAt(keys, 0), column.ValuesAt(keys, batch.Rows-1)}
	for c, field := range f.records.Schema {
		if field.Type.Scalar() {
			f.stats[c].Add(field.Type, stats[f.own[c]])
		}
	}
	return nil
}

func (f *File) checkOrder(keys []*column.Vector, kinds *column.Vector) error {
	// A writer's changelog has the records as they came. One that a merge works out has pairs.
	paired := f.stated.Records.Changelog && f.stated.Records.Level > 0
	for row := 1; row < kinds.Rows(); row++ {
		order := compareRows(keys, row-1, row)
		if !f.mayFollow(order) {
			return errKeyOrder
		}
		if paired && order == 0 && table.RecordKind(kinds.Words.At(row)) != table.UpdateAfter {
			return errors.New("the two halves of an update are out of order")
		}
	}
	return nil
}

// mayFollow takes the order of two neighbouring keys. Only a changelog repeats one.
func (f *File) mayFollow(order int) bool {
	return order < 0 || order == 0 && f.stated.Records.Changelog
}

func compareRows(keys []*column.Vector, a, b int) int {
	for _, v := range keys {
		if v.Def == nil && !v.Type.InBytes() {
			if x, y := v.Words.At(a), v.Words.At(b); x != y {
				return trueFirst(x < y, y < x)
			}
		} else if order := v.Type.Compare(v.Value(a), v.Value(b)); order != 0 {
			return order
		}
	}
	return 0
}

// checkCopies compares the columns that a file holds twice.
func (f *File) checkCopies(batch *column.Batch) error {
	var copies, originals []int
	for stored, c := range f.records.Sources {
		if stored != f.own[c] {
			copies = append(copies, stored)
			originals = append(originals, f.own[c])
		}
	}
	ofCopies := column.NewHasher(batch.Leaves(copies...))
	for first, hashes := range column.NewHasher(batch.Leaves(originals...)).Blocks(0, batch.Rows) {
		if !slices.Equal(hashes, ofCopies.Block(first, first+len(hashes))) {
			return errors.New("its two copies of the key differ")
		}
	}
	return nil
}

func (f *File) hash(batch *column.Batch) (fingerprint column.Fingerprint, retractions int64) {
	kindColumn := f.records.KindColumn()
	kinds := batch.Column(f.own[kindColumn])
	for first, hashes := range column.NewHasher(batch.Leaves(f.own[:kindColumn]...)).Blocks(0, batch.Rows) {
		for i, hash := range hashes {
			kind := table.RecordKind(kinds.Words.At(first + i))
			fingerprint.Include(hash, uint64(kind))
			if kind.Retracts() {
				retractions++
			}
		}
	}
	return fingerprint, retractions
}

// Finish returns what the file holds, once all of it has been added.
func (f *File) Finish() (Outcome, error) {
	key := f.records.KeySchema()
	var first, last []table.Value
	for _, position := range slices.Sorted(maps.Keys(f.ends)) {
		ends := f.ends[position]
		if first == nil {
			first = ends[0]
		} else if !f.mayFollow(key.CompareRows(last, ends[0])) {
			return Outcome{}, errKeyOrder
		}
		last = ends[1]
	}
	stated := f.stated.Records
	if first == nil || key.CompareRows(first, stated.First) != 0 || key.CompareRows(last, stated.Last) != 0 {
		return Outcome{}, errors.New("its least or its greatest key is stated wrongly")
	}
	if f.retractions != stated.Retractions {
		return Outcome{}, fmt.Errorf("it holds %d deletes, but is stated to hold %d", f.retractions, stated.Retractions)
	}
	for c, field := range f.records.Schema {
		if field.Type.Scalar() && !f.stated.Stats[c].Equal(field.Type, f.stats[c].Sealed(field.Type)) {
			return Outcome{}, fmt.Errorf("the statistics of column %q are wrong", field.Name)
		}
	}
	if stated.Changelog {
		return Outcome{Changelog: f.fingerprint}, nil
	}
	return Outcome{Records: f.fingerprint}, nil
}
