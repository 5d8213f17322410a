package service

import (
	"bytes"
	"errors"
	"io"
	"maps"
	"regexp"
	"strings"
	"time"

	"lakecomb/internal/option"

	"go.yaml.in/yaml/v4"

	"lakecomb"
)

// Config is the limits of a service and its policy for tables. A zero value is the default.
type Config struct {
	Interval    time.Duration
	Concurrency int
	// Memory is for all runs together.
	Memory       int64
	BytesPerHour int64
	// Base is the policy of a table that no rule matches.
	Base  Policy
	rules []rule
}

// Policy is what is done to a table.
type Policy struct {
	Open     lakecomb.OpenOptions
	Optimize lakecomb.OptimizeOptions
	Order    lakecomb.ManifestOrder

	Skip, NoOptimize, NoManifests, Expire, ExpirePartitions bool
	// Compact says whether a primary-key or merge-on-read table is compacted. If it is nil, one is if its writers do not compact.
	Compact *bool
}

// compactOptions are those of optimize that apply.
func (p Policy) compactOptions() lakecomb.CompactOptions {
	o := p.Optimize
	return lakecomb.CompactOptions{
		TargetFileSize: o.TargetFileSize, Where: o.Where, Idle: o.Idle, OldestFirst: o.OldestFirst, MaxGroupSize: o.MaxGroupSize,
		MaxBytes: o.MaxBytes, Memory: o.Memory, TempDir: o.TempDir, DryRun: o.DryRun, Dispatcher: o.Dispatcher,
	}
}

// rule changes the policy of the tables that match a pattern.
type rule struct {
	pattern *regexp.Regexp
	changes []func(*Policy)
}

// policyOf applies every rule that matches, in order. A table in "db.db/trips" also goes by "db.trips".
func (c *Config) policyOf(name string) Policy {
	policy := c.Base
	for _, r := range c.rules {
		if r.pattern.MatchString(name) || r.pattern.MatchString(strings.Replace(name, ".db/", ".", 1)) {
			for _, change := range r.changes {
				change(&policy)
			}
		}
	}
	return policy
}

// MaxConfigSize bounds a policy file.
const MaxConfigSize = 4 << 20

// ParseConfig reads a policy file.
func ParseConfig(data []byte) (c Config, err error) {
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
	return c, fields(document.Content[0], map[string]reader{
		"interval":       into(&c.Interval, duration),
		"concurrency":    into(&c.Concurrency, count),
		"memory":         into(&c.Memory, size),
		"bytes-per-hour": into(&c.BytesPerHour, size),
		"tables": func(list *yaml.Node) error {
			if list.Kind != yaml.SequenceNode && !isNull(list) {
				return at(list, "tables must be a list, each item of which begins with \"- match:\"")
			}
			for _, item := range list.Content {
				r, err := parseRule(item)
				if err != nil {
					return err
				}
				c.rules = append(c.rules, r)
			}
			return nil
		},
	})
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

func parseRule(node *yaml.Node) (r rule, err error) {
	err = fields(node, map[string]reader{
		"match":             into(&r.pattern, pattern),
		"skip":              change(&r, flag, func(p *Policy, v bool) { p.Skip = v }),
		"optimize":          change(&r, flag, func(p *Policy, v bool) { p.NoOptimize = !v }),
		"manifests":         change(&r, flag, func(p *Policy, v bool) { p.NoManifests = !v }),
		"expire":            change(&r, flag, func(p *Policy, v bool) { p.Expire = v }),
		"compact":           change(&r, flag, func(p *Policy, v bool) { p.Compact = &v }),
		"expire-partitions": change(&r, flag, func(p *Policy, v bool) { p.ExpirePartitions = v }),
		"by":                change(&r, columns, func(p *Policy, v []string) { p.Optimize.By = v }),
		"layout": change(
			&r,
			oneOf[lakecomb.Layout](option.Layouts()),
			func(p *Policy, v lakecomb.Layout) { p.Optimize.Layout = v },
		),
		"target-file-size": change(&r, size, func(p *Policy, v int64) { p.Optimize.TargetFileSize = v }),
		"small-file-size":  change(&r, size, func(p *Policy, v int64) { p.Optimize.SmallFileSize = v }),
		"max-group-size":   change(&r, size, func(p *Policy, v int64) { p.Optimize.MaxGroupSize = v }),
		"max-bytes":        change(&r, size, func(p *Policy, v int64) { p.Optimize.MaxBytes = v }),
		"where":            change(&r, textOf, func(p *Policy, v string) { p.Optimize.Where = v }),
		"idle":             change(&r, duration, func(p *Policy, v time.Duration) { p.Optimize.Idle = v }),
		"oldest-first":     change(&r, flag, func(p *Policy, v bool) { p.Optimize.OldestFirst = v }),
		"manifest-order": change(
			&r,
			oneOf[lakecomb.ManifestOrder](option.Orders()),
			func(p *Policy, v lakecomb.ManifestOrder) { p.Order = v },
		),
		"lock": change(
			&r,
			oneOf[lakecomb.Lock](option.Locks()),
			func(p *Policy, v lakecomb.Lock) { p.Open.Lock = v },
		),
		"options": change(&r, pairs, func(p *Policy, v map[string]string) {
			merged := map[string]string{}
			maps.Copy(merged, p.Open.Options)
			maps.Copy(merged, v)
			p.Open.Options = merged
		}),
	})
	if err == nil && r.pattern == nil {
		return r, at(node, "the rule has no match")
	}
	return r, err
}
