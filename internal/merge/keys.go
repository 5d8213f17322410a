package merge

import (
	"bytes"
	"math"
	"math/bits"
	"slices"

	"lakecomb/internal/column"
)

// encodedKeys has the keys of some parts' rows, numbered through all the parts, in a form that compares quickly.
type encodedKeys struct {
	// heads has a number for each row. A key with a lesser head is less.
	heads []uint64
	// text has bytes for each row, which order keys of equal heads, from starts[row] up to starts[row+1].
	// Both are nil if the heads say it all.
	text   []byte
	starts []int
}

func encodeKeys(columns []int, parts []Part) *encodedKeys {
	rows := 0
	for _, part := range parts {
		rows += part.To - part.From
	}
	keys := &encodedKeys{heads: make([]uint64, rows)}
	if ranges, fits := wordRanges(columns, parts); fits {
		keys.pack(columns, parts, ranges)
	} else {
		keys.spell(columns, parts)
	}
	return keys
}

// wordRange holds the words of a key column.
type wordRange struct {
	least int64
	width int
}

// wordRanges reports whether all the columns of a key fit one word together, as nearly all keys of numbers do.
func wordRanges(columns []int, parts []Part) (ranges []wordRange, fits bool) {
	total := 0
	for _, position := range columns {
		least, greatest := int64(math.MaxInt64), int64(math.MinInt64)
		for _, part := range parts {
			v := part.Column(position)
			if v.Type.InBytes() || v.Def != nil {
				return nil, false
			}
			base, span := v.Words.Bounds()
			least = min(least, base)
			greatest = max(greatest, base+int64(span))
		}
		width := bits.Len64(uint64(greatest - least))
		ranges = append(ranges, wordRange{least, width})
		total += width
	}
	return ranges, total <= 64
}

func (k *encodedKeys) pack(columns []int, parts []Part, ranges []wordRange) {
	var room [1024]int64
	heads := k.heads
	for _, part := range parts {
		vectors := part.Leaves(columns...)
		for from := part.From; from < part.To; from += len(room) {
			block := room[:min(len(room), part.To-from)]
			for c, v := range vectors {
				v.Words.Read(block, from)
				for i, word := range block {
					heads[i] = heads[i]<<ranges[c].width | uint64(word-ranges[c].least)
				}
			}
			heads = heads[len(block):]
		}
	}
}

// spell writes each key out. Its head is what follows the bytes that all begin with.
func (k *encodedKeys) spell(columns []int, parts []Part) {
	k.starts = make([]int, 1, len(k.heads)+1)
	for _, part := range parts {
		vectors := part.Leaves(columns...)
		for row := part.From; row < part.To; row++ {
			for _, v := range vectors {
				k.text = v.Type.AppendKey(k.text, v.Value(row))
			}
			k.starts = append(k.starts, len(k.text))
			if len(k.starts) == 1024 { // by now their length is known well enough
				k.text = slices.Grow(k.text, len(k.text)/1000*len(k.heads))
			}
		}
	}
	var shared []byte
	for row := range k.heads {
		key := k.spelt(uint32(row))
		if row == 0 {
			shared = key
		}
		for !bytes.HasPrefix(key, shared) {
			shared = shared[:min(len(key), len(shared)-1)]
		}
	}
	for row := range k.heads {
		k.heads[row] = column.Head(k.spelt(uint32(row))[len(shared):])
	}
}

func (k *encodedKeys) spelt(row uint32) []byte { return k.text[k.starts[row]:k.starts[row+1]] }

func (k *encodedKeys) less(a, b uint32) bool {
	if k.heads[a] != k.heads[b] || k.starts == nil {
		return k.heads[a] < k.heads[b]
	}
	return bytes.Compare(k.spelt(a), k.spelt(b)) < 0
}

func (k *encodedKeys) equal(a, b uint32) bool {
	return k.heads[a] == k.heads[b] && (k.starts == nil || bytes.Equal(k.spelt(a), k.spelt(b)))
}

// ascending reports whether each row's key is above the one before.
func (k *encodedKeys) ascending() bool {
	for row := uint32(1); row < uint32(len(k.heads)); row++ {
		if !k.less(row-1, row) {
			return false
		}
	}
	return true
}

// sort orders rows by their keys, and keeps the order of equal ones. It merges the stretches that are in order
// already, so k sorted runs take log k passes, and runs that follow one another take none.
func (k *encodedKeys) sort(rows []uint32) []uint32 {
	var ends []int
	for i := 1; i <= len(rows); i++ {
		if i == len(rows) || k.less(rows[i], rows[i-1]) {
			ends = append(ends, i)
		}
	}
	var spare []uint32
	for len(ends) > 1 {
		spare = column.Resize(spare, len(rows))
		var merged []int
		start := 0
		for pair := range slices.Chunk(ends, 2) {
			end := pair[len(pair)-1]
			k.mergeTwo(spare[start:end], rows[start:pair[0]], rows[pair[0]:end])
			merged = append(merged, end)
			start = end
		}
		rows, spare, ends = spare, rows, merged
	}
	return rows
}

// stride is how far a merge looks ahead for a stretch of one side that overlaps nothing of the other.
const stride = 32

func (k *encodedKeys) mergeTwo(out, left, right []uint32) {
	for len(left) > 0 && len(right) > 0 {
		switch {
		case len(left) >= stride && !k.less(right[0], left[stride-1]):
			out, left = out[copy(out, left[:stride]):], left[stride:]
		case len(right) >= stride && k.less(right[stride-1], left[0]):
			out, right = out[copy(out, right[:stride]):], right[stride:]
		default:
			for range min(stride, len(left), len(right)) {
				if k.less(right[0], left[0]) {
					out[0], right = right[0], right[1:]
				} else {
					out[0], left = left[0], left[1:]
				}
				out = out[1:]
			}
		}
	}
	copy(out[copy(out, left):], right)
}
