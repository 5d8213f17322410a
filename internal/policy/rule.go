package policy

import (
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"lakecomb/internal/text"
)

// Subject is a table, as rules see it.
type Subject struct {
	// Name is the warehouse's for it, and Location is absolute or empty. Format is empty if it is not known.
	Name, Location, Format string
}

// Qualified returns "db.trips" for a table in a folder "db.db", wherever the warehouse's root is, and else nothing.
func (s Subject) Qualified() string {
	parent, name := path.Split(strings.TrimSuffix(s.Location, "/"))
	if database, found := strings.CutSuffix(path.Base(parent), ".db"); found {
		return database + "." + name
	}
	return ""
}

func (s Subject) names() []string {
	names := []string{s.Name, strings.Replace(s.Name, ".db/", ".", 1)}
	if qualified := s.Qualified(); qualified != "" {
		names = append(names, qualified)
	}
	return names
}

// Rule changes the policy of the tables that match a pattern and have a format. It may lack either.
type Rule struct {
	Match
	// Protects is set if a table that the rule misses could lose more than it otherwise would.
	Protects bool

	pattern *regexp.Regexp
	changes []func(*Policy)
	lines   map[string]int
}

func (r *Rule) apply(policy *Policy) {
	for _, change := range r.changes {
		change(policy)
	}
	maps.Copy(policy.Lines, r.lines)
}

// Matches reports whether the rule applies to a table.
func (r *Rule) Matches(s Subject) bool {
	return (r.Format == "" || r.Format == s.Format) && (r.pattern == nil || slices.ContainsFunc(s.names(), r.pattern.MatchString))
}

// Pattern compiles one with * and ?.
func Pattern(text string) (*regexp.Regexp, error) {
	return regexp.Compile("^(?s:" + strings.NewReplacer(`\*`, ".*", `\?`, ".").Replace(regexp.QuoteMeta(text)) + ")$")
}

// Choose returns a rule that only matches.
func Choose(pattern string) (*Rule, error) {
	compiled, err := Pattern(pattern)
	return &Rule{Match: Match{Match: pattern}, pattern: compiled}, err
}

// Unmatched is a rule that matches no table.
type Unmatched struct {
	Match
	Protects bool `json:"protects"`
	// Hint is the likely cause.
	Hint string `json:"hint"`
}

func (u Unmatched) String() string {
	message := fmt.Sprintf("the rule at %s matches no table; %s", u.Match, u.Hint)
	if u.Protects {
		message += ". It protects tables, so nothing is deleted from any table until it is corrected or removed"
	}
	return message
}

// Unmatched returns the rules that match none of some tables.
func (c *Config) Unmatched(subjects []Subject) (unmatched []Unmatched) {
	for _, rule := range c.Rules {
		if !slices.ContainsFunc(subjects, rule.Matches) {
			unmatched = append(unmatched, Unmatched{rule.Match, rule.Protects, rule.WhyUnmatched(subjects)})
		}
	}
	return unmatched
}

// WhyUnmatched returns the likely cause for a rule that matches none of some tables.
func (r *Rule) WhyUnmatched(subjects []Subject) string {
	if len(subjects) == 0 {
		return "there are no tables"
	}
	if r.pattern == nil {
		return "none has that format"
	}
	given := r.Match.Match
	if strings.ContainsAny(given, "‘’‚“”„«»") {
		return "it has curly quotes, as word processors make them; type straight ones"
	}
	anyCase := regexp.MustCompile("(?i)" + r.pattern.String())
	var names []string
	for _, s := range subjects {
		if slices.ContainsFunc(s.names(), r.pattern.MatchString) {
			return fmt.Sprintf("%q has that name, but not that format", s.Name)
		}
		if i := slices.IndexFunc(s.names(), anyCase.MatchString); i >= 0 {
			return fmt.Sprintf("%q differs in letter case", s.names()[i])
		}
		if strings.HasSuffix(given, "/"+s.Name) || strings.HasSuffix(given, "."+s.Name) || strings.HasSuffix(s.Name, "/"+given) {
			return fmt.Sprintf("names begin at the warehouse's root, as %q does", s.Name)
		}
		names = append(names, s.names()...)
	}
	if near, found := text.Nearest(given, names); found {
		return fmt.Sprintf("did you mean %q?", near)
	}
	return fmt.Sprintf("the tables have names such as %q", subjects[0].Name)
}
