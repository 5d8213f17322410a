package service

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"lakecomb"
	"lakecomb/internal/demo"
	"lakecomb/internal/fixture"
	"lakecomb/internal/format/formattest"
)

const policyFile = `# limits
interval: 30s
memory: 2GB
bytes-per-hour: 100 GiB
tables:
  - match: "*"
    target-file-size: 128MB
    options: {file.compression: gzip}
  - match: db.trip?
    by: [pickup, fare]
    expire: true
    options:
      compaction.min.file-num: 5
`

func TestAPolicyAsPeopleSaveIt(t *testing.T) {
	for _, text := range []string{
		policyFile, "\ufeff" + strings.ReplaceAll(policyFile, "\n", "\r\n"), "---\n" + policyFile + "---\n",
		strings.NewReplacer("128MB", "134217728", "2GB", "'2048 mb'", "[pickup, fare]", "pickup, fare", "true", "yes", "per-hour", "per_hour").Replace(policyFile),
	} {
		c, err := ParseConfig([]byte(text))
		if err != nil {
			t.Fatal(err)
		}
		trips, other := c.policyOf("db.db/trips"), c.policyOf("raw/events")
		if c.Interval != 30*time.Second || c.Memory != 2<<30 || c.BytesPerHour != 100<<30 ||
			trips.Optimize.TargetFileSize != 128<<20 ||
			!slices.Equal(trips.Optimize.By, []string{"pickup", "fare"}) ||
			!trips.Expire ||
			len(trips.Open.Options) != 2 ||
			other.Expire ||
			other.Optimize.TargetFileSize != 128<<20 ||
			len(other.Open.Options) != 1 {
			t.Errorf("%+v\n%+v\n%+v", c, trips, other)
		}
	}
	if _, err := ParseConfig([]byte("# nothing yet\n")); err != nil {
		t.Error(err)
	}
}

func TestAMistakeIsReportedWithItsLine(t *testing.T) {
	for change, want := range map[[2]string]string{
		{"interval: 30s", "interval: 30"}:       `line 2: interval: "30" is not a time with its unit`,
		{"memory", "memroy"}:                    `line 3: unknown key "memroy"; did you mean "memory"?`,
		{"128MB", "128 apples"}:                 `line 7: target-file-size: "128 apples" is not a size`,
		{"expire: true", "layout: spiral"}:      `line 11: layout: "spiral" is not one of auto, pack`,
		{"expire: true", "by: x"}:               `line 11: "by" is given twice`,
		{"match: db.trip?", "skip: true"}:       "line 9: the rule has no match",
		{`"*"`, "*"}:                            "line 6: ",
		{"    expire", "\texpire"}:              "line 1",
		{"file-num: 5", "file-num: [5]"}:        "line 13: compaction.min.file-num: it needs a single value",
		{"# limits", "a: b: c"}:                 "line 1: ",
		{"tables:", "---\ntables:"}:             "line 6: the file has a second document",
		{"match: db.trip?", "match: *_archive"}: "line 9: ",
	} {
		if _, err := ParseConfig(
			[]byte(strings.Replace(policyFile, change[0], change[1], 1)),
		); err == nil ||
			!strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: %v", change, err)
		}
	}
}

func due(name string, gain, bytes int64, since time.Time) *watched {
	return &watched{
		Table: Table{Name: name, ExpectedGain: gain, PendingBytes: bytes, DueSince: since},
		due:   dueJobs{optimize: true},
	}
}

func TestTheTableThatGainsLeastStillGetsItsTurn(t *testing.T) {
	now, q := time.Now(), new(queue)
	tables := map[string]*watched{
		"dull": due("dull", 0, 10, now),
		"good": due("good", 50, 10, now.Add(1)),
		"best": due("best", 90, 10, now.Add(2)),
	}
	var order []string
	for range 6 {
		next, _ := q.next(tables, now)
		now = now.Add(time.Minute)
		order, next.DueSince = append(order, next.Name), now // it is due again at once
	}
	if got := strings.Join(order, " "); got != "best dull best good best dull" {
		t.Error(got)
	}
}

func TestNoHourHasMoreThanItsBytes(t *testing.T) {
	start, q := time.Now(), &queue{limit: 100}
	tables := map[string]*watched{"large": due("large", 0, 90, start), "small": due("small", 90, 30, start.Add(1))}
	var began []string
	for minute := range 130 {
		now := start.Add(time.Duration(minute) * time.Minute)
		if next, _ := q.next(tables, now); next != nil {
			began, next.DueSince = append(began, fmt.Sprint(next.Name, minute)), now.Add(2)
		}
	}
	if got := strings.Join(began, " "); got != "small0 large60 small120" {
		t.Error(got)
	}
}

// serveUntil runs a service on two Paimon tables of four files, until one of its replies has a text.
func serveUntil(t *testing.T, policy, path, text string) (*Service, string) {
	root, source := t.TempDir(), t.TempDir()
	if err := demo.WriteTrips(t.Context(), source, 4, 50); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"a", "<b>"} {
		retention := map[string]string{"snapshot.num-retained.min": "1", "snapshot.num-retained.max": "1"}
		fixture.Must(lakecomb.Import(t.Context(), source, filepath.Join(root, name), lakecomb.ImportOptions{Options: retention}))
	}
	return serveFolderUntil(t, root, policy, path, text), root
}

