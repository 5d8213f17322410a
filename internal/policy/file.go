package policy

import (
	"bytes"
	"errors"
	"io"
	"path/filepath"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v4"
)

// MaxFileSize bounds a policy file.
const MaxFileSize = 4 << 20

// Parse reads the content of a policy file. Relative paths in it begin in that file's folder.
func Parse(file string, data []byte) (c Config, err error) {
	c.File = file
	var document yaml.Node
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
		return c, nil
	} else if err != nil {
		return c, syntaxMistake(data, err)
	}
	for {
		var more yaml.Node
		if err := decoder.Decode(&more); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return c, syntaxMistake(data, err)
		} else if len(more.Content) > 0 && !isNull(more.Content[0]) {
			return c, at(more.Content[0], "the file has a second document; put everything into one")
		}
	}
	readers := map[string]reader{
		"check-every":    into(&c.CheckEvery, duration),
		"pause":          into(&c.Pause, flag),
		"interval":       into(&c.Interval, duration),
		"concurrency":    into(&c.Concurrency, count),
		"memory":         into(&c.Memory, size),
		"bytes-per-hour": into(&c.BytesPerHour, size),
		"tables": func(list *yaml.Node) error {
			if list.Kind != yaml.SequenceNode && !isNull(list) {
				return at(list, "tables must be a list, each item of which begins with \"- match:\"")
			}
			for _, item := range list.Content {
				r, err := parseRule(item, filepath.Dir(file))
				if err != nil {
					return err
				}
				c.Rules = append(c.Rules, r)
			}
			return nil
		},
	}
	c.defaults.addTimeKeys(readers)
	err = fields(document.Content[0], readers)
	return c, err
}

// syntaxMistake names the line, and a usual cause if that line or the one before has one.
func syntaxMistake(data []byte, err error) error {
	var failure *yaml.LoadError
	if !errors.As(err, &failure) {
		return err
	}
	line := failure.Mark.Line
	if line == 0 { // bytes that are not text have only an offset
		line = 1 + bytes.Count(data[:min(failure.Mark.Index, len(data))], []byte("\n"))
	}
	lines := bytes.Split(data, []byte("\n"))
	end := min(line, len(lines))
	near := lines[max(0, end-2):end]
	for _, cause := range usualCauses {
		if slices.ContainsFunc(near, cause.sign.Match) {
			return mistake{line, failure.Message + "; " + cause.advice}
		}
	}
	return mistake{line, failure.Message}
}

var usualCauses = []struct {
	sign   *regexp.Regexp
	advice string
}{
	{regexp.MustCompile(`:\s+\*`), "a pattern that begins with * needs quotes"},
	{regexp.MustCompile(`^ *\t`), "indent with spaces, not tabs"},
	{regexp.MustCompile("^```"), "remove the lines of backticks"},
	{regexp.MustCompile(`[:-]\x{a0}`), "replace the no-break space with a plain one"},
}
