package rest

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path"
	"testing"
	"time"

	"lakecomb/internal/catalog"
	"lakecomb/internal/fixture"
)

// serve answers the first requests for a path with some statuses, and then as a catalog with one table would.
func serve(t *testing.T, failures map[string][]int) catalog.Catalog {
	replies := map[string]string{
		"/v1/config":                            `{"overrides": {"prefix": "p"}}`,
		"/v1/p/databases":                       `{"databases": ["db"]}`,
		"/v1/p/databases/db/tables":             `{"tables": ["a"], "nextPageToken": "2"}`,
		"/v1/p/databases/db/tables?pageToken=2": `{"tables": ["b"]}`,
		"/v1/p/databases/db/tables/a":           `{"id": "1", "path": "s3://lake/a"}`,
		"/v1/p/databases/db/tables/a/commit":    `{"success": true}`,
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply, found := replies[r.URL.String()]
		switch name := path.Base(r.URL.Path); {
		case r.Header.Get("Authorization") != "Bearer hush":
			http.Error(w, r.Header.Get("Authorization"), http.StatusUnauthorized)
		case len(failures[name]) > 0:
			http.Error(w, "the token hush is no good", failures[name][0])
			failures[name] = failures[name][1:]
		case !found:
			http.NotFound(w, r)
		default:
			fmt.Fprint(w, reply)
		}
	}))
	t.Cleanup(server.Close)
	return fixture.Must(Open(t.Context(), server.URL, map[string]string{"token": "hush"}))
}

func TestAListingFollowsItsPagesThroughPassingFailures(t *testing.T) {
	listing, err := serve(t, map[string][]int{"tables": {429, 503}}).List(t.Context())
	if err != nil || fmt.Sprint(listing.Names) != "[db.a db.b]" {
		t.Error(listing, err)
	}
}

func TestErrorsLeaveOutTheServersWords(t *testing.T) {
	c := serve(t, map[string][]int{"a": {403}})
	for name, want := range map[string]string{"a": "the catalog replied 403 Forbidden", "c": "the catalog has no table db.c"} {
		if _, err := c.Find(t.Context(), catalog.Name{Database: "db", Table: name}); fmt.Sprint(err) != want {
			t.Error(err)
		}
	}
}

func TestACommitSaysWhetherAnAttemptWentUnanswered(t *testing.T) {
	for status, want := range map[int][2]bool{429: {true, false}, 502: {true, true}, 400: {false, false}} {
		found := fixture.Must(
			serve(t, map[string][]int{"commit": {status}}).Find(t.Context(), catalog.Name{Database: "db", Table: "a"}),
		)
		taken, unanswered, err := found.Server.Commit(t.Context(), "", catalog.Commit{Snapshot: []byte("{}")})
		if [2]bool{taken, unanswered} != want || (err == nil) != taken {
			t.Errorf("after %d: %v, %v, %v", status, taken, unanswered, err)
		}
	}
}

func TestACallOutlastsARestartAndHeedsRetryAfter(t *testing.T) {
	var busy time.Time
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/v1/config" && busy.IsZero() {
			busy = time.Now()
			w.Header().Set("Retry-After", "1")
			w.WriteHeader(http.StatusTooManyRequests)
		}
		fmt.Fprint(w, "{}")
	})
	first := httptest.NewServer(handler)
	c := fixture.Must(Open(t.Context(), first.URL, nil))
	if _, err := c.List(t.Context()); err != nil || time.Since(busy) < time.Second {
		t.Errorf("%v, after %s", err, time.Since(busy))
	}
	first.Close()
	second := &http.Server{Addr: first.Listener.Addr().String(), Handler: handler}
	defer second.Close()
	time.AfterFunc(5*time.Second, func() { _ = second.ListenAndServe() })
	if _, err := c.List(t.Context()); err != nil {
		t.Error(err)
	}
}
