// Package logcheck works out the fingerprint that a data file must have once its logs are applied. It shares
// no logic with package logmerge, whose results it checks: it sorts a small note of each version by its whole
// key, and goes through each key's notes in turn. It must not know any table format.
package logcheck

import (
	"encoding/binary"
	"hash/maphash"
	"sync"
	"sync/atomic"

	"lakecomb/internal/column"
	"lakecomb/internal/datafile"
	"lakecomb/internal/spill"
)

// Check takes all the records of the logs, and then all the rows of the data file. Several threads may add at once.
type Check struct {
	shape datafile.LogShape
	// parts has the leaves that a version either has all of or lacks.
	parts  [][]int
	sorter *spill.Sorter
	// updated has a bit set for each key of the logs, and by chance for a few others. No other row needs a note.
	updated []atomic.Uint64
	seed    maphash.Seed

	mu        sync.Mutex
	untouched column.Fingerprint
}

// New returns a check that holds about that much memory, and keeps the rest in tempDir.
func New(shape datafile.LogShape, leaves []column.Leaf, memory int64, threads int, tempDir string) *Check {
	const bitsPerKey = 16
	filterBytes := max(8, min(shape.Records*bitsPerKey/8, memory/2))
	c := &Check{
		shape:   shape,
		sorter:  spill.NewSorter(memory-filterBytes, threads, tempDir),
		updated: make([]atomic.Uint64, filterBytes/8),
		seed:    maphash.MakeSeed(),
	}
	for i, leaf := range leaves {
		if i == 0 || shape.SomeColumns && leaf.Column != leaves[i-1].Column {
			c.parts = append(c.parts, nil)
		}
		c.parts[len(c.parts)-1] = append(c.parts[len(c.parts)-1], i)
	}
	return c
}

// Close releases the memory and the temporary file.
func (c *Check) Close() { c.sorter.Close() }

// A note's key is the version's key and position, and then its turn: whether it is a row of the data file,
// the number of its piece, and its place in that.
const turnBytes = 1 + 4 + 4

// Add takes a piece of the logs, or a batch of the data file, with its number among those.
func (c *Check) Add(records *datafile.Records, number int) error {
	buffer := c.sorter.Borrow()
	defer buffer.Release()
	isBase := records.Effects == nil
	hashers := c.hashers(records)
	hashes := make([][]column.Hash, len(hashers))
	var untouched column.Fingerprint
	var key, note []byte
	const blockRows = 1024
	for first := 0; first < records.Rows; first += blockRows {
		end := min(records.Rows, first+blockRows)
		for part, hasher := range hashers {
			if hasher != nil {
				hashes[part] = hasher.Block(first, end)
			}
		}
		for row := first; row < end; row++ {
			word, bit := c.bitOf(records.Vectors[c.shape.Key], row)
			if !isBase {
				word.Or(bit)
			} else if word.Load()&bit == 0 {
				var whole column.Hash
				for _, ofPart := range hashes {
					whole = whole.Plus(ofPart[row-first])
				}
				untouched.Include(whole, 0)
				continue
			}
			key = c.appendKey(key[:0], records, number, row)
			note = c.appendNote(note[:0], records, row, hashes, row-first)
			if err := buffer.Add(key, note); err != nil {
				return err
			}
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.untouched.Add(untouched)
	return nil
}

// hashers returns one for each part that the records have whole.
func (c *Check) hashers(records *datafile.Records) []*column.Hasher {
	hashers := make([]*column.Hasher, len(c.parts))
	for part, leaves := range c.parts {
		vectors := make([]*column.Vector, len(records.Vectors))
		whole := true
		for _, leaf := range leaves {
			vectors[leaf] = records.Vectors[leaf]
			whole = whole && vectors[leaf] != nil
		}
		if whole {
			hashers[part] = column.NewHasher(vectors)
		}
	}
	return hashers
}

func (c *Check) bitOf(keys *column.Vector, row int) (word *atomic.Uint64, bit uint64) {
	key := keys.Value(row)
	var hash uint64
	if keys.Type.InBytes() {
		hash = maphash.Bytes(c.seed, key.Bytes)
	} else {
		hash = maphash.Comparable(c.seed, key.Int)
	}
	return &c.updated[hash>>6%uint64(len(c.updated))], 1 << (hash & 63)
}

func (c *Check) appendKey(dst []byte, records *datafile.Records, number, row int) []byte {
	keys := records.Vectors[c.shape.Key]
	dst = keys.Type.AppendKey(dst, keys.Value(row))
	if c.shape.Positional {
		dst = binary.BigEndian.AppendUint32(dst, records.Positions[row])
	}
	if records.Effects == nil {
		dst = append(dst, 1)
	} else {
		dst = append(dst, 0)
	}
	return binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(dst, uint32(number)), uint32(row))
}
