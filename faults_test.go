package lakecomb

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"lakecomb/internal/fixture"
	"lakecomb/internal/storage"
	"lakecomb/internal/table"
)

// faultyStore asks before each operation whether it is to fail.
type faultyStore struct {
	storage.Store
	before func(operation, name string) error
}

func (s faultyStore) Open(ctx context.Context, name string) (storage.File, error) {
	if err := s.before("open", name); err != nil {
		return nil, err
	}
	return s.Store.Open(ctx, name)
}

func (s faultyStore) List(ctx context.Context, dir string) ([]storage.Entry, error) {
	if err := s.before("list", dir); err != nil {
		return nil, err
	}
	return s.Store.List(ctx, dir)
}

func (s faultyStore) Create(ctx context.Context, name string) (storage.Writer, error) {
	if err := s.before("create", name); err != nil {
		return nil, err
	}
	w, err := s.Store.Create(ctx, name)
	return faultyWriter{w, s, name}, err
}

func (s faultyStore) PutIfAbsent(ctx context.Context, name string, data []byte) error {
	if err := s.before("put", name); err != nil {
		return err
	}
	if err := s.Store.PutIfAbsent(ctx, name, data); err != nil {
		return err
	}
	return s.before("reply", name)
}

func (s faultyStore) Put(ctx context.Context, name string, data []byte) error {
	if err := s.before("replace", name); err != nil {
		return err
	}
	if err := s.Store.Put(ctx, name, data); err != nil {
		return err
	}
	return s.before("reply", name)
}

func (s faultyStore) Remove(ctx context.Context, name string) error {
	if err := s.before("remove", name); err != nil {
		return err
	}
	if err := s.Store.Remove(ctx, name); err != nil {
		return err
	}
	return s.before("reply", name)
}

type faultyWriter struct {
	storage.Writer
	store faultyStore
	name  string
}

func (w faultyWriter) Write(p []byte) (int, error) {
	if err := w.store.before("write", w.name); err != nil {
		return 0, err
	}
	return w.Writer.Write(p)
}

func (w faultyWriter) Finish() error {
	if err := w.store.before("finish", w.name); err != nil {
		return err
	}
	if err := w.Writer.Finish(); err != nil {
		return err
	}
	return w.store.before("reply", w.name)
}

func (w faultyWriter) Abort() {
	if w.store.before("abort", w.name) == nil {
		w.Writer.Abort()
	}
}

func withFaults(tbl *Table, before func(operation, name string) error) *Table {
	faulty := *tbl
	faulty.store = faultyStore{tbl.store, before}
	return &faulty
}

func copyOf(t *testing.T, dir string) (*Table, string) {
	t.Helper()
	copied := filepath.Join(t.TempDir(), "trips")
	if err := os.CopyFS(copied, os.DirFS(dir)); err != nil {
		t.Fatal(err)
	}
	return fixture.Must(Open(t.Context(), copied, OpenOptions{})), copied
}

// At each storage operation in turn the disk is full, or the user interrupts. The job then either
// fails, naming the file, and leaves every byte as it was, or has committed the same rows.
func TestEveryOperationMayFailOrBeInterrupted(t *testing.T) {
	for _, f := range formats {
		t.Run(f.name, func(t *testing.T) {
			t.Parallel()
			failEveryOperation(t, ImportOptions{Format: f.name, PartitionBy: []string{"day"}, TargetFileSize: 64 << 10})
		})
	}
}

func failEveryOperation(t *testing.T, options ImportOptions) {
	original, source := newTable(t, 2, 30, plainRow, options)
	before, rows := fixture.Contents(t, source), hashOf(t, original)
	for _, interrupt := range []bool{false, true} {
		tbl, dir := copyOf(t, source)
		for at := int64(1); ; at += int64(stride()) {
			ctx, cancel := context.WithCancel(t.Context())
			var count atomic.Int64
			var culprit string
			_, err := withFaults(tbl, func(_, name string) error {
				switch {
				case count.Add(1) != at:
					return nil
				case interrupt:
					cancel()
					return nil
				}
				culprit = name
				return fmt.Errorf("%s: %w", name, syscall.ENOSPC)
			}).Optimize(ctx, OptimizeOptions{By: []string{"x", "note"}})
			cancel()
			if err == nil {
				if hashOf(t, tbl) != rows || len(liveFiles(t, tbl)) != 3 || count.Load() < 50 {
					t.Fatalf("operation %d: the job succeeded too early, or with other rows", at)
				}
				if count.Load() < at {
					break
				}
				tbl, dir = copyOf(t, source)
				continue
			}
			if interrupt != errors.Is(err, context.Canceled) || !strings.Contains(err.Error(), culprit) {
				t.Fatalf("operation %d on %s: %v", at, culprit, err)
			}
			if diff := cmp.Diff(before, fixture.Contents(t, dir)); diff != "" {
				t.Fatalf("operation %d: %v left the table changed: %s", at, err, diff)
			}
		}
	}
}

