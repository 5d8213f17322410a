package paimon

import (
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"lakecomb/internal/option"
	"lakecomb/internal/table"
)

// partitionClock reads the time that a partition's values stand for.
type partitionClock struct {
	// paths spells values as Java's toString does.
	paths pathRules
	// pattern has "$column" in the place of each value.
	pattern string
	// shape has a group for each unit of time, named after its letter in Java's patterns.
	shape *regexp.Regexp
}

var usualTimeShape = regexp.MustCompile(
	`^(?P<y>\d{4})-(?P<M>\d\d?)-(?P<d>\d\d?)(?: (?P<H>\d\d?):(?P<m>\d\d?):(?P<s>\d\d?)(?:\.\d{1,9})?)?$`,
)

func newPartitionClock(o *option.Reader, paths pathRules) (*partitionClock, error) {
	paths.legacy = true
	c := &partitionClock{
		paths:   paths,
		pattern: o.Text("$"+paths.fields[0].Name, "partition.timestamp-pattern"),
		shape:   usualTimeShape,
	}
	if _, formatter, set := o.LookUp("partition.timestamp-formatter"); set {
		var known bool
		if c.shape, known = timeShape(formatter); !known {
			return nil, table.Unsupportedf(
				"partition.timestamp-formatter %q is not supported: it must have yyyy, MM and dd, and may have HH, mm, ss and S",
				formatter,
			)
		}
	}
	return c, nil
}

// formatterPart is quoted text, a run of one letter that is supported, or any other character.
var formatterPart = regexp.MustCompile(`(?s)'[^']+'|y+|u+|M+|d+|H+|m+|s+|S+|.`)

func timeShape(formatter string) (*regexp.Regexp, bool) {
	var shape strings.Builder
	for _, part := range formatterPart.FindAllString(formatter, -1) {
		letter := part[:1]
		switch {
		case part == "yyyy" || part == "uuuu":
			shape.WriteString(`(?P<y>\d{4})`)
		case strings.Contains("MdHms", letter) && len(part) <= 2:
			shape.WriteString(`(?P<` + letter + `>\d{` + strconv.Itoa(len(part)) + `,2})`)
		case letter == "S":
			shape.WriteString(`\d{` + strconv.Itoa(len(part)) + `}`)
		case letter == "'" && len(part) > 1:
			shape.WriteString(regexp.QuoteMeta(strings.Trim(part, "'")))
		case strings.ToLower(letter) != strings.ToUpper(letter) || strings.Contains("'[]{}#", letter):
			return nil, false
		default:
			shape.WriteString(regexp.QuoteMeta(part))
		}
	}
	compiled, err := regexp.Compile("^" + shape.String() + "$")
	return compiled, err == nil && min(compiled.SubexpIndex("y"), compiled.SubexpIndex("M"), compiled.SubexpIndex("d")) > 0
}

// timeOf returns false for a partition with a null, and for one that is not a true time of the expected shape.
func (c *partitionClock) timeOf(values []table.Value) (time.Time, bool) {
	if slices.ContainsFunc(values, func(v table.Value) bool { return v.Null }) {
		return time.Time{}, false
	}
	var pairs [][]string
	for i, field := range c.paths.fields {
		pairs = append(pairs, []string{"$" + field.Name, c.paths.javaText(field.Type, values[i])})
	}
	slices.SortStableFunc(pairs, func(a, b []string) int { return len(b[0]) - len(a[0]) }) // one name may begin another
	parts := c.shape.FindStringSubmatch(strings.NewReplacer(slices.Concat(pairs...)...).Replace(c.pattern))
	if parts == nil {
		return time.Time{}, false
	}
	var units [6]int
	for i, letter := range "yMdHms" {
		if group := c.shape.SubexpIndex(string(letter)); group > 0 {
			units[i], _ = strconv.Atoi(parts[group]) // it is digits, or absent
		}
	}
	at := time.Date(units[0], time.Month(units[1]), units[2], units[3], units[4], units[5], 0, time.UTC)
	return at, units == [6]int{at.Year(), int(at.Month()), at.Day(), at.Hour(), at.Minute(), at.Second()}
}
