package catalog

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"net"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"lakecomb/internal/storage"
	"lakecomb/internal/table"
)

const (
	restAttempts = 6
	maxReply     = 64 << 20
)

// REST is a table whose server decides which snapshot is its newest.
type REST struct {
	client *http.Client
	// base is the server's address up to the catalog's prefix.
	base    string
	headers http.Header
	name    name
	id      string
}

func newREST(ctx context.Context, address string, options map[string]string, n name) (*REST, error) {
	if err := checkOptions(options, "a REST", "warehouse", "token", "token.provider", "header."); err != nil {
		return nil, err
	}
	if provider := cmp.Or(options["token.provider"], "bear"); provider != "bear" && provider != "bearer" {
		return nil, table.Unsupportedf("of a REST catalog's token providers, only bearer tokens are supported")
	}
	if parsed, err := url.Parse(address); err != nil || parsed.Host == "" || parsed.User != nil || parsed.RawQuery != "" {
		return nil, table.Usagef("a REST catalog's URL has the form https://host/path; its token goes in LAKECOMB_CATALOG_TOKEN")
	}
	r := &REST{base: strings.TrimSuffix(address, "/") + "/v1", headers: http.Header{"Content-Type": {"application/json"}}, name: n}
	// A redirect would turn a commit into a GET, or take the headers elsewhere.
	r.client = &http.Client{Timeout: time.Minute, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	if token := strings.TrimSpace(cmp.Or(options["token"], os.Getenv("LAKECOMB_CATALOG_TOKEN"))); token != "" {
		r.headers.Set("Authorization", "Bearer "+token)
	}
	return r, r.configure(ctx, options)
}

func findREST(ctx context.Context, address string, options map[string]string, n name) (*Entry, error) {
	r, err := newREST(ctx, address, options, n)
	if err != nil {
		return nil, err
	}
	var found struct {
		ID       string `json:"id"`
		Path     string `json:"path"`
		External bool   `json:"isExternal"`
	}
	if err := r.get(ctx, r.tablePath(""), &found); errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("the catalog has no table %s", n)
	} else if err != nil {
		return nil, err
	}
	if r.id = found.ID; found.External {
		r = nil // its writers commit through the file system
	}
	return &Entry{Location: found.Path, REST: r}, nil
}

func (r *REST) configure(ctx context.Context, options map[string]string) error {
	addHeaders := func(from map[string]string) {
		for key, value := range from {
			if header, ok := strings.CutPrefix(key, "header."); ok {
				r.headers.Set(header, value)
			}
		}
	}
	addHeaders(options)
	path := "/config"
	if warehouse := options["warehouse"]; warehouse != "" {
		path += "?warehouse=" + url.QueryEscape(warehouse)
	}
	var config struct{ Defaults, Overrides map[string]string }
	if err := r.get(ctx, path, &config); err != nil {
		return err
	}
	merged := map[string]string{}
	for _, layer := range []map[string]string{config.Defaults, options, config.Overrides} {
		maps.Copy(merged, layer)
	}
	if addHeaders(merged); merged["prefix"] != "" {
		r.base += "/" + url.QueryEscape(merged["prefix"])
	}
	return nil
}

func (r *REST) tablePath(branch string) string {
	return "/databases/" + url.QueryEscape(r.name.database) + "/tables/" + url.QueryEscape(r.name.object(branch))
}

// refusal is a reply other than success. The server's message is left out, as it may repeat the token.
type refusal struct {
	status   int
	Resource string `json:"resourceType"`
}

func (e refusal) Error() string {
	hint := map[int]string{
		http.StatusUnauthorized: "; check the token in LAKECOMB_CATALOG_TOKEN", http.StatusNotFound: "; check its URL and the option warehouse",
	}[e.status]
	return fmt.Sprintf("the catalog replied %d %s%s", e.status, http.StatusText(e.status), hint)
}

func (e refusal) Is(target error) bool {
	return target == fs.ErrNotExist && e.status == http.StatusNotFound
}

