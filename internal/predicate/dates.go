package predicate

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

// atRelative reports whether a value follows that depends on the clock.
func (p *parser) atRelative() bool {
	following, _ := scan(p.text, p.next)
	return p.token.is("CURRENT_DATE", "CURRENT_TIMESTAMP") || p.token.is("NOW", "DATE_FORMAT", "DATE_SUB") && following.is("(")
}

// relative reads such a value, in Spark's words, and returns it as the literal that it now stands for:
//
//	current_date - 7
//	current_timestamp - interval '36' hours
//	date_format(date_sub(current_date(), 7), 'yyyyMMdd')
func (p *parser) relative() token {
	literal := token{kind: stringToken, at: p.token.at}
	if !p.accept("DATE_FORMAT") {
		at, layout := p.moment()
		literal.text, literal.relative = at.Format(layout), true
		return literal
	}
	p.require("(")
	at, _ := p.moment()
	p.require(",")
	if p.token.kind != stringToken && p.token.kind != quotedToken {
		p.expected("a pattern such as 'yyyyMMdd'")
	}
	pattern := p.advance()
	literal.text = patternPart.ReplaceAllStringFunc(pattern.text, func(part string) string {
		layout, known := patternLayouts[part]
		if !known {
			p.fail(pattern, "%q is not one of yyyy, MM, dd, HH, mm and ss", part)
		}
		return at.Format(layout)
	})
	p.require(")")
	return literal
}

var (
	patternPart    = regexp.MustCompile(`y+|M+|d+|H+|m+|s+|\pL+`)
	patternLayouts = map[string]string{"yyyy": "2006", "MM": "01", "dd": "02", "HH": "15", "mm": "04", "ss": "05"}
)

// moment returns a time, and the layout that shows all of it.
func (p *parser) moment() (at time.Time, layout string) {
	subtracts := p.accept("DATE_SUB")
	if subtracts {
		p.require("(")
	}
	at, layout = p.now, time.DateTime
	if p.accept("CURRENT_DATE") {
		at, layout = time.Date(at.Year(), at.Month(), at.Day(), 0, 0, 0, 0, at.Location()), time.DateOnly
	} else if !p.accept("CURRENT_TIMESTAMP", "NOW") {
		p.expected("current_date or current_timestamp")
	}
	if p.accept("(") {
		p.require(")")
	}
	if subtracts {
		p.require(",")
		at, layout = at.AddDate(0, 0, -p.amount(p.advance())), time.DateOnly
		p.require(")")
	}
	// Without a space, the sign is part of the number.
	if p.token.kind == numberToken && strings.ContainsAny(p.token.text[:1], "+-") {
		return at.AddDate(0, 0, p.amount(p.advance())), layout
	}
	sign := 1
	if p.accept("-") {
		sign = -1
	} else if !p.accept("+") {
		return at, layout
	}
	if !p.accept("INTERVAL") {
		return at.AddDate(0, 0, sign*p.amount(p.advance())), layout
	}
	return p.afterInterval(at, layout, sign)
}

// afterInterval reads "7 days", "'7' day" or "'7 days'".
func (p *parser) afterInterval(at time.Time, layout string, sign int) (time.Time, string) {
	count := p.advance()
	unit := count
	var together bool
	count.text, unit.text, together = strings.Cut(strings.TrimSpace(count.text), " ")
	if !together {
		unit = p.advance()
	}
	n := sign * p.amount(count)
	switch strings.TrimSuffix(strings.ToLower(strings.TrimSpace(unit.text)), "s") {
	case "minute":
		return at.Add(time.Duration(n) * time.Minute), time.DateTime
	case "hour":
		return at.Add(time.Duration(n) * time.Hour), time.DateTime
	case "day":
		return at.AddDate(0, 0, n), layout
	case "week":
		return at.AddDate(0, 0, 7*n), layout
	case "month":
		return addMonths(at, n), layout
	case "year":
		return addMonths(at, 12*n), layout
	}
	p.fail(unit, "expected minutes, hours, days, weeks, months or years")
	return at, layout
}

// addMonths stops at the end of a shorter month, as SQL does.
func addMonths(at time.Time, months int) time.Time {
	moved := at.AddDate(0, months, 0)
	if moved.Day() != at.Day() {
		return moved.AddDate(0, 0, -moved.Day())
	}
	return moved
}

func (p *parser) amount(given token) int {
	const most = 100_000
	n, err := strconv.Atoi(given.text)
	if err != nil || n < -most || n > most {
		p.fail(given, "expected a whole number up to %d", most)
		return 0
	}
	return n
}

// DatesAsText returns the string columns that are compared with a relative date. The comparison
// is right only if their values are spelt as 2026-01-31 is.
func (p Predicate) DatesAsText() (columns []int) {
	if p.dateAsText {
		return []int{p.Column}
	}
	for _, term := range p.Terms {
		columns = append(columns, term.DatesAsText()...)
	}
	return columns
}
