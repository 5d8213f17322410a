// Package text words things for people: sizes, counts, lists and suggestions. It also makes text from tables
// safe to show. It must not know what a table is.
package text

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// Printable escapes whatever a terminal would obey or a page would hide, since names and values come from tables.
func Printable(text string) string {
	var out strings.Builder
	for previous := ' '; len(text) > 0; {
		r, size := utf8.DecodeRuneInString(text)
		// Persian, the scripts of India and emoji are spelt with joiners. After a Latin letter, one could only hide.
		joins := unicode.Is(unicode.Join_Control, r) && previous > unicode.MaxLatin1 && unicode.IsGraphic(previous)
		previous = r
		if joins || unicode.IsGraphic(r) && (r != utf8.RuneError || size > 1) {
			out.WriteString(text[:size])
		} else {
			out.WriteString(strings.Trim(strconv.Quote(text[:size]), `"`))
		}
		text = text[size:]
	}
	return out.String()
}

// PrintableJSON does the same for encoded JSON, which then means what it did. Its encoder escapes only the
// controls under the space.
func PrintableJSON(encoded []byte) (out []byte) {
	for _, r := range string(encoded) {
		if r < ' ' || unicode.IsGraphic(r) {
			out = utf8.AppendRune(out, r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			out = fmt.Appendf(out, `\u%04x`, unit)
		}
	}
	return out
}

var plainWord = regexp.MustCompile(`^[\pL\pN_./:=,@%+-]+$`)

// ShellWord quotes text for a command that the user may copy.
func ShellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

// FormatNumber groups the digits in threes.
func FormatNumber[N int | int64](n N) string {
	digits := strconv.FormatInt(int64(n), 10)
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

// FormatShare returns a percentage, with a decimal where it is small.
func FormatShare(share float64) string {
	if share < 0.0995 {
		return strconv.FormatFloat(100*share, 'f', 1, 64) + "%"
	}
	return strconv.FormatFloat(100*share, 'f', 0, 64) + "%"
}

// FormatAge returns a time in the largest unit of which it has two.
func FormatAge(seconds float64) string {
	n := int64(seconds)
	switch {
	case n < 120:
		return Count(n, "second")
	case n < 120*60:
		return Count(n/60, "minute")
	case n < 48*3600:
		return Count(n/3600, "hour")
	default:
		return Count(n/86400, "day")
	}
}

// IsBlank reports whether a text has nothing but what Java takes for white space.
func IsBlank(text []byte) bool {
	return !bytes.ContainsFunc(text, func(r rune) bool {
		return (r < 0x1c || r > 0x1f) && (!unicode.IsSpace(r) || strings.ContainsRune("\u0085\u00a0\u2007\u202f", r))
	})
}
