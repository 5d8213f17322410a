// Package dynamodb is the lock that Hudi's DynamoDB providers take, which is that of Amazon's lock client.
//
// The lock is an item. Its holder gives it a new version again and again, and deletes it at the end. No clocks are
// compared: whoever has seen one version for as long as the item's lease may replace it.
package dynamodb

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"time"

	"lakecomb/internal/amazon"
	"lakecomb/internal/lock"
	"lakecomb/internal/retry"
	"lakecomb/internal/table"
	"lakecomb/internal/work"
)

const (
	leaseTime = time.Minute
	refused   = "ConditionalCheckFailedException"
)

type mutex struct{ lock.Spec }

// Open is a [lock.Opener].
func Open(spec lock.Spec) (lock.Lock, error) { return mutex{spec}, nil }

type object map[string]any

func text(value string) object { return object{"S": value} }

// item has the attributes that the Java client reads.
type item struct {
	OwnerName, LeaseDuration, RecordVersionNumber struct{ S string }
	IsReleased                                    *struct{}
}

// lease goes by the owner's name, which is new for each, so that a write whose reply was lost can be sent again.
type lease struct {
	mutex
	service *amazon.Service
	owner   string
	stop    func()
}

// Acquire implements [lock.Lock].
func (m mutex) Acquire(ctx context.Context) (lock.Lease, error) {
	l := &lease{mutex: m, owner: "lakecomb-" + rand.Text(), stop: func() {}}
	l.service = &amazon.Service{
		Name:     "DynamoDB",
		Target:   "DynamoDB_20120810",
		Version:  "1.0",
		Region:   m.Region,
		Endpoint: m.Servers,
	}
	l.service.Credentials = amazon.Static(m.Keys[0], m.Keys[1], m.Keys[2])
	if err := l.service.Connect(ctx); err != nil {
		return nil, err
	}
	if err := l.await(ctx); err != nil {
		l.Release(ctx) // a write may have landed unseen
		return nil, err
	}
	ctx = context.WithoutCancel(ctx)
	l.stop = work.Every(leaseTime/3, func() { _ = l.Check(ctx) }) // the check before the commit finds a lost lock too
	return l, nil
}

func (l *lease) await(ctx context.Context) error {
	var seen string
	var since time.Time
	for start := time.Now(); ; {
		held, err := l.read(ctx)
		if err != nil {
			return err
		}
		if held != nil && held.RecordVersionNumber.S != seen {
			// Only a holder that is seen to live is given up on. A dead one's lease may be longer than the wait.
			if seen != "" && time.Since(start) > l.Wait {
				return l.busy()
			}
			seen, since = held.RecordVersionNumber.S, time.Now()
		}
		switch {
		case held == nil:
			err = l.write(ctx, "attribute_not_exists(ownerName) OR ownerName = :owner", nil)
		case held.IsReleased != nil || held.ranOut(since):
			err = l.write(ctx, "recordVersionNumber = :seen OR ownerName = :owner", object{":seen": text(seen)})
		case time.Since(start) > l.Wait+held.lease():
			return l.busy()
		default:
			err = errHeld
		}
		if !errors.Is(err, errHeld) {
			return err
		}
		select {
		case <-time.After(retry.Policy{FirstWait: 100 * time.Millisecond, LongestWait: time.Second}.WaitAfter(1)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

var errHeld = errors.New("another writer has the lock")

func (l *lease) busy() error {
	return table.Conflictf("another writer held the DynamoDB lock %s for more than %s", l.Name, l.Wait)
}

// lease is zero if the item does not say.
func (i *item) lease() time.Duration {
	milliseconds, _ := strconv.ParseInt(i.LeaseDuration.S, 10, 32)
	return time.Duration(milliseconds) * time.Millisecond
}

func (i *item) ranOut(unchangedSince time.Time) bool {
	return i.lease() > 0 && time.Since(unchangedSince) > i.lease()
}

func (l *lease) call(ctx context.Context, action string, request object, reply any) error {
	request["TableName"] = l.Scope
	switch err := l.service.Call(ctx, action, request, reply); {
	case amazon.Refused(err, refused):
		return errHeld
	case amazon.Refused(err, "ResourceNotFoundException"):
		return fmt.Errorf("DynamoDB has no table %s in %s; give the writers' own options for the lock", l.Scope, l.service.Region)
	default:
		return err
	}
}

func (l *lease) read(ctx context.Context) (*item, error) {
	var reply struct{ Item *item }
	err := l.call(ctx, "GetItem", object{"Key": object{"key": text(l.Name)}, "ConsistentRead": true}, &reply)
	return reply.Item, err
}

// write gives the item a new version, with this lease as its owner.
func (l *lease) write(ctx context.Context, condition string, values object) error {
	all := object{":owner": text(l.owner)}
	maps.Copy(all, values)
	return l.call(ctx, "PutItem", object{
		"ConditionExpression": condition, "ExpressionAttributeValues": all,
		"Item": object{
			"key": text(l.Name), "ownerName": text(l.owner), "recordVersionNumber": text(rand.Text()),
			"leaseDuration": text(fmt.Sprint(leaseTime.Milliseconds())),
		},
	}, nil)
}

// Check implements [lock.Lease]. It starts the lease anew.
func (l *lease) Check(ctx context.Context) error {
	err := l.write(ctx, "ownerName = :owner", nil)
	if errors.Is(err, errHeld) {
		return table.Conflictf("the DynamoDB lock %s was lost", l.Name)
	}
	return err
}

// Release implements [lock.Lease].
func (l *lease) Release(ctx context.Context) {
	l.stop()
	_ = l.call(context.WithoutCancel(ctx), "DeleteItem", object{
		"Key": object{"key": text(l.Name)}, "ConditionExpression": "ownerName = :owner",
		"ExpressionAttributeValues": object{":owner": text(l.owner)},
	}, nil)
}
