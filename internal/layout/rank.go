package layout

import (
	"bytes"
	"context"
	"math/rand/v2"
	"slices"

	"lakecomb/internal/column"
	"lakecomb/internal/work"
)

const (
	rankBits = 16
	// sampleSize places a quantile to within about 0.3%, and its ranks just fit rankBits.
	sampleSize = 1<<(rankBits-1) - 1
)

// rankAll returns each row's rank in each column: the share of a sample that lies below its value,
// plus half the share that equals it, scaled to rankBits. Null is the lowest value.
//
// Raw values would give all of a curve's leading bits to the column with the widest range. Ranks
// spread every column evenly. Counting half the ties puts a repeated value in the middle of the
// room that it takes, so that the two values of a flag always part at the first bit.
func rankAll(ctx context.Context, pool *work.Pool, columns []*column.Vector) ([][]uint16, error) {
	rows := columns[0].Rows()
	sample := sampleRows(rows)
	rankers := make([]*ranker, len(columns))
	err := pool.Each(ctx, len(columns), func(i int) error {
		rankers[i] = newRanker(columns[i], sample)
		return nil
	})
	ranks := make([][]uint16, len(columns))
	for i := 0; i < len(columns) && err == nil; i++ {
		ranks[i] = column.Alloc[uint16](rows)
		err = pool.Ranges(ctx, rows, func(from, to int) { rankers[i].fill(ranks[i][from:to], from) })
	}
	return ranks, err
}

// sampleRows takes a random row from each of equal stretches. A fixed stride could fall in step with
// a period in the data. The seed is fixed, so the same rows always get the same layout.
func sampleRows(rows int) []uint32 {
	random := rand.New(rand.NewPCG(0, 0))
	sample := make([]uint32, min(rows, sampleSize))
	for i := range sample {
		from, to := i*rows/len(sample), (i+1)*rows/len(sample)
		sample[i] = uint32(from + random.IntN(to-from))
	}
	return sample
}

type ranker struct {
	v *column.Vector
	// numbers are the sample's distinct values, ascending. For strings without a dictionary they
	// are the first bytes after prefix, which may repeat, and texts has the whole values.
	numbers []int64
	texts   [][]byte
	prefix  []byte
	// ranks[2i] is for a value just below number i, and ranks[2i+1] for one equal to it.
	ranks    []uint16
	nullRank uint16
	// direct has the rank of every word from the column's base on, if there are few enough.
	direct []uint16
}

func newRanker(v *column.Vector, sample []uint32) *ranker {
	r := &ranker{v: v}
	present := slices.DeleteFunc(slices.Clone(sample), func(row uint32) bool { return v.IsNull(int(row)) })
	words := make([]int64, len(present))
	v.Words.Gather(words, present)
	toOrder(v.Type, words)
	isText := v.Type.InBytes() && v.Dict == nil
	compare := func(a, b int64) int { return bytes.Compare(v.Heap.Bytes(a), v.Heap.Bytes(b)) }
	if isText {
		slices.SortFunc(words, compare)
	} else {
		slices.Sort(words)
	}

	nulls := len(sample) - len(words)
	rank := func(below, notAbove int) uint16 {
		return uint16((below + notAbove) * (1<<rankBits - 1) / (2 * len(sample)))
	}
	r.nullRank = rank(0, nulls)
	for start, end := 0, 1; start < len(words); start, end = end, end+1 {
		for end < len(words) && (words[end] == words[start] || isText && compare(words[end], words[start]) == 0) {
			end++
		}
		r.numbers = append(r.numbers, words[start])
		r.ranks = append(r.ranks, rank(nulls+start, nulls+start), rank(nulls+start, nulls+end))
	}
	r.ranks = append(r.ranks, 1<<rankBits-1)

	if base, span := v.Words.Bounds(); isText {
		r.splitTexts()
	} else if !v.Type.Float() && span < uint64(min(1<<21, v.Rows())) {
		r.direct = make([]uint16, span+1)
		for i := range r.direct {
			r.direct[i] = r.ofNumber(base + int64(i))
		}
	}
	return r
}

func (r *ranker) splitTexts() {
	for _, ref := range r.numbers {
		r.texts = append(r.texts, r.v.Heap.Bytes(ref))
	}
	if len(r.texts) > 0 {
		r.prefix = commonPrefix(r.texts[0], r.texts[len(r.texts)-1])
	}
	for i, text := range r.texts {
		r.numbers[i] = stringOrder(text[len(r.prefix):])
	}
}

// fill ranks the rows from a position on.
func (r *ranker) fill(dst []uint16, from int) {
	var room [1024]int64
	base, _ := r.v.Words.Bounds()
	isText := r.v.Type.InBytes() && r.v.Dict == nil
	for ranks := range slices.Chunk(dst, len(room)) {
		words := room[:len(ranks)]
		r.v.Words.Read(words, from)
		toOrder(r.v.Type, words)
		for i, word := range words {
			switch {
			case r.v.IsNull(from + i):
				ranks[i] = r.nullRank
			case r.direct != nil:
				ranks[i] = r.direct[word-base]
			case isText:
				ranks[i] = r.ofText(r.v.Heap.Bytes(word))
			default:
				ranks[i] = r.ofNumber(word)
			}
		}
		from += len(ranks)
	}
}

func (r *ranker) ofNumber(number int64) uint16 {
	i := countBelow(r.numbers, number)
	if i < len(r.numbers) && r.numbers[i] == number {
		return r.ranks[2*i+1]
	}
	return r.ranks[2*i]
}

func (r *ranker) ofText(text []byte) uint16 {
	from, to := 0, len(r.texts)
	if rest, ok := bytes.CutPrefix(text, r.prefix); ok {
		number := stringOrder(rest)
		from = countBelow(r.numbers, number)
		if to = from; to < len(r.numbers) && r.numbers[to] == number {
			if to++; to < len(r.numbers) && r.numbers[to] == number {
				to = countBelow(r.numbers, number+1)
			}
		}
	}
	i, found := slices.BinarySearchFunc(r.texts[from:to], text, bytes.Compare)
	if found {
		return r.ranks[2*(from+i)+1]
	}
	return r.ranks[2*(from+i)]
}

// countBelow is a binary search without a branch on the data, which would be mispredicted half the time.
func countBelow(sorted []int64, x int64) int {
	start := 0
	for n := len(sorted); n > 0; n /= 2 {
		below := 0
		if sorted[start+n/2] < x {
			below = 1
		}
		start += -below & (n - n/2)
	}
	return start
}
