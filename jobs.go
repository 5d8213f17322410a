package lakecomb

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"lakecomb/internal/plan"
	"lakecomb/internal/rewrite"
	"lakecomb/internal/storage"
	"lakecomb/internal/table"
)

// A job's folder holds these, and the workers' data files. No engine looks into it.
const (
	jobsDir    = ".lakecomb"
	recordName = "job.json"
	// intentName has the change that was last about to be committed.
	intentName = "commit.json"
	jobVersion = 1
)

func taskName(task int) string   { return fmt.Sprintf("task-%d.json", task) }
func resultName(task int) string { return fmt.Sprintf("result-%d.json", task) }

var jobID = regexp.MustCompile(`^[A-Z2-7]{26}$`)

// jobRecord is what all the tasks of a job have in common.
type jobRecord struct {
	Version int       `json:"version"`
	Created time.Time `json:"created"`
	Branch  string    `json:"branch,omitempty"`
	Tasks   int       `json:"tasks"`
	// Work has no groups. Scheduled is set if its plan was stored for this job, and so goes with it.
	Work      table.Work `json:"work"`
	Scheduled bool       `json:"scheduled,omitempty"`

	Layout    string            `json:"layout"`
	By        []int             `json:"by"`
	Stitching bool              `json:"stitching,omitempty"`
	NoVerify  bool              `json:"no_verify,omitempty"`
	Options   map[string]string `json:"options,omitempty"`

	Schema            table.Schema           `json:"schema"`
	FileSchemas       map[int64]table.Schema `json:"file_schemas"`
	PartitionColumns  []int                  `json:"partition_columns"`
	PartitionsInFiles bool                   `json:"partitions_in_files,omitempty"`
	Stamped           []int                  `json:"stamped,omitempty"`
}

func (r *run) jobRecord(groups []plan.Group) *jobRecord {
	s := r.job.Snapshot
	return &jobRecord{
		Version: jobVersion, Created: time.Now().UTC(), Branch: r.table.branch(), Tasks: len(groups), Work: r.work(nil),
		Layout: r.job.Layout, By: r.job.By, Stitching: r.stitching, NoVerify: r.job.NoVerify, Options: r.job.Table.Settings().Overrides,
		Schema: s.Schema, FileSchemas: s.FileSchemas, PartitionColumns: s.PartitionColumns, PartitionsInFiles: s.PartitionsInFiles, Stamped: s.Stamped,
	}
}

func (j *jobRecord) configure(job *rewrite.Job) {
	job.Layout, job.By, job.TargetFileSize, job.NoVerify = j.Layout, j.By, j.Work.TargetFileSize, j.NoVerify
}

func (j *jobRecord) fits(schema table.Schema) error {
	planned, _ := json.Marshal(j.Schema) // a schema is plain data
	if now, _ := json.Marshal(schema); !bytes.Equal(planned, now) {
		return table.Conflictf("another writer changed the table's schema")
	}
	return nil
}

type jobFolder struct {
	store storage.Store
	id    string
}

func (f jobFolder) dir() string { return path.Join(jobsDir, f.id) }

func (f jobFolder) put(ctx context.Context, name string, content any) error {
	data, err := json.Marshal(content)
	if err != nil {
		return err
	}
	return f.store.Put(ctx, path.Join(f.dir(), name), data)
}

func (f jobFolder) get(ctx context.Context, name string, into any) error {
	if name = path.Join(f.dir(), name); !jobID.MatchString(f.id) {
		return table.Usagef("%q is not the ID of a job", f.id)
	}
	data, err := storage.ReadFile(ctx, f.store, name)
	if err != nil {
		return err
	} else if err = json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%s: damaged: %w", name, err)
	}
	return nil
}

func (f jobFolder) record(ctx context.Context) (*jobRecord, error) {
	record := new(jobRecord)
	if err := f.get(ctx, recordName, record); err != nil {
		return nil, err
	} else if record.Version != jobVersion || record.Tasks < 0 || record.Tasks > 1<<20 {
		return nil, table.Unsupportedf("%s: the job is of another release of Lakecomb", f.dir())
	}
	return record, nil
}

// address is where another process finds the table.
func (t *Table) address() string { return strings.TrimPrefix(t.store.URL(), "file:") }

// branch is empty for the main one.
func (t *Table) branch() string {
	return table.OpenOptions{Branch: t.options.Branch, Options: t.options.Options, Properties: t.options.Properties}.ChosenBranch()
}

// discard removes a job, even if ctx is cancelled. Its record goes before the other files, which
// tells a worker that is still at it to take its own away. The record is nil if it is already gone.
func (t *Table) discard(ctx context.Context, folder jobFolder, record *jobRecord) error {
	ctx = context.WithoutCancel(ctx)
	if record != nil && record.Scheduled {
		source, err := t.source(ctx, t.store, table.Scratch{}, "")
		if err == nil {
			err = (&run{job: rewrite.Job{Source: source}}).recover(ctx)
		}
		if scheduler, ok := source.Table.(table.Scheduler); ok && err == nil {
			err = scheduler.Unschedule(ctx, record.Work.Plan)
		}
		if err != nil {
			return err
		}
	}
	if err := t.store.Remove(ctx, path.Join(folder.dir(), recordName)); err != nil {
		return err
	}
	entries, err := t.store.List(ctx, folder.dir())
	var names []string
	for _, entry := range entries {
		names = append(names, path.Join(folder.dir(), entry.Name))
	}
	if err = cmp.Or(err, storage.RemoveAll(ctx, t.store, names)); err == nil && t.store.Remove(ctx, folder.dir()) == nil {
		_ = t.store.Remove(ctx, jobsDir) // it stays if another branch has a job
	}
	return err
}

// eachJob visits the stored jobs of the table's branch, and with a nil record what is left of others.
func (t *Table) eachJob(ctx context.Context, visit func(jobFolder, *jobRecord) error) error {
	entries, err := t.store.List(ctx, jobsDir)
	for _, entry := range slices.DeleteFunc(entries, func(e storage.Entry) bool { return !e.Dir || !jobID.MatchString(e.Name) }) {
		folder := jobFolder{t.store, entry.Name}
		record, err := folder.record(ctx)
		if errors.Is(err, fs.ErrNotExist) || err == nil && record.Branch == t.branch() {
			err = visit(folder, record)
		}
		if err != nil {
			return err
		}
	}
	return err
}

func (t *Table) storedJobs(ctx context.Context) (operations []table.Operation, err error) {
	err = t.eachJob(ctx, func(folder jobFolder, record *jobRecord) error {
		if record != nil {
			operations = append(operations, table.Operation{
				Name: folder.id, Action: "job for workers", State: "stored", Since: record.Created, Stuck: time.Since(record.Created) > 24*time.Hour,
			})
		}
		return nil
	})
	return operations, err
}

// runningJob returns the ID of the job that a dispatcher has under way. If there is none, those that
// are stored have been given up, and it removes them.
func (t *Table) runningJob(ctx context.Context, dispatcher Dispatcher) (string, error) {
	id, err := dispatcher.Running(ctx, t.address(), t.branch())
	if err != nil || id != "" {
		return id, err
	}
	return "", t.eachJob(ctx, func(folder jobFolder, record *jobRecord) error { return t.discard(ctx, folder, record) })
}
