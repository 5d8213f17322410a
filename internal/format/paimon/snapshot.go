package paimon

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"path"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"

	"lakecomb/internal/storage"
	"lakecomb/internal/table"
	"lakecomb/internal/text"
)

const snapshotVersion = 3

// batchIdentifier is the largest. It marks a batch job, which no streaming writer takes for one of its checkpoints.
const batchIdentifier = math.MaxInt64

// snapshot is a snapshot file. The zero value is the state before the first commit.
type snapshot struct {
	Version          int             `json:"version"`
	UUID             string          `json:"uuid"`
	ID               int64           `json:"id"`
	SchemaID         int64           `json:"schemaId"`
	BaseList         string          `json:"baseManifestList"`
	BaseListSize     int64           `json:"baseManifestListSize"`
	DeltaList        string          `json:"deltaManifestList"`
	DeltaListSize    int64           `json:"deltaManifestListSize"`
	IndexManifest    string          `json:"indexManifest,omitempty"`
	CommitUser       string          `json:"commitUser"`
	CommitIdentifier json.RawMessage `json:"commitIdentifier"` // once a string
	CommitKind       string          `json:"commitKind"`
	TimeMillis       int64           `json:"timeMillis"`
	// TotalRecords is absent from the oldest snapshots.
	TotalRecords *int64 `json:"totalRecordCount"`
	DeltaRecords int64  `json:"deltaRecordCount"`

	ChangelogList     string `json:"changelogManifestList,omitempty"`
	ChangelogListSize int64  `json:"changelogManifestListSize,omitempty"`
	ChangelogRecords  int64  `json:"changelogRecordCount,omitempty"`

	// fields has every field as it was read, known or not.
	fields map[string]json.RawMessage
	// baseUUID is that of the snapshot which a new one follows.
	baseUUID string
}

// ownFields describe one snapshot alone. All others, such as the watermark, the statistics, the
// properties and the next row ID, describe the table and pass to the next snapshot.
var ownFields = []string{
	"changelogManifestList", "changelogManifestListSize", "changelogRecordCount", "indexManifest", "operation", "writerVersion",
}

// next starts the snapshot that follows s, in a table whose newest schema is schemaID.
func (s *snapshot) next(kind string, schemaID int64) *snapshot {
	next := &snapshot{
		Version:          snapshotVersion,
		UUID:             uuid.NewString(),
		ID:               s.ID + 1,
		SchemaID:         schemaID,
		IndexManifest:    s.IndexManifest,
		CommitIdentifier: strconv.AppendInt(nil, batchIdentifier, 10),
		CommitKind:       kind,
		TimeMillis:       time.Now().UnixMilli(),
		fields:           map[string]json.RawMessage{},
		baseUUID:         s.UUID,
	}
	maps.Copy(next.fields, s.fields)
	for _, name := range ownFields {
		delete(next.fields, name)
	}
	if schemaID != s.SchemaID {
		delete(next.fields, "statistics") // they are by column, so they end with their schema
	}
	return next
}

func (s *snapshot) encode() ([]byte, error) {
	known, err := json.Marshal(s)
	if err == nil {
		err = json.Unmarshal(known, &s.fields)
	}
	if err != nil {
		return nil, err
	}
	return json.MarshalIndent(s.fields, "", "  ")
}

// identifier takes the strings of the oldest snapshots for those of batch jobs.
func (s *snapshot) identifier() int64 {
	if identifier, err := strconv.ParseInt(string(s.CommitIdentifier), 10, 64); err == nil {
		return identifier
	}
	return batchIdentifier
}

func (s *snapshot) version() string {
	if s.ID == 0 {
		return ""
	}
	return strconv.FormatInt(s.ID, 10)
}

func (b *branch) readSnapshot(ctx context.Context, name string) (*snapshot, error) {
	data, err := storage.ReadFile(ctx, b.store, name)
	if err != nil {
		return nil, err
	}
	return parseSnapshot(name, data)
}

func parseSnapshot(name string, data []byte) (s *snapshot, err error) {
	s = new(snapshot)
	err = json.Unmarshal(data, s)
	if err == nil {
		err = json.Unmarshal(data, &s.fields)
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("%s: damaged snapshot: %w", name, err)
	case s.Version > snapshotVersion:
		return nil, table.Unsupportedf("%s: snapshots of version %d are not supported", name, s.Version)
	case s.ID < 1 || s.BaseList == "" || s.DeltaList == "":
		return nil, fmt.Errorf("%s: damaged snapshot: it lacks its ID or its manifest lists", name)
	}
	return s, nil
}

func (b *branch) snapshotByID(ctx context.Context, id int64) (*snapshot, error) {
	name := b.numberedPath("snapshot", id)
	s, err := b.readSnapshot(ctx, name)
	if b.server != nil && errors.Is(err, fs.ErrNotExist) { // a server need not write files
		var data []byte
		data, err = b.server.Snapshot(ctx, b.name, id)
		if err == nil {
			s, err = parseSnapshot("the catalog's snapshot", data)
		}
	}
	if err == nil && s.ID != id {
		return nil, fmt.Errorf("%s: damaged snapshot: it has the ID %d", name, s.ID)
	}
	return s, err
}

// snapshotAt finds a tag or a snapshot ID, in that order as Paimon does. No version is the newest.
func (b *branch) snapshotAt(ctx context.Context, version string) (*snapshot, error) {
	if version == "" {
		return b.latest(ctx)
	}
	tags, err := b.namesOf(ctx, "tag")
	if err != nil {
		return nil, err
	}
	if slices.Contains(tags, version) {
		return b.readSnapshot(ctx, path.Join(b.dir, "tag", "tag-"+version))
	}
	ids, err := b.numbered(ctx, "snapshot")
	if err != nil {
		return nil, err
	}
	if id, err := strconv.ParseInt(version, 10, 64); err == nil && slices.Contains(ids, id) {
		return b.snapshotByID(ctx, id)
	}
	has := "no snapshots"
	if len(ids) > 0 {
		has = fmt.Sprintf("the snapshots %d to %d", ids[0], ids[len(ids)-1])
	}
	if len(tags) > 0 {
		has += " and the tags " + text.Enumerate(tags)
	}
	return nil, table.Usagef("version %q does not exist; the table has %s", version, has)
}
