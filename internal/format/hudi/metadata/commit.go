package metadata

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io/fs"
	"path"

	"lakecomb/internal/format/hudi/hfile"
	"lakecomb/internal/format/hudi/logfile"
	"lakecomb/internal/format/hudi/marker"
	"lakecomb/internal/format/hudi/slice"
	"lakecomb/internal/format/hudi/timeline"
	"lakecomb/internal/storage"
	"lakecomb/internal/table"
)

// log is the file that a delta commit adds to a file group, if it has records for it.
type log struct {
	partition string
	timeline.WriteStat
}

// token keeps the names of an instant's logs apart from those of any writer who picks the same version.
func token(instant string) string { return "0-1000000000-" + instant[max(0, len(instant)-9):] }

// nextLog names a file group's next log. Before table version 8 that is after the newest slice, which
// a pending compaction has already begun.
func (t *Table) nextLog(partition string, g group, instant, compaction string) log {
	named, version := instant, 1
	if !t.Timeline.Modern {
		named = max(g.Base.Instant, compaction)
		for _, log := range g.Logs {
			named = max(named, log.Instant)
		}
		named = cmp.Or(named, instant)
	}
	for _, file := range g.files {
		if file.Instant == named {
			version = max(version, file.Version+1)
		}
	}
	name := slice.LogName(g.FileID, named, version, token(instant))
	return log{
		partition,
		timeline.WriteStat{FileID: g.FileID, Path: path.Join(partition, name), Previous: named, LogVersion: int32(version)},
	}
}

// maxBlock bounds a log block before compression, since engines hold one whole.
const maxBlock = 64 << 20

// Commit writes the delta commit. It counts once the data table has completed the same instant.
// After an error, the caller calls [Undo].
func (u *Update) Commit(ctx context.Context, instant string, clock timeline.Clock) error {
	t := u.table
	at := u.table.Timeline.Location
	commit := &timeline.Metadata{Operation: "UPSERT_PREPPED", Written: map[string][]timeline.WriteStat{}}
	if err := u.announce(ctx, instant, commit); err != nil {
		return err
	}
	w := &logWriter{Update: u, instant: instant, commit: commit}
	defer w.abort()
	u.buffer.Release()
	err := u.sorter.Each(func(key, value []byte) error {
		return w.add(ctx, &u.logs[binary.BigEndian.Uint32(key)], key[4:], u.record(value))
	})
	if err == nil {
		err = w.finish()
	}
	if err != nil {
		return err
	}
	commit.Extra = map[string]string{"schema": t.schema}
	content, err := at.Encode(commit)
	if err != nil {
		return err
	}
	now, err := at.Read(ctx)
	if err != nil {
		return err
	}
	// A Hudi writer takes any pending delta commit here for a failed one.
	if own := now.Write(instant); own == nil || own.State != timeline.Inflight || t.compactedSince(now) {
		return table.Conflictf("another writer changed the metadata table during the commit")
	}
	completion, err := clock.After(now.Newest())
	if err != nil {
		return err
	}
	return t.store.PutIfAbsent(ctx, at.Path(timeline.DeltaCommit, timeline.Completed, instant, completion), content)
}

// compactedSince reports whether a compaction or a rollback was begun after the table was opened.
func (t *Table) compactedSince(now *timeline.Timeline) bool {
	for _, instant := range now.Instants {
		compacts := instant.Action == timeline.Compaction || instant.Action == timeline.Commit
		if compacts && t.Timeline.Write(instant.Time) == nil ||
			instant.Action == timeline.Rollback && instant.State != timeline.Completed {
			return true
		}
	}
	return false
}

// announce writes the markers, and the requested and inflight states.
func (u *Update) announce(ctx context.Context, instant string, intent *timeline.Metadata) error {
	store := u.table.store
	at := u.table.Timeline.Location
	paths := make([]string, len(u.logs))
	for i, log := range u.logs {
		paths[i] = log.Path
	}
	content, err := at.Encode(intent)
	if err != nil {
		return err
	}
	markers := marker.Of(store, Root, instant)
	if err := markers.Start(ctx); err != nil {
		return err
	}
	if err := markers.Add(ctx, 0, paths...); err != nil {
		return err
	}
	err = store.PutIfAbsent(ctx, at.Path(timeline.DeltaCommit, timeline.Requested, instant, ""), nil)
	if errors.Is(err, fs.ErrExist) {
		return table.Conflictf("the metadata table already has the instant %s", instant)
	}
	if err != nil {
		return err
	}
	return store.PutIfAbsent(ctx, at.Path(timeline.DeltaCommit, timeline.Inflight, instant, ""), content)
}

