package table

import (
	"cmp"
	"math"
	"slices"
)

// Logs are the files of updates that readers apply to a data file, key by key.
type Logs struct {
	// Files are in the order in which they apply.
	Files []LogFile `json:"files"`
	// NoBase is set if there is no data file beneath them. The path of the [DataFile] is then that of a log.
	NoBase bool `json:"no_base,omitempty"`
	// Until, unless it is empty, is the newest version whose updates count.
	Until string `json:"until,omitempty"`
}

// LogFile is one file of updates. Its path is relative to the table.
type LogFile struct {
	Path string `json:"path"`
	Size int64  `json:"size"`
	// Committed is the greatest size that a commit states for it, or zero if that is no longer known.
	Committed int64 `json:"committed,omitempty"`
}

// Size returns the stored bytes of the logs, of which there may be none.
func (l *Logs) Size() (size int64) {
	for _, file := range l.All() {
		size += file.Size
	}
	return size
}

// All returns the files, or none for a data file without logs.
func (l *Logs) All() []LogFile {
	if l == nil {
		return nil
	}
	return l.Files
}

// Unchanged reports whether a later version has the same logs, and no further commit in them.
func (l *Logs) Unchanged(later *Logs) bool {
	return slices.EqualFunc(l.All(), later.All(), func(then, now LogFile) bool {
		return then.Path == now.Path && then.Size == now.Size && then.Committed >= now.Committed
	})
}

// HasBase reports whether there is a data file at the path, and not only logs.
func (f *DataFile) HasBase() bool { return f.Logs == nil || !f.Logs.NoBase }

// Effect says what a record of a log does to its key. With no bit set, it is a whole row that replaces any
// whose ordering value is not greater.
//
// The records of a key first meet one another, in the order of the logs. What is left then meets the data file's row.
type Effect uint8

// The bits of an effect.
const (
	// Deletes leaves the key without a row, if the record wins.
	Deletes Effect = 1 << iota
	// Unordered is for a record whose ordering value does not count. It replaces any earlier record, and any later replaces it.
	Unordered
	// Yields lets any later record replace it.
	Yields
	// BeatsBase lets it replace the data file's row, whatever the ordering values.
	BeatsBase
	// Redundant is for a delete that leaves an earlier unordered delete in place.
	Redundant
	// SomeColumns is for a row that takes the columns which it lacks from the rows that it beats.
	SomeColumns
)

// Has reports whether all of some bits are set.
func (e Effect) Has(bits Effect) bool { return e&bits == bits }

// UpdateRules say how records find and meet their rows. Both go by the positions of leaves in the table's schema.
type UpdateRules struct {
	Key     int
	OrderBy []int
	// NullBaseLoses lets a record replace a row whose ordering value is null. Otherwise such a meeting is refused.
	NullBaseLoses bool
}

// LogPlanner is a view of a table that may have logs. Its compactions are stored plans.
type LogPlanner interface {
	Scheduler
	// DueLogs returns those of some files whose logs the table's options want merged now, the most urgent first.
	// If there are none, it says why.
	DueLogs(files []DataFile, request CompactionRequest) (due []DataFile, reason string, err error)
}

// CompareAsJava orders two values that are not null as Java's classes do. That differs from [Type.Compare] in
// that -0.0 is less than 0.0, and in the order of strings.
func (t Type) CompareAsJava(a, b Value) int {
	if t.Kind == String {
		return CompareUTF16(a.Bytes, b.Bytes)
	}
	order := t.Compare(a, b)
	if order == 0 && t.Float() && t.FloatOf(a.Int) == 0 {
		return cmp.Compare(math.Copysign(1, t.FloatOf(a.Int)), math.Copysign(1, t.FloatOf(b.Int)))
	}
	return order
}

// CompareUTF16 orders UTF-8 strings by their UTF-16 units, in which the characters beyond U+FFFF
// come before those from U+E000 on.
func CompareUTF16(a, b []byte) int {
	rank := func(lead byte) int {
		if lead == 0xee || lead == 0xef {
			return int(lead) + 0x10
		}
		return int(lead)
	}
	for i := range min(len(a), len(b)) {
		if a[i] != b[i] {
			return rank(a[i]) - rank(b[i])
		}
	}
	return len(a) - len(b)
}
