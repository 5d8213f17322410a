package cli

import (
	"bytes"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/mattn/go-runewidth"
)

// page is text for a terminal. Everything on it passes through safe.
type page struct{ bytes.Buffer }

func (p *page) line(format string, args ...any) {
	p.WriteString(safe(fmt.Sprintf(format, args...)) + "\n")
}

// grid writes a table whose first column is a label and whose others are figures.
// The columns from figures on, if there are any, are words again.
func (p *page) grid(figures int, rows ...[]string) {
	var widths []int
	for _, row := range rows {
		for i := range row {
			if row[i] = safe(row[i]); i == len(widths) {
				widths = append(widths, 0)
			}
			widths[i] = max(widths[i], runewidth.StringWidth(row[i]))
		}
	}
	for _, row := range rows {
		var line string
		for i, cell := range row {
			if i == 0 || i > figures {
				line += "  " + runewidth.FillRight(cell, widths[i])
			} else {
				line += "  " + runewidth.FillLeft(cell, widths[i])
			}
		}
		p.WriteString(strings.TrimRight(line, " ") + "\n")
	}
}

// safe escapes whatever a terminal would obey rather than show, since names and values come from tables.
func safe(text string) string {
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if unicode.IsGraphic(r) && (r != utf8.RuneError || size > 1) {
			out.WriteString(text[:size])
		} else {
			out.WriteString(strings.Trim(strconv.Quote(text[:size]), `"`))
		}
		text = text[size:]
	}
	return out.String()
}

func safeLines(text string) string {
	lines := strings.Split(text, "\n")
	for i := range lines {
		lines[i] = safe(lines[i])
	}
	return strings.Join(lines, "\n")
}

// number groups the digits in threes.
func number[N int | int64](n N) string {
	digits := strconv.FormatInt(int64(n), 10)
	for at := len(digits) - 3; at > 0; at -= 3 {
		digits = digits[:at] + "," + digits[at:]
	}
	return digits
}

var plainWord = regexp.MustCompile(`^[\pL\pN_./:=,@%+-]+$`)

// shellWord quotes text for a command that the user may copy.
func shellWord(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
