package metastore

import (
	"context"
	"fmt"
	"os"
	"time"

	"lakecomb/internal/hadoop"
	"lakecomb/internal/lock"
	"lakecomb/internal/retry"
	"lakecomb/internal/table"
	"lakecomb/internal/work"
)

// The values of Hive's enumerations that a lock takes.
const (
	exclusive  int32 = 3
	tableLevel int32 = 2
	noTxn      int32 = 6
	acquired   int32 = 1
	waiting    int32 = 2
)

// heartbeat is a tenth of the time after which a metastore drops a silent lock by default.
const heartbeat = 30 * time.Second

// Lock is the exclusive lock on a table's name. The table need not exist.
type Lock struct {
	*Client
	Database, Table string
	Wait            time.Duration
}

// Acquire implements [lock.Lock].
func (l Lock) Acquire(ctx context.Context) (lock.Lease, error) {
	host, _ := os.Hostname()
	component := record{1: exclusive, 2: tableLevel, 3: l.Database, 4: l.Table, 6: noTxn}
	// A request whose ID is never heard would keep others out until it times out, so an interrupt waits for it.
	reply, err := l.callOnce(context.WithoutCancel(ctx), "lock", record{1: record{1: list(component), 3: hadoop.User(), 4: host}})
	if err != nil {
		return nil, err
	}
	held := &lease{Lock: l, id: get[int64](get[record](reply, 0), 1), stop: func() {}}
	state := get[int32](get[record](reply, 0), 2)
	err = retry.Policy{
		FirstWait:   10 * time.Millisecond,
		LongestWait: 500 * time.Millisecond,
		Within:      l.Wait,
	}.Do(
		ctx,
		func() (err error) {
			if state == waiting {
				state, err = held.state(ctx)
			}
			if err == nil && state != acquired {
				return retry.Again(
					table.Conflictf("another writer held the Hive lock on %s.%s for more than %s", l.Database, l.Table, l.Wait),
				)
			}
			return err
		},
	)
	if err != nil {
		held.Release(ctx)
		return nil, err
	}
	ctx = context.WithoutCancel(ctx)
	held.stop = work.Every(heartbeat, func() { _ = held.Check(ctx) }) // the check before the commit finds a lost lock too
	return held, nil
}

type lease struct {
	Lock
	id   int64
	stop func()
}

func (l *lease) state(ctx context.Context) (int32, error) {
	reply, err := l.call(ctx, "check_lock", record{1: record{1: l.id}})
	return get[int32](get[record](reply, 0), 2), err
}

// Check implements [lock.Lease]. It is a heartbeat, after which the lock lasts for the metastore's whole time-out.
func (l *lease) Check(ctx context.Context) error {
	_, err := l.call(ctx, "heartbeat", record{1: record{1: l.id}})
	if isException(err, 1) {
		return table.Conflictf("the Hive lock on %s.%s was lost", l.Database, l.Table)
	}
	if err != nil {
		return fmt.Errorf("checking the Hive lock: %w", err)
	}
	return nil
}

// Release implements [lock.Lease].
func (l *lease) Release(ctx context.Context) {
	l.stop()
	_, _ = l.call(context.WithoutCancel(ctx), "unlock", record{1: record{1: l.id}})
}
