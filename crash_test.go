package lakecomb

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"lakecomb/internal/fixture"
	"lakecomb/internal/storage"
)

var (
	keepOne     = map[string]string{"snapshot.num-retained.min": "1", "snapshot.time-retained": "0 s"}
	everyOrphan = OrphanOptions{OlderThan: time.Nanosecond, Delete: true}
)

// A fault happens at one storage operation.
type fault string

const (
	fails fault = "fails"
	// lies is a write that is made, and reported as failed.
	lies fault = "lies"
	// crashes ends the process and the machine: nothing later reaches the disk, and unsynced data is lost.
	crashes fault = "crashes"
)

// doomed is a local store in which the operation with a number has a fault.
type doomed struct {
	faultyStore
	dir string

	mu       sync.Mutex
	count    int
	unsynced map[string]bool
}

func doom(store storage.Store, dir string, kind fault, at int) *doomed {
	d := &doomed{dir: dir, unsynced: map[string]bool{}}
	d.faultyStore = faultyStore{store, func(operation, name string) error {
		d.mu.Lock()
		defer d.mu.Unlock()
		if kind != crashes && (operation == "reply") != (kind == lies) {
			return nil
		}
		switch d.count++; {
		case d.count == at && kind == crashes && (operation == "put" || operation == "replace"):
			temporary := filepath.Join(dir, filepath.Dir(name), "."+filepath.Base(name)+"."+strings.Repeat("A", 26)+".tmp")
			_ = os.WriteFile(temporary, []byte("half"), 0o600) // unless its folder was not yet made
		case d.count < at && kind == crashes && operation == "create":
			d.unsynced[name] = true
		case d.count < at && operation == "finish":
			delete(d.unsynced, name)
		}
		if d.count == at || d.count > at && kind == crashes {
			return fmt.Errorf("%s: %w", name, syscall.EIO)
		}
		return nil
	}}
	return d
}

// restart loses half of each file that was never synced, and lets an hour pass.
func (d *doomed) restart(t *testing.T) {
	for name := range d.unsynced {
		if info, err := os.Stat(filepath.Join(d.dir, name)); err == nil {
			_ = os.Truncate(filepath.Join(d.dir, name), info.Size()/2)
		}
	}
	age(t, d.dir)
}

func age(t *testing.T, dir string) {
	earlier := time.Now().Add(-time.Hour - 7*time.Minute) // not whole hours, which would pass for a time zone
	err := filepath.WalkDir(dir, func(name string, _ fs.DirEntry, err error) error {
		return errors.Join(err, os.Chtimes(name, earlier, earlier))
	})
	if err != nil {
		t.Fatal(err)
	}
}

// stride is 1, unless only a sample of the operations is to be tried.
func stride() int {
	if testing.Short() {
		return 11
	}
	return 1
}

// census counts a table's files by their folder and their kind, since names differ from run to run.
func census(t *testing.T, dir string) map[string]int {
	counts := map[string]int{}
	for name := range fixture.Contents(t, dir) {
		if !strings.HasSuffix(name, "/") && !strings.HasSuffix(name, "LATEST") && !strings.HasSuffix(name, "EARLIEST") {
			counts[filepath.Dir(name)+"/*"+strings.TrimRight(filepath.Ext(name), "0123456789-_")]++
		}
	}
	return counts
}

