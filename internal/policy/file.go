package policy

import (
	"bytes"
	"errors"
	"io"
	"path/filepath"
	"regexp"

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

// syntaxMistake names the line, and the usual cause where the mistake is at a star.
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
	if line <= len(lines) && unquotedStar.Match(lines[line-1]) {
		return mistake{line, failure.Message + "; a pattern that begins with * needs quotes"}
	}
	return mistake{line, failure.Message}
}

var unquotedStar = regexp.MustCompile(`:\s+\*`)
