package table

import (
	"fmt"
	"slices"
	"strings"
)

// Find returns the position of a column as a user names it.
// Letter case matters only where it tells two columns apart.
func (s Schema) Find(name string) (int, error) {
	var alike []int
	for i := range s {
		if s[i].Name == name {
			return i, nil
		}
		if strings.EqualFold(s[i].Name, name) {
			alike = append(alike, i)
		}
	}
	switch len(alike) {
	case 0:
		return 0, Usagef("column %q does not exist; %s", name, Suggest(name, s.Names()))
	case 1:
		return alike[0], nil
	}
	return 0, Usagef("column %q could be %s; give its exact letter case", name, Enumerate(s.Select(alike).Names()))
}

// FindAll resolves a list of scalar columns in which none may repeat.
func (s Schema) FindAll(names []string) ([]int, error) {
	var columns []int
	for _, name := range names {
		column, err := s.Find(name)
		switch {
		case err != nil:
			return nil, err
		case slices.Contains(columns, column):
			return nil, Usagef("column %q is named twice", s[column].Name)
		case !s[column].Type.Scalar():
			return nil, Usagef("column %q is a %s, which has no order", s[column].Name, s[column].Type)
		}
		columns = append(columns, column)
	}
	return columns, nil
}

// SplitList splits a comma-separated list, without the spaces around its items.
func SplitList(list string) []string {
	var items []string
	for item := range strings.SplitSeq(list, ",") {
		if item = strings.TrimSpace(item); item != "" {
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
	nearest, least := "", max(2, len(word)/4)+1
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
	const most = 20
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
