// Package report draws tables as HTML pages that load nothing from elsewhere. Whatever comes from
// a table goes through the templates' escaping. It must not know any format.
package report

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"strings"
	"time"

	"lakecomb/internal/text"
)

//go:embed *.html *.css
var files embed.FS

// refresh is the only script. Only the pages of a service have it, and they work without.
//
//go:embed refresh.js
var refresh string

var pages = template.Must(template.New("").Funcs(template.FuncMap{
	"size":        text.FormatSize,
	"share":       text.FormatShare,
	"age":         text.FormatAge,
	"count":       count,
	"number":      text.FormatNumber[int],
	"long":        text.FormatNumber[int64],
	"overdue":     OverdueText,
	"madeBy":      MadeBy,
	"change":      Changes,
	"text":        func(v any) string { return text.Printable(strings.ReplaceAll(fmt.Sprint(v), "\n", " ")) },
	"since":       func(at time.Time) string { return text.FormatAge(max(0, time.Since(at).Seconds())) },
	"clock":       func(at time.Time) string { return at.UTC().Format("2006-01-02 15:04:05") },
	"now":         time.Now,
	"percent":     func(share float64) string { return fmt.Sprintf("%.2f", 100*share) },
	"spreads":     spreads,
	"plot":        newPlot,
	"refresh":     func() template.JS { return template.JS(refresh) },
	"refreshHash": refreshHash,
}).ParseFS(files, "*"))

func count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return text.FormatNumber(n) + " " + noun
}

func refreshHash() string {
	sum := sha256.Sum256([]byte(refresh))
	return base64.StdEncoding.EncodeToString(sum[:])
}

// Tone is how a state looks. The zero value is neutral.
type Tone string

// The tones. A table that is Bad or has a Warning needs its operator.
const (
	Bad     Tone = "bad"
	Warning Tone = "warning"
	Waiting Tone = "waiting"
	Good    Tone = "good"
	Neutral Tone = ""
)

// RunRow is a run that has ended.
type RunRow struct {
	Table, Link, Command, Outcome, Change, Error string
	Tone                                         Tone
	Started                                      time.Time
	Seconds                                      float64
}
