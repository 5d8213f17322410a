package service

import (
	"bytes"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	"github.com/prometheus/client_golang/prometheus/promhttp"

	"lakecomb/internal/report"
	"lakecomb/internal/text"
)

// Handler serves the metrics, the API and the pages. None changes anything. With a token, all but
// /healthz ask for it. Without, they answer only under a loopback name, so that no other site's page
// can reach them by pointing its own name here.
func (s *Service) Handler(token string) http.Handler {
	mux := http.NewServeMux()
	mux.Handle(
		"GET /metrics",
		promhttp.HandlerFor(s.metrics.registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}),
	)
	mux.HandleFunc("GET /api/tables", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusOK, map[string]any{"tables": s.state(), "unmatched_rules": s.troubles().unmatched})
	})
	mux.HandleFunc("GET /api/runs", func(w http.ResponseWriter, _ *http.Request) {
		writeJSON(w, http.StatusOK, map[string]any{"runs": s.recentRuns()})
	})
	pages := &tablePages{service: s, turn: make(chan struct{}, 1)}
	mux.HandleFunc("GET /api/table", func(w http.ResponseWriter, r *http.Request) {
		if page, status := pages.read(r.Context(), r.URL.Query().Get("name"), false); page.Problem != nil {
			writeJSON(w, status, map[string]string{"error": page.Problem.Error()})
		} else {
			writeJSON(w, status, page.Inspection)
		}
	})
	mux.HandleFunc("GET /table", func(w http.ResponseWriter, r *http.Request) {
		page, status := pages.read(r.Context(), r.URL.Query().Get("name"), true)
		writePage(w, status, page.Write)
	})
	mux.HandleFunc("GET /{$}", func(w http.ResponseWriter, r *http.Request) {
		writePage(w, http.StatusOK, s.overview(report.ParseChoice(r.URL.Query())).Write)
	})

	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Cache-Control", "no-store")
		host := (&url.URL{Host: r.Host}).Hostname()
		switch {
		case r.URL.Path == "/healthz":
			_, _ = io.WriteString(w, "ok\n")
		case token == "" && !Loopback(host):
			http.Error(w, "without a token, this service answers only as localhost", http.StatusForbidden)
		case token != "" && !carries(r, token):
			w.Header().Set("WWW-Authenticate", `Basic realm="Lakecomb: the token is the password"`)
			http.Error(w, "give the token, as a bearer token or as a password", http.StatusUnauthorized)
		default:
			mux.ServeHTTP(w, r)
		}
	})
}

// Loopback reports whether only this machine can reach a host.
func Loopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

func carries(r *http.Request, token string) bool {
	_, given, basic := r.BasicAuth()
	if scheme, bearer, _ := strings.Cut(r.Header.Get("Authorization"), " "); !basic && strings.EqualFold(scheme, "bearer") {
		given = bearer
	}
	a := sha256.Sum256([]byte(given))
	b := sha256.Sum256([]byte(token))
	return subtle.ConstantTimeCompare(a[:], b[:]) == 1
}

func writeJSON(w http.ResponseWriter, status int, content any) {
	encoded, err := json.Marshal(content)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(text.PrintableJSON(append(encoded, '\n'))) // only the client can fail it
}

func writePage(w http.ResponseWriter, status int, write func(io.Writer) error) {
	var page bytes.Buffer
	if err := write(&page); err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	_, _ = page.WriteTo(w)
}