func serveFolderUntil(t *testing.T, root, policy, path, text string) *Service {
	s := New(
		lakecomb.NewWarehouse(root, lakecomb.OpenOptions{}),
		fixture.Must(ParseConfig([]byte("interval: 20ms\n"+policy))),
		slog.New(slog.DiscardHandler),
	)
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	go func() {
		for ; ctx.Err() == nil && !strings.Contains(get(s, "", "http://localhost"+path, "").Body.String(), text); time.Sleep(10 * time.Millisecond) {
		}
		stop()
	}()
	if err := s.Run(ctx, func(int) {}); err != nil || ctx.Err() != context.Canceled {
		t.Fatal(err, get(s, "", "http://localhost/api/tables", "").Body)
	}
	return s
}

func get(s *Service, token, url, authorization string) *httptest.ResponseRecorder {
	w, r := httptest.NewRecorder(), httptest.NewRequest("GET", url, nil)
	r.Header.Set("Authorization", authorization)
	s.Handler(token).ServeHTTP(w, r)
	return w
}

func TestSnapshotsExpireOnlyWhereThatIsAsked(t *testing.T) {
	_, root := serveUntil(t, "tables: [{match: a, expire: true}]", "/api/runs", `"command":"expire"`)
	for name, kept := range map[string]bool{"a": false, "<b>": true} {
		if _, err := os.Stat(filepath.Join(root, name, "snapshot", "snapshot-1")); (err == nil) != kept {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestPrimaryKeyTablesAreCompactedUnlessTheirWritersDoIt(t *testing.T) {
	root := t.TempDir()
	for _, name := range []string{"asked", "busy", "forbidden", "left"} {
		fixture.Must(demo.WriteAccounts(t.Context(), filepath.Join(root, name), "", 200, 7))
	}
	policy := `tables:
  - {match: asked, compact: true, options: {write-only: false}}
  - {match: busy, options: {write-only: false}}
  - {match: forbidden, compact: false}
  - {match: left, skip: true}`
	serveFolderUntil(t, root, policy, "/api/runs", `"table":"asked","command":"compact"`)
	s := serveFolderUntil(
		t,
		root,
		strings.Replace(policy, "skip: true", "expire: true", 1),
		"/api/runs",
		`"table":"left","command":"compact"`,
	)
	for name, compacted := range map[string]bool{"asked": true, "busy": false, "forbidden": false, "left": true} {
		if _, err := os.Stat(filepath.Join(root, name, "snapshot", "snapshot-8")); (err == nil) != compacted {
			t.Errorf("%s: %v", name, err)
		}
	}
	if tables := get(
		s,
		"",
		"http://localhost/api/tables",
		"",
	).Body.String(); strings.Count(
		tables,
		"its writers compact it",
	) != 1 {
		t.Error(tables)
	}
}

func TestAHudiTablesServicesAreTakenOverOnlyWhereTheyAreHandedOver(t *testing.T) {
	root := t.TempDir()
	for _, name := range []string{"busy", "left"} {
		l := formattest.NewLogged(t, 9, 10)
		for range 35 {
			l.Write(1, 30)
		}
		if err := os.Rename(l.Dir, filepath.Join(root, name)); err != nil {
			t.Fatal(err)
		}
	}
	before := fixture.Contents(t, filepath.Join(root, "busy"))
	policy := `tables:
  - {match: "*", expire: true}
  - {match: left, options: {hoodie.table.services.enabled: false}}`
	s := serveFolderUntil(t, root, policy, "/api/runs", `"table":"left","command":"expire"`)
	runs := get(s, "", "http://localhost/api/runs", "").Body.String()
	if !strings.Contains(runs, `"table":"left","command":"compact"`) ||
		!maps.Equal(before, fixture.Contents(t, filepath.Join(root, "busy"))) {
		t.Error(runs)
	}
}

func TestARunKeepsItsNotices(t *testing.T) {
	s, _ := serveUntil(t, "tables: [{match: a, by: [fare], target-file-size: 1KB}]", "/api/runs", `"table":"a"`)
	if runs := get(s, "", "http://localhost/api/runs", "").Body.String(); !strings.Contains(runs, `"notices":["`) {
		t.Error(runs)
	}
}

func TestRoutes(t *testing.T) {
	s, _ := serveUntil(
		t,
		"tables: [{match: a, skip: true}]",
		"/metrics",
		`lakecomb_runs_total{command="optimize",outcome="committed"} 1`,
	)
	for _, c := range []struct {
		token, url, authorization string
		status                    int
		text                      string
	}{
		{"", "http://localhost/metrics", "", 200, `lakecomb_table_files{table="<b>"} 1`},
		{"", "http://127.0.0.1:1/api/tables", "", 200, `"name":"a","state":"skipped"`},
		{"", "http://[::1]:1/api/table?name=a", "", 200, `"files_to_rewrite":4`},
		{"", "http://localhost/api/table?name=../a", "", 404, "no such table"},
		{"", "http://localhost/", "", 200, "&lt;b&gt;</a>"},
		{"", "http://localhost/table?name=%3Cb%3E", "", 200, "4 → 1"},
		{"", "http://other.example/api/tables", "", 403, "localhost"},
		{"hush", "http://other.example/healthz", "", 200, "ok"},
		{"hush", "http://localhost/metrics", "", 401, "token"},
		{"hush", "http://localhost/", "Bearer wrong", 401, "token"},
		{"hush", "http://other.example/api/runs", "Bearer hush", 200, `"files_before":4`},
		{"hush", "http://other.example/", "Basic eDpodXNo", 200, "Recent runs"},
	} {
		if w := get(s, c.token, c.url, c.authorization); w.Code != c.status || !strings.Contains(w.Body.String(), c.text) {
			t.Errorf("%+v: %d %s", c, w.Code, w.Body)
		}
	}
	w := httptest.NewRecorder()
	if s.Handler("").ServeHTTP(w, httptest.NewRequest("POST", "http://localhost/api/runs", nil)); w.Code != 405 {
		t.Error(w.Code)
	}
}
