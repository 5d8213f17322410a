package table

import (
	"slices"
	"strings"
)

// Choice is the words that one setting takes, on the command line and in files alike.
type Choice struct {
	kind  string
	Words []string
	// aliases are the formats' own names for some words.
	aliases map[string]string
}

// Layouts returns the orders of rows.
func Layouts() Choice {
	return Choice{"layout", strings.Fields("auto pack stitch sort zorder hilbert kd"), map[string]string{"order": "sort", "linear": "sort"}}
}

// Orders returns the orders of manifests.
func Orders() Choice {
	return Choice{kind: "order", Words: []string{OrderAuto, OrderBucket, OrderPartition, OrderTiled}}
}

// Locks returns the locks that a user can choose.
func Locks() Choice {
	return Choice{kind: "lock", Words: []string{LockNone, LockStorage, LockFileSystem}}
}

// Parse returns the word that text means, whatever its case, hyphens and underscores.
func (c Choice) Parse(text string) (string, error) {
	word := strings.NewReplacer("-", "", "_", "").Replace(strings.ToLower(strings.TrimSpace(text)))
	if meant, found := c.aliases[word]; found {
		return meant, nil
	} else if !slices.Contains(c.Words, word) {
		return "", Usagef("unknown %s %q; %s", c.kind, text, Suggest(word, c.Words))
	}
	return word, nil
}
