package formattest

import (
	"fmt"
	"math/rand/v2"
	"path"
	"testing"
	"time"

	"github.com/twmb/avro"

	"lakecomb/internal/datafile/parquet"
	"lakecomb/internal/fixture"
	"lakecomb/internal/format/hudi/logfile"
	"lakecomb/internal/format/hudi/model"
	"lakecomb/internal/format/hudi/slice"
	"lakecomb/internal/format/hudi/timeline"
	"lakecomb/internal/ingest"
	"lakecomb/internal/option"
	"lakecomb/internal/table"
)

// Logged is a Hudi merge-on-read table that a test writes logs to, with a model of its rows. It has no metadata table.
// Its rows merge by the time of their commit.
type Logged struct {
	*Table
	Dir string
	// Notes has the note of each ID.
	Notes map[int64]string

	t      *testing.T
	at     timeline.Location
	schema string
	random *rand.Rand
}

// NewLogged returns a table of a version, with one file of so many rows in each of three partitions.
func NewLogged(t *testing.T, version, rows int) *Logged {
	l := &Logged{t: t, Notes: map[int64]string{}, random: rand.New(rand.NewPCG(uint64(version), 0))}
	l.Table, l.Dir = NewTable(
		t,
		1,
		3*rows,
		PlainRow,
		ingest.Options{Format: "hudi", PartitionBy: []string{"day"}, Options: map[string]string{
			"hoodie.table.type":                       "MERGE_ON_READ",
			"hoodie.write.table.version":              fmt.Sprint(version),
			"hoodie.metadata.enable":                  "false",
			"hoodie.datasource.write.recordkey.field": "id",
			"hoodie.index.bloom.num_entries":          "100",
		}},
	)
	l.at = timeline.Location{Store: l.Store, Dir: ".hoodie"}
	if version >= 8 {
		l.at = timeline.Location{Store: l.Store, Dir: ".hoodie/timeline", Modern: true}
	}
	l.schema = fixture.Must(option.ReadFile(l.Dir + "/.hoodie/hoodie.properties"))["hoodie.table.create.schema"]
	for id := range 3 * rows {
		l.Notes[int64(id)] = string(PlainRow(id)[2].Bytes)
	}
	return l
}

func (l *Logged) put(name string, content []byte) {
	l.t.Helper()
	if err := l.Store.PutIfAbsent(l.t.Context(), name, content); err != nil {
		l.t.Fatal(err)
	}
}

func (l *Logged) nextInstant() string {
	return fixture.Must(timeline.Clock{Zone: time.Local}.After(fixture.Must(l.at.Read(l.t.Context())).Newest()))
}

// Write commits a log to each partition that upserts so many random IDs below a limit, and deletes a few.
func (l *Logged) Write(count, limit int) { l.Begin(count, limit)() }

// Begin writes the logs of [Logged.Write], and returns what commits them.
func (l *Logged) Begin(count, limit int) (commit func()) {
	instant := l.nextInstant()
	l.put(l.at.Path(timeline.DeltaCommit, timeline.Requested, instant, ""), nil)
	l.put(l.at.Path(timeline.DeltaCommit, timeline.Inflight, instant, ""), nil)
	written := &timeline.Metadata{
		Operation: "UPSERT",
		Written:   map[string][]timeline.WriteStat{},
		Extra:     map[string]string{"schema": l.schema},
	}
	changes := map[int64]string{}
	for _, file := range LiveFiles(l.t, l.Table) {
		content := l.blocks(instant, file.Slot, count, limit, changes)
		base, _ := slice.Parse(path.Base(file.Path), 0)
		name := slice.LogName(base.FileID, l.logInstant(instant, base), len(file.Logs.All())+1, "0-0-"+instant[10:])
		stat := timeline.WriteStat{
			FileID:   base.FileID,
			Path:     path.Join(file.Slot.Dir, name),
			Previous: base.Instant,
			Size:     int64(len(content)),
		}
		written.Written[file.Slot.Dir] = append(written.Written[file.Slot.Dir], stat)
		l.put(stat.Path, content)
	}
	return func() {
		l.put(l.at.Path(timeline.DeltaCommit, timeline.Completed, instant, l.nextInstant()), fixture.Must(l.at.Encode(written)))
		for id, note := range changes {
			if l.Notes[id] = note; note == "" {
				delete(l.Notes, id)
			}
		}
	}
}

// logInstant returns the instant in the name of a new log. Before table version 8 it is that of the newest slice.
func (l *Logged) logInstant(instant string, base slice.File) string {
	if l.at.Modern {
		return instant
	}
	now := fixture.Must(l.at.Read(l.t.Context()))
	for _, compaction := range now.Of(timeline.Compaction) {
		for _, planned := range fixture.Must(now.Compacting(l.t.Context(), compaction)) {
			if planned.FileID == base.FileID {
				return compaction.Time
			}
		}
	}
	return base.Instant
}

func (l *Logged) blocks(instant string, slot *table.Slot, count, limit int, changes map[int64]string) []byte {
	schema := fixture.Must(model.WithMetaColumns(l.schema))
	codec := avro.MustParse(schema)
	day := slot.Values[0].Int
	pick := func() int64 { return int64(l.random.IntN(limit/3))*3 + day - PlainRow(0)[3].Int }
	var records [][]byte
	for n := range count {
		id := pick()
		changes[id] = fmt.Sprint(instant, " ", n)
		records = append(records, fixture.Must(codec.Encode(map[string]any{
			"_hoodie_commit_time": instant,
			"_hoodie_record_key":  fmt.Sprint(id),
			"id":                  id,
			"x":                   n,
			"note":                changes[id],
			"day":                 day,
		})))
	}
	var deleted []string
	for range 1 + count/10 {
		id := pick()
		changes[id] = ""
		deleted = append(deleted, fmt.Sprint(id))
	}
	header := map[logfile.Key]string{logfile.Instant: instant, logfile.Schema: schema}
	return append(logfile.Encode(logfile.Avro, header, logfile.EncodeRecords(records)),
		logfile.Encode(logfile.Delete, header, logfile.EncodeDeletes(slot.Dir, deleted))...)
}

// BaseNotes returns the note of each ID in the base files alone.
func (l *Logged) BaseNotes() map[int64]string {
	notes := map[int64]string{}
	columns := Schema.Select([]int{0, 2})
	for _, data := range LiveFiles(l.t, l.Table) {
		file := fixture.Must(parquet.Open(l.t.Context(), l.Store, data.Path))
		reader := fixture.Must(file.Bind(columns, columns, nil))
		for group := range file.RowGroups() {
			ids, texts := fixture.Must(reader.Read(group, 0)), fixture.Must(reader.Read(group, 1))
			for row := range ids.Rows() {
				notes[ids.Value(row).Int] += string(texts.Value(row).Bytes)
			}
		}
		file.Close()
	}
	return notes
}
