package hudi_test

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"

	"lakecomb/internal/compact"
	"lakecomb/internal/fixture"
	"lakecomb/internal/format/formattest"
	"lakecomb/internal/ingest"
	"lakecomb/internal/lock"
	"lakecomb/internal/optimize"
	"lakecomb/internal/table"
)

const brisk = "hoodie.cleaner.commits.retained=1 hoodie.keep.min.commits=2 hoodie.keep.max.commits=3 " +
	"hoodie.compact.inline.max.delta.commits=1 hoodie.metadata.compact.max.delta.commits=2 "

func glob(dir, pattern string) []string {
	return fixture.Must(filepath.Glob(filepath.Join(dir, pattern)))
}

func TestALongLifeLevelsOffAndADryRunForeseesEachStep(t *testing.T) {
	eachVersion(t, func(t *testing.T, version int) {
		l := formattest.NewLogged(t, version, 10)
		l.Options.Options = parseOptions(brisk)
		for round := range 16 {
			l.Write(5, 60)
			if round%5 == 4 {
				fixture.Must(l.Optimize(t.Context(), optimize.Options{}))
			} else {
				fixture.Must(l.Compact(t.Context(), compact.Options{}))
			}
			before := fixture.Contents(t, l.Dir)
			foreseen := fixture.Must(l.Expire(t.Context(), true))
			if !cmp.Equal(before, fixture.Contents(t, l.Dir)) {
				t.Fatal("the dry run wrote")
			}
			done := fixture.Must(l.Expire(t.Context(), false))
			if !slices.Equal(foreseen.Files, done.Files) || !slices.Equal(foreseen.Versions, done.Versions) {
				t.Errorf("round %d: foreseen %v, done %v", round, foreseen, done)
			}
			checkBaseFiles(t, l, l.Notes)
			if files, instants := glob(
				l.Dir,
				"day=*/*_*_*[0-9t]",
			), append(
				glob(l.Dir, ".hoodie/*commit"),
				glob(l.Dir, ".hoodie/*/*commit")...); len(files) > 15 ||
				len(instants) > 5 {
				t.Fatalf("round %d: %d files and %d commits", round, len(files), len(instants))
			}
		}
		if version > 6 &&
			(len(glob(l.Dir, ".hoodie/timeline/history/*_1.parquet")) != 1 || len(glob(l.Dir, ".hoodie/timeline/history/manifest_*")) > 4) {
			t.Error(glob(l.Dir, ".hoodie/timeline/history/*"))
		}
	})
}

func TestALogThatOverlappedACompactionOutlivesItsArchival(t *testing.T) {
	l := formattest.NewLogged(t, 9, 10)
	l.Options.Lock, l.Options.Options = lock.None, parseOptions(brisk)
	l.Write(5, 60)
	commit := l.Begin(5, 60)
	fixture.Must(l.Compact(t.Context(), compact.Options{}))
	commit()
	for range 6 {
		l.Write(1, 60)
		fixture.Must(l.Expire(t.Context(), false))
	}
	if len(glob(l.Dir, ".hoodie/timeline/*.commit")) > 0 {
		t.Fatal("the compaction is still active")
	}
	fixture.Must(l.Compact(t.Context(), compact.Options{}))
	checkBaseFiles(t, l, l.Notes)
}

func TestAReplaceCommitStaysActiveWhileItsFilesAreThere(t *testing.T) {
	eachVersion(t, func(t *testing.T, version int) {
		l := formattest.NewLogged(t, version, 10)
		l.Write(5, 60)
		saved := formattest.LiveFiles(t, l.Table)[0].Path
		clustering := fixture.Must(l.Optimize(t.Context(), optimize.Options{})).Version
		for range 6 {
			l.Write(5, 60)
		}
		// A savepoint that is being made keeps the cleaner from deleting anything, but is too new to hold archival back.
		dir := filepath.Dir(append(glob(l.Dir, ".hoodie/*commit"), glob(l.Dir, ".hoodie/*/*commit")...)[0])
		fixture.WriteFiles(t, dir, map[string]string{"30000101000000000.savepoint.inflight": ""})
		l.Options.Options = parseOptions(brisk)
		result := fixture.Must(l.Expire(t.Context(), false))
		if len(result.Versions) != 2 || slices.Contains(result.Versions, clustering) || len(glob(l.Dir, saved)) != 1 {
			t.Error(result)
		}
	})
}

