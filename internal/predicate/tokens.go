package predicate

import (
	"regexp"
	"strings"
)

type tokenKind uint8

const (
	endToken tokenKind = iota
	wordToken
	numberToken
	stringToken
	// A word in double quotes is a column before a comparison and a string after one, since both
	// habits are common. A word in backticks is always a column.
	quotedToken
	backtickToken
	symbolToken
	badToken
)

type token struct {
	kind tokenKind
	text string // without quotes
	at   int    // the byte offset in the expression
	// relative marks a date that comes from the clock, and for which no pattern was given.
	relative bool
}

// The groups are in the order of the token kinds.
var tokenPattern = regexp.MustCompile(`^(?:([\pL_$][\pL\pN_$]*)` +
	`|([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)` +
	`|('(?:[^']|'')*')|("(?:[^"]|"")*")|(` + "`(?:[^`]|``)*`" + `)` +
	`|(<=|>=|<>|!=|==|[=<>(),;+-]))`)

// scan returns the token at or after offset, and the offset after it.
func scan(text string, offset int) (token, int) {
	rest := strings.TrimLeft(text[offset:], " \t\r\n\u00a0")
	offset = len(text) - len(rest)
	if rest == "" {
		return token{kind: endToken, at: offset}, offset
	}
	for group, found := range tokenPattern.FindStringSubmatch(rest) {
		if group == 0 || found == "" {
			continue
		}
		t := token{kind: tokenKind(group), text: found, at: offset}
		if t.kind >= stringToken && t.kind <= backtickToken {
			quote := found[:1]
			t.text = strings.ReplaceAll(found[1:len(found)-1], quote+quote, quote)
		}
		return t, offset + len(found)
	}
	return token{kind: badToken, text: rest, at: offset}, len(text)
}

// is reports whether the token is one of the given keywords or symbols.
func (t token) is(words ...string) bool {
	for _, word := range words {
		if (t.kind == wordToken || t.kind == symbolToken) && strings.EqualFold(t.text, word) {
			return true
		}
	}
	return false
}
