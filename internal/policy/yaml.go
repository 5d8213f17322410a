package policy

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"lakecomb/internal/option"
	"lakecomb/internal/text"
)

// mistake is one in a policy file.
type mistake struct {
	line    int
	message string
}

func (m mistake) Error() string { return fmt.Sprintf("line %d: %s", m.line, m.message) }

func at(node *yaml.Node, format string, args ...any) error {
	return mistake{node.Line, fmt.Sprintf(format, args...)}
}

// reader takes the value of one key.
type reader func(*yaml.Node) error

func into[T any](place *T, parse func(*yaml.Node) (T, error)) reader {
	return func(node *yaml.Node) (err error) {
		*place, err = parse(node)
		return err
	}
}

func change[T any](r *Rule, parse func(*yaml.Node) (T, error), set func(*Policy, T)) reader {
	return func(node *yaml.Node) error {
		value, err := parse(node)
		r.changes = append(r.changes, func(p *Policy) { set(p, value) })
		return err
	}
}

func isNull(node *yaml.Node) bool { return node.Kind == yaml.ScalarNode && node.Tag == "!!null" }

func resolved(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// entries visits a mapping's keys and values.
func entries(node *yaml.Node, visit func(key, value *yaml.Node) error) error {
	node = resolved(node)
	if node.Kind != yaml.MappingNode && !isNull(node) {
		return at(node, "there should be keys and values here, as in \"key: value\"")
	}
	seen := map[string]bool{}
	for pair := range slices.Chunk(node.Content, 2) {
		if seen[pair[0].Value] {
			return at(pair[0], "%q is given twice", pair[0].Value)
		}
		seen[pair[0].Value] = true
		if err := visit(pair[0], resolved(pair[1])); err != nil {
			return err
		}
	}
	return nil
}

func keyName(key *yaml.Node) string { return strings.ReplaceAll(strings.ToLower(key.Value), "_", "-") }

// linesOf returns the line of each key of a mapping.
func linesOf(node *yaml.Node) map[string]int {
	lines := map[string]int{}
	for pair := range slices.Chunk(resolved(node).Content, 2) {
		lines[keyName(pair[0])] = pair[0].Line
	}
	return lines
}

func fields(node *yaml.Node, readers map[string]reader) error {
	return entries(node, func(key, value *yaml.Node) error {
		read := readers[keyName(key)]
		if read == nil {
			return at(key, "unknown key %q; %s", key.Value, text.Suggest(key.Value, slices.Sorted(maps.Keys(readers))))
		}
		err := read(value)
		if err != nil && !errors.As(err, new(mistake)) {
			return at(key, "%s: %v", key.Value, err)
		}
		return err
	})
}

func textOf(node *yaml.Node) (string, error) {
	if node.Kind != yaml.ScalarNode || isNull(node) || strings.TrimSpace(node.Value) == "" {
		return "", errors.New("it needs a single value")
	}
	return strings.TrimSpace(node.Value), nil
}

// scalar makes a reader of a value's text.
func scalar[T any](wanted string, parse func(string) (T, bool)) func(*yaml.Node) (T, error) {
	return func(node *yaml.Node) (value T, err error) {
		given, err := textOf(node)
		value, ok := parse(given)
		if err == nil && !ok {
			err = fmt.Errorf("%q is not %s", given, wanted)
		}
		return value, err
	}
}

var (
	size = scalar("a size above zero, such as 128MB", func(given string) (int64, bool) {
		n, err := text.ParseSize(strings.ReplaceAll(given, "_", ""))
		return n, err == nil && n > 0
	})
	count = scalar("a whole number from 1 to 1000", func(text string) (int, bool) {
		n, err := strconv.Atoi(text)
		return n, err == nil && n > 0 && n <= 1000
	})
	duration = scalar("a time with its unit, such as 30s or 1h", func(text string) (time.Duration, bool) {
		d, ok := option.ParseDuration(text)
		return d, ok && d > 0 && strings.Trim(text, "0123456789 ") != ""
	})
	flag = scalar("true or false", func(text string) (bool, bool) {
		value, known := map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}[strings.ToLower(text)]
		return value, known
	})
)

func oneOf[T ~string](choice option.Choice) func(*yaml.Node) (T, error) {
	return scalar("one of "+strings.Join(choice.Words, ", "), func(text string) (T, bool) {
		word, err := choice.Parse(text)
		return T(word), err == nil
	})
}

// columns takes a list, or one value with commas.
func columns(node *yaml.Node) (names []string, err error) {
	if node.Kind != yaml.SequenceNode {
		list, err := textOf(node)
		return text.SplitList(list), err
	}
	for _, item := range node.Content {
		name, err := textOf(resolved(item))
		if err != nil {
			return nil, err
		}
		names = append(names, name)
	}
	return names, nil
}

func pairs(node *yaml.Node) (map[string]string, error) {
	values := map[string]string{}
	return values, entries(node, func(key, value *yaml.Node) (err error) {
		if values[key.Value], err = textOf(value); err != nil {
			return at(key, "%s: %v", key.Value, err)
		}
		return nil
	})
}