func TestOnlyAWriterThatHasBeenSilentIsRolledBack(t *testing.T) {
	eachVersion(t, func(t *testing.T, version int) {
		l := formattest.NewLogged(t, version, 10)
		l.Options.Lock = lock.FileSystem
		l.Write(5, 60)
		l.Begin(5, 60)
		rolledBack := func(policy string) int {
			l.Options.Options = parseOptions("hoodie.cleaner.policy.failed.writes=" + policy)
			return len(fixture.Must(l.Expire(t.Context(), false)).RolledBack)
		}
		if rolledBack("LAZY") != 0 {
			t.Fatal("a live writer was rolled back")
		}
		fixture.Age(t, l.Dir)
		if rolledBack("NEVER") != 0 || rolledBack("LAZY") != 1 || rolledBack("LAZY") != 0 {
			t.Fatal("the dead writer was not rolled back once")
		}
		// Once the failed instant is older than the active timeline, its logs would count if they were still live.
		l.Options.Options = parseOptions(brisk)
		for range 5 {
			l.Write(1, 60)
			fixture.Must(l.Expire(t.Context(), false))
		}
		fixture.Must(l.Compact(t.Context(), compact.Options{}))
		checkBaseFiles(t, l, l.Notes)
	})
}

func TestAnExpiryWithNothingToDoTakesTheSameRequestsForAnyTable(t *testing.T) {
	for _, metadata := range []string{"true", "false"} {
		var requests []int64
		for _, partitions := range []int{2, 20} {
			row := func(id int) []table.Value {
				return append(formattest.PlainRow(id)[:3], table.Value{Int: int64(id % partitions)})
			}
			tbl, _ := formattest.NewTable(t, 1, 20, row, ingest.Options{
				Format: "hudi", PartitionBy: []string{"day"}, Options: map[string]string{"hoodie.metadata.enable": metadata},
			})
			for range 2 {
				fixture.Must(tbl.Optimize(t.Context(), optimize.Options{Full: true}))
			}
			tbl.Options.Options = parseOptions("hoodie.cleaner.commits.retained=1")
			if files := fixture.Must(tbl.Expire(t.Context(), false)).Files; len(files) != partitions {
				t.Fatal(files)
			}
			var count atomic.Int64
			counted := formattest.WithFaults(tbl, func(string, string) error { count.Add(1); return nil })
			if result := fixture.Must(counted.Expire(t.Context(), false)); result.Reason == "" {
				t.Fatal(result)
			}
			requests = append(requests, count.Load())
		}
		if requests[0] != requests[1] {
			t.Errorf("metadata table %s: %v", metadata, requests)
		}
	}
}

func TestAnExpirySurvivesEveryFault(t *testing.T) {
	expire := formattest.Job{
		Name: "expire", Skip: 1,
		Run: func(ctx context.Context, tbl *formattest.Table) error {
			expiring := *tbl
			expiring.Options.Lock, expiring.Options.Options = lock.None, parseOptions(brisk)
			_, err := expiring.Expire(ctx, false)
			return err
		},
		// A second attempt may add a rollback, or find the timeline short enough.
		Varies: func(name string) bool { return strings.HasPrefix(name, ".hoodie") },
	}
	eachVersion(t, func(t *testing.T, version int) {
		t.Run("a dead writer", func(t *testing.T) {
			l := formattest.NewLogged(t, version, 2)
			for range 3 {
				l.Write(2, 6)
				fixture.Must(l.Compact(t.Context(), compact.Options{Full: true}))
			}
			l.Begin(2, 6)
			fixture.Age(t, l.Dir)
			formattest.CrashJob(t, l.Table, l.Dir, expire)
		})
		t.Run("the metadata table", func(t *testing.T) {
			tbl, dir := formattest.NewTable(
				t,
				1,
				3,
				formattest.PlainRow,
				ingest.Options{Format: "hudi", Options: map[string]string{
					"hoodie.index.bloom.num_entries": "100",
					"hoodie.write.table.version":     fmt.Sprint(version), "hoodie.metadata.index.column.stats.enable": "true",
				}},
			)
			for range 6 {
				fixture.Must(tbl.Optimize(t.Context(), optimize.Options{Full: true}))
			}
			long := expire
			long.Skip = 8
			formattest.CrashJob(t, tbl, dir, long)
		})
	})
}
