// Package lock is what a format needs of a lock by which a table's writers take turns. Each kind of lock is a
// package below this one. It must not know what is done under a lock.
package lock

import (
	"context"
	"slices"
	"time"
)

// The locks that a user can choose.
const (
	None       = "none"
	Storage    = "storage"
	FileSystem = "filesystem"
	ZooKeeper  = "zookeeper"
	Hive       = "hive"
	DynamoDB   = "dynamodb"
)

// Spec names a lock that a server keeps.
type Spec struct {
	// Servers is their addresses, as the kind of server spells a list of them.
	Servers string
	// Scope and Name are a folder and a node in it, a database and a table, or a table and a key.
	Scope, Name string
	// Region and Keys are for Amazon. The keys are an ID, a secret and a session's token, and may be left to the environment.
	Region string
	Keys   [3]string
	// Wait bounds the wait for the lock, and Session the time for which it outlasts a holder that falls silent.
	Wait, Session time.Duration
	// IfAbsent, if set, is the error for a lock that nobody has ever taken.
	IfAbsent error
}

// Opener returns a lock of one kind. It connects to nothing yet.
type Opener func(Spec) (Lock, error)

// Servers opens the locks that servers keep.
type Servers interface {
	Lock(kind string, spec Spec) (Lock, error)
}

// Lock is one lock on one table.
type Lock interface {
	// Acquire waits for the lock. It fails with a conflict if another writer holds it for too long.
	Acquire(ctx context.Context) (Lease, error)
}

// Abandonable is a lock that stays taken when its holder is killed.
type Abandonable interface {
	// FreeAbandoned releases the lock if a run of Lakecomb has it and has died. It reports whether one has it that may
	// still live. It never waits, and never touches the lock of another kind of writer.
	FreeAbandoned(ctx context.Context) (held bool, err error)
}

// Lease is a lock that was taken.
type Lease interface {
	// Check fails with a conflict unless the lock is still held, with time enough for one more write.
	Check(ctx context.Context) error
	// Release gives the lock up, even if ctx is cancelled. If that fails, the lease runs out.
	Release(ctx context.Context)
}

// Held is a lease on any number of locks. With none, it is never lost.
type Held []Lease

// AcquireAll takes some locks in their order, or none of them.
func AcquireAll(ctx context.Context, locks []Lock) (Held, error) {
	var held Held
	for _, l := range locks {
		lease, err := l.Acquire(ctx)
		if err != nil {
			held.Release(ctx)
			return nil, err
		}
		held = append(held, lease)
	}
	return held, nil
}

// Check implements [Lease].
func (h Held) Check(ctx context.Context) error {
	for _, lease := range h {
		if err := lease.Check(ctx); err != nil {
			return err
		}
	}
	return nil
}

// Release implements [Lease].
func (h Held) Release(ctx context.Context) {
	for _, lease := range slices.Backward(h) {
		lease.Release(ctx)
	}
}
