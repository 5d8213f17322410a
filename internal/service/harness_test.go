package service

import (
	"cmp"
	"context"
	"log/slog"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"lakecomb"
	"lakecomb/internal/demo"
	"lakecomb/internal/fixture"
	"lakecomb/internal/policy"
)

// newWarehouse has Paimon tables of four files, which keep one snapshot.
func newWarehouse(t *testing.T, names ...string) string {
	root := t.TempDir()
	for _, name := range names {
		addTable(t, filepath.Join(root, name), lakecomb.ImportOptions{
			Options: map[string]string{"snapshot.num-retained.min": "1", "snapshot.num-retained.max": "1"},
		})
	}
	return root
}

func addTable(t *testing.T, dir string, options lakecomb.ImportOptions) {
	source := t.TempDir()
	if err := demo.WriteTrips(t.Context(), source, 4, 50); err != nil {
		t.Fatal(err)
	}
	fixture.Must(lakecomb.Import(t.Context(), source, dir, options))
}

func parse(text string) (policy.Config, error) {
	config, err := policy.Parse("policy.yaml", []byte(text))
	config.Interval = 20 * time.Millisecond
	return config, err
}

func newService(root, text string) *Service {
	return New(root, fixture.Must(parse(text)), slog.New(slog.DiscardHandler))
}

// maintain makes one pass.
func maintain(t *testing.T, root, text string) *Pass {
	return fixture.Must(newService(root, text).Maintain(t.Context(), PassOptions{}))
}

// served is a service that runs until its test ends.
type served struct {
	*Service
	t *testing.T
}

func serve(t *testing.T, root, text string) served {
	s := served{newService(root, text), t}
	ctx, stop := context.WithCancel(t.Context())
	var running errgroup.Group
	running.Go(func() error { return s.Run(ctx, func(int) {}) })
	t.Cleanup(func() {
		stop()
		if err := running.Wait(); err != nil {
			t.Error(err)
		}
	})
	return s
}

func (s served) reload(text string) {
	s.Reload(s.t.Context(), func() (policy.Config, error) { return parse(text) })
}

// await returns a table once it is in a state.
func (s served) await(name, state string) Table {
	s.t.Helper()
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
		tables := s.state()
		if i := slices.IndexFunc(tables, func(t Table) bool { return t.Name == name && t.State == state }); i >= 0 {
			return tables[i]
		}
		if time.Now().After(deadline) {
			s.t.Fatalf("%s is not %s: %s", name, state, s.text("/api/tables"))
		}
	}
}

func (s served) get(token, url, authorization string) *httptest.ResponseRecorder {
	w, r := httptest.NewRecorder(), httptest.NewRequest("GET", url, nil)
	r.Header.Set("Authorization", authorization)
	s.Handler(token).ServeHTTP(w, r)
	return w
}

func (s served) text(path string) string { return s.get("", "http://localhost"+path, "").Body.String() }

// shows demands some texts of a route. One that begins with "!" must be absent.
func (s served) shows(path string, texts ...string) {
	s.t.Helper()
	reply := s.text(path)
	for _, text := range texts {
		if rest, absent := strings.CutPrefix(text, "!"); strings.Contains(reply, rest) == absent {
			_, content, _ := strings.Cut(reply, "</style>")
			s.t.Errorf("%s: %s\n%.6000s", path, text, cmp.Or(content, reply))
		}
	}
}

// outline gives a pass as "table: command command; table: command".
func outline(pass *Pass) string {
	var lines []string
	for _, t := range pass.Tables {
		line := t.Name + ":"
		for _, run := range pass.Runs {
			if run.Table == t.Name {
				line += " " + run.Command
			}
		}
		lines = append(lines, line+" ("+t.State+")")
	}
	return strings.Join(lines, "; ")
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
