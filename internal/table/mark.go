package table

import "hash/crc32"

// Mark stands for a layout and its columns. Formats store it, so its values never change.
// It has ten decimal digits and fits 31 bits. Zero is no mark.
type Mark int32

// Merged is the mark of files whose rows were left in their order.
const Merged Mark = 1e9

// MarkOf returns the mark of a layout by some columns.
func MarkOf(layout string, by []string) Mark {
	if len(by) == 0 {
		return Merged
	}
	for _, column := range by {
		layout += "\x00" + column
	}
	return Merged + 1 + Mark(crc32.ChecksumIEEE([]byte(layout))%1e9)
}

// Satisfies reports whether a file with this mark has the order that another mark stands for.
func (m Mark) Satisfies(wanted Mark) bool { return m != 0 && (m == wanted || wanted == Merged) }