// logWriter takes records in order of log and key.
type logWriter struct {
	*Update
	instant string
	commit  *timeline.Metadata

	log     *log
	out     storage.Writer
	block   *hfile.Writer
	lastKey []byte
	// deletes are the keys for the next delete block, and deleteBytes their size.
	deletes     []string
	deleteBytes int
}

func (w *logWriter) add(ctx context.Context, to *log, key, value []byte) (err error) {
	switch {
	case to != w.log:
		if err := w.finish(); err != nil {
			return err
		}
		if w.out, err = w.table.store.Create(ctx, path.Join(Root, to.Path)); err != nil {
			return err
		}
		w.log = to
		w.block = new(hfile.Writer)
	case bytes.Equal(key, w.lastKey):
		return nil // inserts may repeat a record key, and the index then points at any one of its rows
	case w.block.PlainSize()+w.deleteBytes > maxBlock:
		if err := cmp.Or(w.flush(), ctx.Err()); err != nil {
			return err
		}
	}
	w.lastKey = append(w.lastKey[:0], key...)
	if len(value) == 0 {
		w.deletes = append(w.deletes, string(key))
		w.deleteBytes += len(key)
		return nil
	}
	return w.block.Add(key, value)
}

func (w *logWriter) flush() error {
	header := map[logfile.Key]string{logfile.Instant: w.instant, logfile.Schema: w.schema}
	var blocks []byte
	if w.block.Entries() > 0 {
		blocks = logfile.Encode(logfile.HFile, header, w.block.Finish(w.schema))
	}
	if len(w.deletes) > 0 {
		blocks = append(blocks, logfile.Encode(logfile.Delete, header, logfile.EncodeDeletes(w.log.partition, w.deletes))...)
	}
	w.log.Rows += int64(w.block.Entries())
	w.log.Size += int64(len(blocks))
	w.block, w.deletes, w.deleteBytes = new(hfile.Writer), nil, 0
	_, err := w.out.Write(blocks)
	return err
}

func (w *logWriter) finish() error {
	if w.log == nil {
		return nil
	}
	if err := w.flush(); err != nil {
		return err
	}
	w.commit.Written[w.log.partition], w.log = append(w.commit.Written[w.log.partition], w.log.WriteStat), nil
	return w.out.Finish()
}

func (w *logWriter) abort() {
	if w.log != nil {
		w.out.Abort()
	}
}

// Undo removes what Lakecomb wrote for an instant that the data table has not completed. Unless the
// instant is known to be Lakecomb's own, it leaves a delta commit that has none of its markers.
func Undo(ctx context.Context, store storage.Store, version int, instant string, owned bool) error {
	markers := marker.Of(store, Root, instant)
	logs, _, err := markers.Files(ctx)
	if err != nil {
		return err
	}
	now, err := locate(store, version).Read(ctx)
	if err != nil {
		return err
	}
	var own timeline.Instant
	if found := now.Write(instant); found != nil {
		own = *found
	}
	names := []string{own.Files[timeline.Completed]}
	for _, log := range logs {
		if file, ok := slice.Parse(path.Base(log), 0); ok && file.Token == token(instant) {
			names = append(names, path.Join(Root, path.Base(path.Dir(log)), file.Name))
		}
	}
	if len(names) == 1 && own.Time != "" && !owned {
		return nil
	}
	for _, name := range append(names, own.Files[timeline.Inflight], own.Files[timeline.Requested]) {
		if name == "" {
			continue
		}
		if err := store.Remove(ctx, name); err != nil {
			return err
		}
	}
	return markers.Remove(ctx)
}

// Settle removes the markers of an instant that the data table has completed.
func Settle(ctx context.Context, store storage.Store, instant string) error {
	return marker.Of(store, Root, instant).Remove(ctx)
}
