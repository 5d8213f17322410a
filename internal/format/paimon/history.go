package paimon

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"sync"
	"time"

	"lakecomb/internal/format/paimon/manifest"
	"lakecomb/internal/table"
)

// userPrefix begins the commit user of Lakecomb's snapshots. The job follows the UUID there, since a
// snapshot's properties would pass to the snapshots of other writers.
const userPrefix = "lakecomb_"

func commitUser(writer string, job table.Job) string { return userPrefix + writer + " " + job.Encode() }

// History implements [table.Historian]. It starts from the live files, and takes back one snapshot's change at a time.
func (t *Table) History(ctx context.Context, limit int) ([]table.Commit, error) {
	latest, metas, err := t.manifestsAt(ctx, "")
	if err != nil || latest.ID == 0 {
		return nil, err
	}
	files := fileCounts{keyed: t.config.keyed != nil, byLevel: map[bucketID]map[int64]int{}}
	var mu sync.Mutex
	err = t.manifests.live(ctx, metas, func(_ int, e *manifest.Entry) error {
		mu.Lock()
		defer mu.Unlock()
		files.count(countOf(e, 1))
		return nil
	})
	if err != nil {
		return nil, err
	}
	var commits []table.Commit
	// A few at a time are read ahead, since one may list every file of the table.
	const ahead = 16
	for id := latest.ID; id > 0 && len(commits) < limit; id -= ahead {
		deltas, err := t.readDeltas(ctx, latest, id, min(ahead, int(id), limit-len(commits)))
		if err != nil {
			return nil, err
		}
		for _, d := range deltas {
			if d == nil {
				return commits, nil
			}
			d.commit.After = files.extent()
			for _, change := range d.undo {
				files.count(change)
			}
			d.commit.Before = files.extent()
			commits = append(commits, d.commit)
		}
	}
	return commits, nil
}

// snapshotDelta is a commit, and what takes it back.
type snapshotDelta struct {
	commit table.Commit
	undo   []countedFile
}

// readDeltas returns those of so many snapshots, from an ID downward. That of an expired one is nil.
func (t *Table) readDeltas(ctx context.Context, latest *snapshot, from int64, count int) ([]*snapshotDelta, error) {
	deltas := make([]*snapshotDelta, count)
	return deltas, t.pool.Requests(ctx, count, func(ctx context.Context, i int) error {
		s, err := latest, error(nil)
		if id := from - int64(i); id != latest.ID {
			s, err = t.branch.snapshotByID(ctx, id)
		}
		if err == nil {
			deltas[i], err = t.readDelta(ctx, s)
		}
		if errors.Is(err, fs.ErrNotExist) && s != latest { // an expiry removes a snapshot's manifests before the snapshot
			return nil
		}
		return err
	})
}

func (t *Table) readDelta(ctx context.Context, s *snapshot) (*snapshotDelta, error) {
	metas, err := t.manifests.readList(ctx, s.DeltaList, s.DeltaListSize)
	if err != nil {
		return nil, err
	}
	d := &snapshotDelta{commit: table.Commit{
		Version: s.version(), Time: time.UnixMilli(s.TimeMillis), Kind: strings.ToLower(s.CommitKind), Writer: s.CommitUser,
	}}
	// A file that only moves to another level is both deleted and added, whoever wrote it.
	marked := map[string]int{}
	for _, meta := range metas {
		err := t.manifests.entries(ctx, meta, func(e *manifest.Entry) error {
			sign := 1
			if e.Kind == manifest.Delete {
				sign = -1
			}
			d.undo = append(d.undo, countOf(e, -sign))
			file := table.DataFile{Path: string(e.Name)}
			if readMark(&file); file.Mark != 0 {
				marked[file.Path] += sign
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	for _, added := range marked {
		if added > 0 && s.CommitKind == kindCompact {
			d.commit.Job = new(table.Job)
		}
	}
	if writer, job, found := strings.Cut(s.CommitUser, " "); found && strings.HasPrefix(writer, userPrefix) {
		d.commit.Writer, d.commit.Job = writer, table.DecodeJob(job)
	}
	return d, nil
}

// countedFile counts a file in, or with a negative sign out.
type countedFile struct {
	bucket      bucketID
	level, size int64
	sign        int
}

func countOf(e *manifest.Entry, sign int) countedFile {
	return countedFile{bucketID{partition: string(e.Partition), bucket: e.Bucket}, e.Level, e.Size, sign}
}

// fileCounts sums up the live files of a snapshot.
type fileCounts struct {
	keyed   bool
	files   int
	bytes   int64
	byLevel map[bucketID]map[int64]int
}

func (c *fileCounts) count(file countedFile) {
	c.files += file.sign
	c.bytes += int64(file.sign) * file.size
	if !c.keyed {
		return
	}
	if c.byLevel[file.bucket] == nil {
		c.byLevel[file.bucket] = map[int64]int{}
	}
	c.byLevel[file.bucket][file.level] += file.sign
}

func (c *fileCounts) extent() table.Extent {
	extent := table.Extent{Files: c.files, Bytes: c.bytes}
	for _, levels := range c.byLevel {
		runs := levels[0]
		for level, files := range levels {
			if level > 0 && files > 0 {
				runs++
			}
		}
		extent.SortedRuns = max(extent.SortedRuns, runs)
	}
	return extent
}
