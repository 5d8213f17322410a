package hudi

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"

	"lakecomb/internal/format/hudi/slice"
	"lakecomb/internal/table"
)

// token returns the write token of a new file. Where Spark puts its stage and its attempt, Lakecomb
// puts the mark and the recipe, which so last exactly as long as the file.
func token(serial int64, mark table.Mark, recipe table.Recipe) string {
	return fmt.Sprintf("%d-%d-%d", serial, mark, recipe)
}

func markOf(token string) (table.Mark, table.Recipe) {
	_, token, _ = strings.Cut(token, "-")
	stage, attempt, _ := strings.Cut(token, "-")
	mark, markErr := strconv.ParseInt(stage, 10, 32)
	recipe, recipeErr := strconv.ParseUint(attempt, 10, 16)
	if markErr != nil || recipeErr != nil || table.Mark(mark) < table.Merged {
		return 0, 0
	}
	return table.Mark(mark), table.Recipe(recipe)
}

// isOurs reports whether Lakecomb wrote a base file.
func isOurs(file slice.File) bool {
	mark, _ := markOf(file.Token)
	return mark != 0
}

// isClustered reports whether a base file is from one of Lakecomb's clusterings. That of a compaction has no recipe.
func isClustered(file slice.File) bool {
	mark, recipe := markOf(file.Token)
	return mark > table.Merged || recipe != 0
}

// compactionToken returns a write token that no other attempt at the same compaction has, since the rest of the name is given.
func compactionToken() string { return token(int64(rand.Int32()), table.Merged, 0) }
