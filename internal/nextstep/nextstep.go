// Package nextstep says what a user can do about an error whose message does not. No step that it names is unsafe
// while writers run.
package nextstep

import (
	"context"
	"errors"
	"io/fs"
	"net"
	"syscall"

	"lakecomb/internal/table"
)

// For returns nothing for an error that names its own way out, as a mistake in the options does.
func For(err error) string {
	is := func(classes ...error) bool {
		for _, class := range classes {
			if errors.Is(err, class) {
				return true
			}
		}
		return false
	}
	var unreachable *net.OpError
	switch {
	case is(table.ErrUncertain):
		return "See with lakecomb history whether the commit is there. Either way it is safe to run again; delete no file by hand."
	case is(table.ErrAdvised, table.ErrUsage, table.ErrNoLock, table.ErrConflict, context.Canceled):
		return ""
	case is(table.ErrUnsupported):
		return "Leave this job to the table's own engine. The manual lists what Lakecomb supports."
	case is(table.ErrNotATable):
		return "Check the location or the name. lakecomb inspect lists the tables of a warehouse."
	case is(fs.ErrPermission, syscall.EROFS):
		return "Run Lakecomb as a user, or with credentials, that may read and write there."
	case is(syscall.ENOSPC, syscall.EDQUOT):
		return "Make room on that disk, or give --temp-dir a folder on another, and run again."
	case is(syscall.EFBIG):
		return "Raise the limit on the size of a file (ulimit -f), and run again."
	case is(context.DeadlineExceeded), errors.As(err, &unreachable):
		return "Check that the store or the catalog can be reached from here, and run again."
	case is(fs.ErrNotExist):
		return "Check the path. If a table has lost this file, put it back from a backup or from the bucket's versions."
	}
	return "If the store was at fault, run again. If a file is damaged, put it back from a backup or from the bucket's versions."
}