// After any fault the table has the same rows, the job succeeds when it is run again, and once orphans
// are swept, the files are those of a run without a fault.
func TestEveryOperationOfEveryJobMayFailLieOrCrash(t *testing.T) {
	type job func(context.Context, *Table) error
	optimize := func(ctx context.Context, tbl *Table) error {
		_, err := tbl.Optimize(ctx, OptimizeOptions{By: []string{"x"}})
		return err
	}
	manifests := func(ctx context.Context, tbl *Table) error {
		_, err := tbl.SortManifests(ctx, ManifestOptions{})
		return err
	}
	expire := func(ctx context.Context, tbl *Table) error {
		_, err := tbl.Expire(ctx, ExpireOptions{})
		return err
	}
	for name, c := range map[string]struct {
		format  string
		options OpenOptions
		jobs    []job
	}{
		"paimon optimize":  {"paimon", OpenOptions{}, []job{optimize}},
		"paimon manifests": {"paimon", OpenOptions{}, []job{optimize, manifests}},
		"paimon expire":    {"paimon", OpenOptions{Options: keepOne}, []job{optimize, manifests, expire}},
		"hudi optimize":    {"hudi", OpenOptions{}, []job{optimize}},
	} {
		for _, kind := range []fault{fails, lies, crashes} {
			t.Run(name+" "+string(kind), func(t *testing.T) {
				t.Parallel()
				ctx, last := t.Context(), c.jobs[len(c.jobs)-1]
				original, source := newTable(t, 2, 2, plainRow, ImportOptions{Format: c.format, PartitionBy: []string{"day"}, TargetFileSize: 64 << 10})
				for _, job := range c.jobs[:len(c.jobs)-1] {
					if err := job(ctx, original); err != nil {
						t.Fatal(err)
					}
				}
				fresh := func() (*Table, string) {
					_, dir := copyOf(t, source)
					return fixture.Must(Open(ctx, dir, c.options)), dir
				}
				rows := hashOf(t, original)
				tbl, dir := fresh()
				err := last(ctx, tbl)
				want := census(t, dir)
				if err != nil || maps.Equal(want, census(t, source)) {
					t.Fatal("the job does nothing", err)
				}
				for at := 1; ; at += stride() {
					tbl, dir = fresh()
					faulty, store := *tbl, doom(tbl.store, dir, kind, at)
					faulty.store = store
					first := last(ctx, &faulty)
					if store.count < at {
						t.Logf("%d operations", store.count)
						break
					}
					if store.restart(t); hashOf(t, tbl) != rows {
						t.Fatalf("operation %d: %v changed the rows", at, first)
					}
					if at%2 == 0 { // either may come first
						fixture.Must(tbl.Orphans(ctx, everyOrphan))
					}
					if err := last(ctx, tbl); err != nil {
						t.Fatalf("operation %d: after %v, the next run: %v", at, first, err)
					}
					fixture.Must(tbl.Orphans(ctx, everyOrphan))
					if got := census(t, dir); hashOf(t, tbl) != rows || !maps.Equal(got, want) {
						t.Fatalf("operation %d: after %v the files are\n%v, not\n%v", at, first, got, want)
					}
					_ = os.RemoveAll(dir)
				}
			})
		}
	}
}

// race has three runs rewrite one table again and again.
func race(t *testing.T, tbl *Table) {
	rows := hashOf(t, tbl)
	var runs sync.WaitGroup
	committed := make([]int, 3)
	for n := range committed {
		runs.Go(func() {
			for round := range 4 {
				day := fmt.Sprint("day=2026-01-0", 1+(n+round)%3)
				result, err := tbl.Optimize(t.Context(), OptimizeOptions{Full: true, StepSize: 1, Partitions: []string{day, "day=2026-01-01"}})
				if err != nil && !errors.Is(err, ErrConflict) {
					t.Error(err)
				} else if result != nil {
					committed[n] += len(result.Versions)
				}
			}
		})
	}
	runs.Wait()
	if orphans := fixture.Must(tbl.Orphans(t.Context(), everyOrphan)); hashOf(t, tbl) != rows || slices.Max(committed) == 0 || len(orphans.Files) > 0 {
		t.Errorf("%v commits left other rows, or %+v", committed, orphans)
	}
}

func TestRacingRunsKeepTheRows(t *testing.T) {
	for _, c := range []struct {
		format string
		lock   Lock
	}{{"paimon", ""}, {"hudi", LockFileSystem}, {"hudi", LockStorage}} {
		_, dir := newTable(t, 2, 30, plainRow, ImportOptions{Format: c.format, PartitionBy: []string{"day"}, TargetFileSize: 64 << 10})
		race(t, fixture.Must(Open(t.Context(), dir, OpenOptions{Lock: c.lock})))
	}
}
