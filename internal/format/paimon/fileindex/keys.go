package fileindex

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"math"
	"slices"

	"lakecomb/internal/table"
)

// key is a value as the indexes see it: a string, or a number that sorts as Java sorts the value.
type key struct {
	number int64
	text   []byte
}

func (k key) compare(other key) int {
	return cmp.Or(cmp.Compare(k.number, other.number), bytes.Compare(k.text, other.text))
}

// keys turns the values of one type into keys, and stores those.
type keys struct {
	t table.Type
	// width is the bytes of a stored number, and zero for strings.
	width int
}

func keysOf(t table.Type) keys {
	switch t.Kind {
	case table.String, table.Binary:
		return keys{t, 0}
	case table.Boolean, table.Int8:
		return keys{t, 1}
	case table.Int16:
		return keys{t, 2}
	case table.Int32, table.Float32, table.Date, table.Time:
		return keys{t, 4}
	}
	return keys{t, 8}
}

// of reports false for a decimal beyond 64 bits.
func (k keys) of(v table.Value) (key, bool) {
	switch {
	case v.Null:
		return key{}, true
	case k.width == 0:
		return key{text: v.Bytes}, true
	case k.t.Float():
		return key{number: k.flip(k.javaBits(v.Int))}, true
	case !k.t.InBytes():
		return key{number: v.Int}, true
	case k.t.Kind == table.Timestamp: // cut to microseconds
		days, nanos := table.LongTimestamp(v.Bytes)
		return key{number: int64(days)*86_400_000_000 + nanos/1000}, true
	}
	units := k.t.Units(v)
	return key{number: units.Int64()}, units.IsInt64()
}

// javaBits makes every NaN the same.
func (k keys) javaBits(bits int64) int64 {
	switch {
	case !math.IsNaN(k.t.FloatOf(bits)):
		return bits
	case k.width == 4:
		return 0x7fc00000
	}
	return 0x7ff8000000000000
}

// flip turns a float's bits into its key's number, and back. -0 then comes before 0, and NaN last.
func (k keys) flip(n int64) int64 {
	if !k.t.Float() || n >= 0 {
		return n
	}
	return n ^ (1<<(8*k.width-1) - 1)
}

func (k keys) size(x key) int {
	if k.width == 0 {
		return 4 + len(x.text)
	}
	return k.width
}

func (k keys) append(out []byte, x key) []byte {
	if k.width == 0 {
		return append(appendInts(out, len(x.text)), x.text...)
	}
	var number [8]byte
	binary.BigEndian.PutUint64(number[:], uint64(k.flip(x.number)))
	return append(out, number[8-k.width:]...)
}

func (k keys) read(in *input) key {
	if k.width == 0 {
		return key{text: in.take(in.int())}
	}
	return key{number: k.flip(in.signed(k.width))}
}

// coder numbers the distinct keys of a file's rows.
type coder struct {
	keys
	byNumber map[int64]int32
	byText   map[string]int32
	distinct []key
	// codes has each row's place in distinct, or -1 for a null.
	codes []int32
}

func newCoder(k keys, rows int64) *coder {
	return &coder{keys: k, byNumber: map[int64]int32{}, byText: map[string]int32{}, codes: make([]int32, 0, rows)}
}

// Add implements [Builder].
func (c *coder) Add(v table.Value) {
	if v.Null {
		c.codes = append(c.codes, -1)
		return
	}
	x, _ := c.of(v)
	// In a clustered file a row mostly repeats the one before it.
	if n := len(c.codes); n > 0 && c.codes[n-1] >= 0 && c.distinct[c.codes[n-1]].compare(x) == 0 {
		c.codes = append(c.codes, c.codes[n-1])
		return
	}
	c.codes = append(c.codes, c.codeOf(x))
}

// Repeat implements [Repeater].
func (c *coder) Repeat(back int) { c.codes = append(c.codes, c.codes[len(c.codes)-back]) }

func (c *coder) codeOf(x key) int32 {
	next := int32(len(c.distinct))
	if c.width == 0 {
		if code, known := c.byText[string(x.text)]; known {
			return code
		}
		c.byText[string(x.text)] = next
	} else {
		if code, known := c.byNumber[x.number]; known {
			return code
		}
		c.byNumber[x.number] = next
	}
	c.distinct = append(c.distinct, key{x.number, bytes.Clone(x.text)})
	return next
}

// sort puts the distinct keys in order. No row may be added after it.
func (c *coder) sort() {
	c.byNumber, c.byText = nil, nil
	order := make([]int32, len(c.distinct))
	for i := range order {
		order[i] = int32(i)
	}
	slices.SortFunc(order, func(a, b int32) int { return c.distinct[a].compare(c.distinct[b]) })
	sorted := make([]key, len(order))
	places := make([]int32, len(order))
	for place, code := range order {
		sorted[place], places[code] = c.distinct[code], int32(place)
	}
	for row, code := range c.codes {
		if code >= 0 {
			c.codes[row] = places[code]
		}
	}
	c.distinct = sorted
}
