package table

import (
	"fmt"
	"hash/crc32"
	"math"
)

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

// AnyLayoutOf returns the mark of files that a format's own engines clustered by some columns, or
// zero if there are no columns.
func AnyLayoutOf(by []string) Mark {
	if len(by) == 0 {
		return 0
	}
	return MarkOf("", by)
}

// Satisfies reports whether a file with this mark has the order that another mark stands for.
func (m Mark) Satisfies(wanted Mark) bool { return m != 0 && (m == wanted || wanted == Merged) }

// Recipe stands for all the choices of a run that shape its files, so that a later run can tell
// whether it would make the same of them. Formats store it. Zero is none.
type Recipe uint16

// RecipeOf returns the recipe of a mark, written in some way within some sizes.
func RecipeOf(mark Mark, way string, sizes ...int64) Recipe {
	return Recipe(1 + crc32.ChecksumIEEE(fmt.Append(nil, mark, " ", way, " ", sizes))%math.MaxUint16)
}
