package service

import (
	"fmt"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"

	"lakecomb/internal/demo"
	"lakecomb/internal/fixture"
)

func TestRoutes(t *testing.T) {
	s := serve(t, newWarehouse(t, "a", "<b>"), "tables: [{match: a, skip: true}]")
	s.await("<b>", stateInShape)
	for _, c := range []struct {
		token, url, authorization string
		status                    int
		text                      string
	}{
		{"", "http://localhost/metrics", "", 200, `lakecomb_runs_total{command="optimize",outcome="committed"} 1`},
		{"", "http://localhost/metrics", "", 200, `lakecomb_table_files{table="<b>"} 1`},
		{"", "http://localhost/metrics", "", 200, `lakecomb_tables{state="in shape"} 1`},
		{"", "http://localhost/metrics", "", 200, `lakecomb_tables{state="waiting"} 0`},
		{"", "http://127.0.0.1:1/api/tables", "", 200, `"name":"a","state":"skipped"`},
		{"", "http://[::1]:1/api/table?name=a", "", 200, `"files_to_rewrite":4`},
		{"", "http://localhost/api/table?name=../a", "", 404, "no such table"},
		{"", "http://localhost/", "", 200, "&lt;b&gt;</a>"},
		{"", "http://localhost/?page=-3&order=%00&search=%22%3E", "", 200, `value="&#34;&gt;"`},
		{"", "http://localhost/table?name=%3Cb%3E", "", 200, "4 → 1"},
		{"", "http://other.example/api/tables", "", 403, "localhost"},
		{"hush", "http://other.example/healthz", "", 200, "ok"},
		{"hush", "http://localhost/metrics", "", 401, "token"},
		{"hush", "http://localhost/", "Bearer wrong", 401, "token"},
		{"hush", "http://other.example/api/runs", "Bearer hush", 200, `"files_before":4`},
		{"hush", "http://other.example/", "Basic eDpodXNo", 200, "Recent runs"},
	} {
		if w := s.get(c.token, c.url, c.authorization); w.Code != c.status || !strings.Contains(w.Body.String(), c.text) {
			t.Errorf("%+v: %d %s", c, w.Code, w.Body)
		}
	}
	w := httptest.NewRecorder()
	if s.Handler("").ServeHTTP(w, httptest.NewRequest("POST", "http://localhost/api/runs", nil)); w.Code != 405 {
		t.Error(w.Code)
	}
}

func TestNamesAreListedAsTheyAre(t *testing.T) {
	const family = "👩\u200d👧"
	s := serve(t, newWarehouse(t, "env=prod/k=v", family), "pause: true")
	s.await("env=prod/k=v", statePaused)
	s.await(family, statePaused)
	s.shows("/", ">env=prod/k=v</a>", ">"+family+"</a>")
}

func TestAnExpiryShowsWhatItDeleted(t *testing.T) {
	root := newWarehouse(t, "a")
	maintain(t, root, "")
	s := serve(t, root, "tables: [{match: a, expire: true}]")
	s.await("a", stateInShape)
	s.shows("/", " deleted", "!→")
}

func TestLevelsAndLogsAreDrawnAndMeasured(t *testing.T) {
	root := t.TempDir()
	fixture.Must(demo.WriteAccounts(t.Context(), filepath.Join(root, "keyed"), "", 200, 3))
	addLogged(t, root+"/logged", 2)
	s := serve(t, root, "")
	s.await("keyed", stateInShape)
	logged := s.await("logged", stateLeftToWriters)
	s.shows("/table?name=keyed", "<h2>Levels", "<b>Sorted runs</b> <span>3 now")
	s.shows("/table?name=logged", "Logs that wait for compaction", "<b>Logs</b>")
	s.shows(
		"/metrics",
		`lakecomb_table_sorted_runs{table="keyed"} 3`,
		`!lakecomb_table_sorted_runs{table="logged"}`,
		fmt.Sprintf(
			`lakecomb_table_log_bytes{table="logged"} %d`,
			logged.LogBytes,
		),
		`lakecomb_table_last_success_age_seconds{table="keyed"}`,
	)
}
