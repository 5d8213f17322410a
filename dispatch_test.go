package lakecomb

import (
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"lakecomb/internal/fixture"
	"lakecomb/internal/storage"
)

// twice is a dispatcher that runs each task twice at once.
type twice struct {
	job Job
	// running is set while it has a job. The hooks, if set, come before and after the commit.
	running       bool
	before, after func() error
}

func (d *twice) Running(context.Context, string, string) (string, error) {
	if d.running {
		return d.job.ID, nil
	}
	return "", nil
}

func (d *twice) Run(ctx context.Context, job Job, commit func() error) (err error) {
	var tasks errgroup.Group
	d.running = true
	tasks.Go(func() error { return json.Unmarshal(fixture.Must(json.Marshal(job)), &d.job) })
	for n := range 2 * job.Tasks {
		tasks.Go(func() error { return job.RunTask(ctx, n/2, TaskOptions{Memory: littleMemory}) })
	}
	for _, step := range []func() error{tasks.Wait, d.before, commit, d.after} {
		if step != nil && err == nil {
			err = step()
		}
	}
	d.running = false
	return err
}

// die ends a run as a kill would, but for what it has deferred.
func die() error {
	runtime.Goexit()
	return nil
}

func withWorkers(t *testing.T, test func(t *testing.T, tbl *Table, dir string, options OptimizeOptions, d *twice)) {
	for _, f := range formats {
		t.Run(f.name, func(t *testing.T) {
			tbl, dir := newTable(t, 3, 900, plainRow, ImportOptions{Format: f.name, PartitionBy: []string{"day"}})
			before, d := hashOf(t, tbl), new(twice)
			test(t, tbl, dir, OptimizeOptions{By: []string{"x"}, Dispatcher: d}, d)
			inspection, orphans := fixture.Must(tbl.Inspect(t.Context())), fixture.Must(tbl.Orphans(t.Context(), everyOrphan))
			if _, err := os.Stat(filepath.Join(dir, jobsDir)); hashOf(t, tbl) != before || err == nil || len(inspection.Operations)+len(orphans.Files) > 0 {
				t.Errorf("the rows changed, the job's folder is left (%v), or %v and %v are", err, inspection.Operations, orphans.Files)
			}
		})
	}
}

func TestWorkersPutEachGroupIntoTheTableOnce(t *testing.T) {
	withWorkers(t, func(t *testing.T, tbl *Table, _ string, options OptimizeOptions, d *twice) {
		options.StepSize = 1
		if result := fixture.Must(tbl.Optimize(t.Context(), options)); len(result.Versions) != 3 || result.After.Files != 3 || len(liveFiles(t, tbl)) != 3 {
			t.Errorf("%+v", result)
		}
		if err := d.job.RunTask(t.Context(), 0, TaskOptions{}); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("a worker that wakes up late: %v", err)
		}
		if fixture.Must(tbl.Optimize(t.Context(), options)).Committed {
			t.Error("a second run commits")
		}
		options.By, options.Layout, options.Full = nil, Stitch, true
		fixture.Must(tbl.Optimize(t.Context(), options))
	})
}

func TestAJobThatFailsLeavesNothing(t *testing.T) {
	withWorkers(t, func(t *testing.T, tbl *Table, dir string, options OptimizeOptions, d *twice) {
		before := len(fixture.Contents(t, dir))
		d.before = func() error { return context.Canceled }
		if _, err := tbl.Optimize(t.Context(), options); !errors.Is(err, context.Canceled) || len(fixture.Contents(t, dir)) != before {
			t.Error(err)
		}
	})
}

func TestTheNextRunFinishesOrRemovesTheJobOfOneThatDied(t *testing.T) {
	for _, moment := range []string{"before the commit", "after the commit", "and the job was ended"} {
		t.Run(moment, func(t *testing.T) {
			withWorkers(t, func(t *testing.T, tbl *Table, _ string, options OptimizeOptions, d *twice) {
				if d.before = die; moment == "after the commit" {
					d.before, d.after = nil, die
				}
				var killed errgroup.Group
				killed.Go(func() error { _, err := tbl.Optimize(t.Context(), options); return err })
				if err := killed.Wait(); err != nil || len(fixture.Must(tbl.Inspect(t.Context())).Operations) == 0 {
					t.Fatal("no job is left:", err)
				}
				first := d.job.ID
				if dry := fixture.Must(tbl.Optimize(t.Context(), OptimizeOptions{DryRun: true, Dispatcher: d})); dry.Job != first {
					t.Errorf("a dry run finds the job %q", dry.Job)
				}
				d.before, d.after, d.running = nil, nil, moment != "and the job was ended"
				resumed := d.running
				result := fixture.Must(tbl.Optimize(t.Context(), options))
				if !result.Committed || result.Before.Files != 9 || result.After.Files != 3 || len(liveFiles(t, tbl)) != 3 || (d.job.ID == first) != resumed {
					t.Errorf("%+v", result)
				}
			})
		})
	}
}

func TestAJobLosesOnlyTheGroupThatAnotherWriterChanged(t *testing.T) {
	tbl, _ := newTable(t, 3, 900, plainRow, ImportOptions{PartitionBy: []string{"day"}})
	before := hashOf(t, tbl)
	result, err := tbl.Optimize(t.Context(), OptimizeOptions{Dispatcher: &twice{before: func() error {
		_, err := tbl.Optimize(t.Context(), OptimizeOptions{Partitions: []string{"day=2026-01-02"}})
		return err
	}}})
	if !errors.Is(err, ErrConflict) || result == nil || len(result.Skipped) != 3 || len(liveFiles(t, tbl)) != 3 || hashOf(t, tbl) != before {
		t.Errorf("%+v, %v", result, err)
	}
}

func TestAJobHoldsOnlyTheOptionsThatLakecombUses(t *testing.T) {
	tbl, dir := newTable(t, 2, 10, plainRow, ImportOptions{})
	tbl.options.Properties = map[string]string{"file.compression": "gzip", "fs.s3a.secret.key": "hush"}
	d := new(twice)
	d.before = func() error {
		record, err := storage.ReadFile(t.Context(), storage.NewLocal(dir), jobsDir+"/"+d.job.ID+"/"+recordName)
		if !strings.Contains(string(record), "gzip") || strings.Contains(string(record), "hush") {
			t.Errorf("%s", record)
		}
		return err
	}
	fixture.Must(tbl.Optimize(t.Context(), OptimizeOptions{Dispatcher: d}))
}
