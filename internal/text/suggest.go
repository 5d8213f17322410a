package text

import (
	"fmt"
	"strings"
)

// SplitList splits a comma-separated list, without the spaces around its items.
func SplitList(list string) []string {
	var items []string
	for item := range strings.SplitSeq(list, ",") {
		item = strings.TrimSpace(item)
		if item != "" {
			items = append(items, item)
		}
	}
	return items
}

// Suggest returns the way out for a word that is not among the choices.
func Suggest(word string, choices []string) string {
	if near, ok := Nearest(word, choices); ok {
		return fmt.Sprintf("did you mean %q?", near)
	}
	if len(choices) == 0 {
		return "there are none"
	}
	return "choose from " + Enumerate(choices)
}

// Nearest returns the choice that word is most likely a misspelling of.
func Nearest(word string, choices []string) (string, bool) {
	nearest := ""
	least := max(2, len(word)/4) + 1
	for _, choice := range choices {
		if d := editDistance(strings.ToLower(word), strings.ToLower(choice)); d < least && d < len(choice) {
			nearest, least = choice, d
		}
	}
	return nearest, nearest != ""
}

// Misspelt returns the choice that word differs from by a slip of the hand at most.
func Misspelt(word string, choices []string) (string, bool) {
	near, found := Nearest(word, choices)
	return near, found && editDistance(strings.ToLower(word), strings.ToLower(near)) <= 2
}

// Enumerate lists names in quotes, and leaves out the end of a long list.
func Enumerate(names []string) string {
	const most = 32
	quoted := make([]string, min(len(names), most))
	for i := range quoted {
		quoted[i] = fmt.Sprintf("%q", names[i])
	}
	if len(names) > most {
		return fmt.Sprintf("%s and %d more", strings.Join(quoted, ", "), len(names)-most)
	}
	return strings.Join(quoted, ", ")
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
