package commit

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"lakecomb/internal/format"
	"lakecomb/internal/plan"
	"lakecomb/internal/storage"
	"lakecomb/internal/summary"
	"lakecomb/internal/table"
	"lakecomb/internal/text"
)

// Pace says how much a job does between two commits.
type Pace struct {
	// Bytes is the input after which it commits and goes on.
	Bytes int64
	// Groups, unless it is zero, is the most that one commit has.
	Groups int
}

// UsualPace is that of a job that one process does, with the user's step size unless that is zero.
func UsualPace(stepSize int64) Pace { return Pace{Bytes: cmp.Or(stepSize, 4<<30)} }

// Steps cuts groups into commits.
func (p Pace) Steps(groups []plan.Group) (steps [][]plan.Group) {
	for len(groups) > 0 {
		var n int
		var size int64
		for ; n < len(groups) && (p.Groups == 0 || n < p.Groups) && size < p.Bytes; n++ {
			size += groups[n].Size()
		}
		steps = append(steps, groups[:n])
		groups = groups[n:]
	}
	return steps
}

// BlameWriters turns the absence of a planned file into a conflict, if another writer has replaced
// it since, and its version has expired.
func BlameWriters(ctx context.Context, handle format.Handle, planned []table.DataFile, failure error) error {
	var missing *storage.FileError
	if !errors.Is(failure, fs.ErrNotExist) || errors.Is(failure, table.ErrUncertain) || !errors.As(failure, &missing) {
		return failure
	}
	// An index file that has expired is no file's any more, once that file's deleted rows have changed.
	needs := func(file table.DataFile) bool {
		isMissing := func(log table.LogFile) bool { return log.Path == missing.Name }
		return slices.ContainsFunc(file.Logs.All(), isMissing) || file.Path == missing.Name ||
			strings.HasPrefix(file.Deletes, missing.Name)
	}
	if !slices.ContainsFunc(planned, needs) {
		return failure
	}
	now, err := handle.Read(ctx, "")
	if err != nil || slices.ContainsFunc(now.Snapshot().Files, needs) {
		return failure
	}
	return table.Conflictf("another writer removed %s", missing.Name)
}

// Conclude adds the log to the result of a job that planned so many groups, and that ended with an error or
// none. It returns why not all was done, if it was not.
func (l *Log) Conclude(result *summary.Result, groups int, err error) error {
	result.Notices = append(result.Notices, l.Notices...)
	for _, group := range l.Lost {
		for _, file := range group.Files {
			result.Skip(file.Path, group.Cause.Error(), summary.Writers)
		}
	}
	if err == nil && len(l.Lost) > 0 {
		err = &table.Conflict{Cause: l.Lost[0].Cause}
	}
	if len(l.Versions) == 0 {
		return err
	}
	result.Committed = true
	result.Version = l.Versions[len(l.Versions)-1]
	if err == nil {
		return nil
	}
	done := fmt.Sprintf("%d of %s were committed, up to version %s", len(l.Change), text.Count(groups, "group"), result.Version)
	return partialFailure{err, done}
}

// partialFailure is one after some steps have been committed.
type partialFailure struct {
	error
	done string
}

func (p partialFailure) Unwrap() error { return p.error }

func (p partialFailure) Error() string {
	var conflict *table.Conflict
	if errors.As(p.error, &conflict) {
		return fmt.Sprintf("%v; %s, and it is safe to run again for the rest", conflict.Cause, p.done)
	}
	return fmt.Sprintf("%s, and then a step failed: %v", p.done, p.error)
}
