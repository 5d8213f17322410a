package table

import (
	"errors"
	"fmt"
)

// The classes of error that a caller can act on. Anything else is a plain failure.
var (
	ErrUsage       = errors.New("bad usage")
	ErrUnsupported = errors.New("not supported")
	ErrConflict    = errors.New("lost to another writer")
	// ErrNoLock is an ErrUnsupported: a commit needs a lock, and the user has named none.
	ErrNoLock = fmt.Errorf("no lock is chosen: %w", ErrUnsupported)
	// ErrNotATable is a location or a name at which there is none.
	ErrNotATable = errors.New("not a table")
	// ErrAdvised marks an error whose message already says what to do next.
	ErrAdvised = errors.New("the message names the way out")
	// ErrUncertain means that a commit may have landed, so its files must not be removed.
	ErrUncertain = errors.New("the outcome of the commit is unknown")
)

// classified has a class for errors.Is without the class's words in its message.
type classified struct {
	error
	class error
}

func (e classified) Unwrap() []error { return []error{e.error, e.class} }

// WithAdvice marks an error as ErrAdvised.
func WithAdvice(err error) error { return classified{err, ErrAdvised} }

// Usagef reports a mistake in what the user asked for.
func Usagef(format string, args ...any) error {
	return classified{fmt.Errorf(format, args...), ErrUsage}
}

// Unsupportedf refuses a table feature that Lakecomb cannot keep correct.
func Unsupportedf(format string, args ...any) error {
	return classified{fmt.Errorf(format, args...), ErrUnsupported}
}

// Redirectf is Unsupportedf for a message that says what to do instead.
func Redirectf(format string, args ...any) error { return WithAdvice(Unsupportedf(format, args...)) }

// NoLockf refuses a commit for want of a lock.
func NoLockf(format string, args ...any) error {
	return classified{fmt.Errorf(format, args...), ErrNoLock}
}

// Conflictf reports that another writer got in the way, and that it is safe to run again.
func Conflictf(format string, args ...any) error {
	return &Conflict{Cause: fmt.Errorf(format, args...)}
}

// Conflict is an ErrConflict.
type Conflict struct {
	Cause error
	// Paths are the files that another writer changed, if it is only about those. The change may then
	// be committed without them.
	Paths []string
}

func (c *Conflict) Error() string {
	return c.Cause.Error() + "; nothing was committed, and it is safe to run again"
}

// Unwrap gives the class and the cause to errors.Is.
func (c *Conflict) Unwrap() []error { return []error{c.Cause, ErrConflict} }

// Lostf reports a conflict over some files.
func Lostf(paths []string, format string, args ...any) error {
	return &Conflict{Cause: fmt.Errorf(format, args...), Paths: paths}
}

// Uncertain reports a failure after which a commit may have landed.
func Uncertain(cause error) error {
	return fmt.Errorf("%w, so its files were kept: %w", ErrUncertain, cause)
}