func TestFilesStayWhileACommitsOutcomeIsUnknown(t *testing.T) {
	tbl, _ := newTable(t, 2, 30, plainRow, ImportOptions{})
	rows := hashOf(t, tbl)
	_, err := withFaults(tbl, func(operation, name string) error {
		if name == "snapshot/snapshot-2" && operation != "put" {
			return syscall.EIO
		}
		return nil
	}).Optimize(t.Context(), OptimizeOptions{})
	if !errors.Is(err, table.ErrUncertain) || len(liveFiles(t, tbl)) != 1 || hashOf(t, tbl) != rows {
		t.Error(err)
	}
}

func TestACommitRetriesOnNewerSnapshots(t *testing.T) {
	for retries, wantErr := range map[string]error{"2": nil, "1": ErrConflict} {
		other, dir := newTable(t, 2, 30, plainRow, ImportOptions{PartitionBy: []string{"day"}})
		rows, races := hashOf(t, other), 0
		tbl := fixture.Must(Open(t.Context(), dir, OpenOptions{Options: map[string]string{"commit.max-retries": retries}}))
		result, err := withFaults(tbl, func(operation, _ string) error {
			if operation == "put" && races < 2 {
				races++
				fixture.Must(other.Optimize(t.Context(), OptimizeOptions{Partitions: []string{fmt.Sprint("day=2026-01-0", races)}}))
			}
			return nil
		}).Optimize(t.Context(), OptimizeOptions{Partitions: []string{"day=2026-01-03"}})
		snapshots := len(fixture.Must(filepath.Glob(dir + "/snapshot/snapshot-*")))
		if manifests := len(fixture.Must(os.ReadDir(dir + "/manifest"))); !errors.Is(err, wantErr) || manifests != 3*snapshots || hashOf(t, tbl) != rows {
			t.Errorf("%s retries: %v, %v; %d snapshots own %d manifest files", retries, result, err, snapshots, manifests)
		}
	}
}

func TestAMissingOrTruncatedFileIsNamed(t *testing.T) {
	_, source := newTable(t, 2, 30, plainRow, ImportOptions{})
	checked := 0
	for name, data := range fixture.Contents(t, source) {
		if !strings.Contains(name, "-") || strings.HasSuffix(name, "/") {
			continue // folders and hints
		}
		for _, length := range []int{-1, 0, len(data) / 2, len(data) - 1} {
			tbl, dir := copyOf(t, source)
			err := os.Truncate(filepath.Join(dir, name), int64(max(0, length)))
			if length < 0 && (strings.HasPrefix(name, "snapshot/") || strings.HasPrefix(name, "schema/")) {
				continue // that is another table, not a damaged one
			} else if length < 0 {
				err = os.Remove(filepath.Join(dir, name))
			}
			if err != nil {
				t.Fatal(err)
			}
			before := fixture.Contents(t, dir)
			_, err = tbl.Optimize(t.Context(), OptimizeOptions{})
			if err == nil || !strings.Contains(err.Error(), name) || strings.Contains(err.Error(), "\n") || !cmp.Equal(before, fixture.Contents(t, dir)) {
				t.Errorf("%s cut to %d: %v", name, length, err)
			}
			checked++
		}
	}
	if checked != 26 {
		t.Errorf("%d cases ran", checked)
	}
}

func TestSortingManifestsOpensNoDataFileAndNamesADamagedManifest(t *testing.T) {
	tbl, dir := newTable(t, 2, 30, plainRow, ImportOptions{PartitionBy: []string{"day"}})
	fixture.Must(tbl.Optimize(t.Context(), OptimizeOptions{}))
	for _, name := range fixture.Must(tbl.SortManifests(t.Context(), ManifestOptions{DryRun: true})).Groups[0].Files {
		damaged, copied := copyOf(t, dir)
		data := fixture.Must(os.ReadFile(filepath.Join(copied, name)))
		data[len(data)-60] ^= 0x40
		if err := os.WriteFile(filepath.Join(copied, name), data, 0o600); err != nil {
			t.Fatal(err)
		}
		before := fixture.Contents(t, copied)
		_, err := damaged.SortManifests(t.Context(), ManifestOptions{})
		if err == nil || !strings.Contains(err.Error(), name) || fmt.Sprint(before) != fmt.Sprint(fixture.Contents(t, copied)) {
			t.Errorf("%s: %v", name, err)
		}
	}
	result, err := withFaults(tbl, func(_, name string) error {
		if strings.HasSuffix(name, ".parquet") {
			t.Errorf("%s was touched", name)
		}
		return nil
	}).SortManifests(t.Context(), ManifestOptions{})
	if err != nil || result.Before.Entries != 15 || result.After.Entries != 3 {
		t.Errorf("%+v, %v", result, err)
	}
}