// send makes one request. It reports whether a failure leaves open what the server did.
func (r *REST) send(ctx context.Context, method, path string, body []byte, into any) (open bool, err error) {
	request, err := http.NewRequestWithContext(ctx, method, r.base+path, bytes.NewReader(body))
	if err != nil {
		return false, errors.New("the catalog's address is not valid")
	}
	request.Header = r.headers
	reply, err := r.client.Do(request)
	var data []byte
	if err == nil {
		defer reply.Body.Close()
		data, err = io.ReadAll(io.LimitReader(reply.Body, maxReply))
	}
	if addressed := new(url.Error); errors.As(err, &addressed) {
		err = addressed.Err
	}
	if network := new(net.OpError); err != nil {
		return !errors.As(err, &network) || network.Op != "dial", fmt.Errorf("no reply from the catalog: %w", err)
	}
	if reply.StatusCode != http.StatusOK {
		failure := refusal{status: reply.StatusCode}
		_ = json.Unmarshal(data, &failure) // a proxy's page says nothing more
		return reply.StatusCode >= 500 && reply.StatusCode != http.StatusNotImplemented, failure
	}
	if json.Unmarshal(data, into) != nil {
		return true, errors.New("the catalog's reply is not the JSON of a Paimon REST catalog")
	}
	return false, nil
}

// again reports whether a failure may pass, and if so waits.
func again(ctx context.Context, attempt int, open bool, err error) bool {
	var failure refusal
	passing := open || errors.As(err, &failure) && failure.status == http.StatusTooManyRequests
	return passing && attempt < restAttempts && storage.Sleep(ctx, 50*time.Millisecond<<attempt) == nil
}

func (r *REST) get(ctx context.Context, path string, into any) error {
	for attempt := 1; ; attempt++ {
		if open, err := r.send(ctx, http.MethodGet, path, nil, into); err == nil || !again(ctx, attempt, open, err) {
			return err
		}
	}
}

// SchemaID returns that of a branch's current schema. An empty branch is the main one.
func (r *REST) SchemaID(ctx context.Context, branch string) (int64, error) {
	var found struct {
		ID       string `json:"id"`
		SchemaID int64  `json:"schemaId"`
	}
	err := r.get(ctx, r.tablePath(branch), &found)
	if err == nil && branch == "" && found.ID != r.id {
		return 0, table.Conflictf("the table %s was dropped and made again", r.name)
	}
	return found.SchemaID, err
}

// Latest returns the JSON of a branch's newest snapshot. It is nil if the server knows of none.
func (r *REST) Latest(ctx context.Context, branch string) ([]byte, error) {
	var found struct {
		Snapshot struct{ Snapshot json.RawMessage }
	}
	err := r.get(ctx, r.tablePath(branch)+"/snapshot", &found)
	if failure := (refusal{}); errors.As(err, &failure) && (failure.Resource == "SNAPSHOT" || failure.status == http.StatusNotImplemented) {
		return nil, nil
	}
	return found.Snapshot.Snapshot, err
}

// Snapshot returns the JSON of a snapshot, or fs.ErrNotExist.
func (r *REST) Snapshot(ctx context.Context, branch string, id int64) ([]byte, error) {
	var found struct{ Snapshot json.RawMessage }
	err := r.get(ctx, r.tablePath(branch)+"/snapshots/"+strconv.FormatInt(id, 10), &found)
	return found.Snapshot, err
}

// Commit is a snapshot to follow the one with the UUID Base, and what it changes in each partition.
type Commit struct {
	Base       string           `json:"baseSnapshotUuid,omitempty"`
	Snapshot   json.RawMessage  `json:"snapshot"`
	Statistics []PartitionDelta `json:"statistics"`
}

// PartitionDelta is what a commit adds to the server's counts.
type PartitionDelta struct {
	Spec     map[string]string `json:"spec"`
	Rows     int64             `json:"recordCount"`
	Bytes    int64             `json:"fileSizeInBytes"`
	Files    int64             `json:"fileCount"`
	LastFile int64             `json:"lastFileCreationTime"`
	Buckets  int64             `json:"totalBuckets"`
}

// Commit asks the server to take a snapshot. It reports whether the server said yes, and whether some
// attempt went unanswered, in which case a no may be about that attempt's own snapshot.
func (r *REST) Commit(ctx context.Context, branch string, commit Commit) (taken, unanswered bool, err error) {
	commit.Statistics = append([]PartitionDelta{}, commit.Statistics...)
	body, err := json.Marshal(struct {
		Commit
		TableID string `json:"tableId"`
	}{commit, r.id})
	for attempt := 1; err == nil; attempt++ {
		var reply struct{ Success bool }
		open, err := r.send(ctx, http.MethodPost, r.tablePath(branch)+"/commit", body, &reply)
		if unanswered = unanswered || open; err == nil || !again(ctx, attempt, open, err) {
			return reply.Success, unanswered, err
		}
	}
	return false, false, err
}
