// Package zookeeper is the lock that Hudi's ZooKeeper providers take, which is Curator's InterProcessMutex.
//
// Each contender makes a numbered child of the lock's node, which lasts as long as its session. The lowest number has
// the lock, and each of the others watches the one before it.
package zookeeper

import (
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/go-zookeeper/zk"

	"lakecomb/internal/lock"
	"lakecomb/internal/table"
	"lakecomb/internal/text"
)

const (
	// childPrefix comes before a contender's number. Curator orders the children by what follows it.
	childPrefix    = "lock-"
	connectTimeout = 10 * time.Second
)

type mutex struct {
	lock.Spec
	servers []string
	node    string
}

// Open is a [lock.Opener]. The servers may end in a path that is put before all others.
func Open(spec lock.Spec) (lock.Lock, error) {
	servers, root, _ := strings.Cut(spec.Servers, "/")
	return &mutex{spec, zk.FormatServers(text.SplitList(servers)), path.Join("/", root, spec.Scope, spec.Name)}, nil
}

// lease is a session. To close it is to give up the lock, or the place in the line.
type lease struct {
	*mutex
	session *zk.Conn
	child   string
}

type silent struct{}

func (silent) Printf(string, ...any) {}

// Acquire implements [lock.Lock].
func (m *mutex) Acquire(ctx context.Context) (lock.Lease, error) {
	session, events, err := zk.Connect(m.servers, m.Session, zk.WithLogger(silent{}))
	if err != nil {
		return nil, fmt.Errorf("cannot reach ZooKeeper: %w", err)
	}
	l := &lease{mutex: m, session: session}
	if err = l.awaitSession(ctx, events); err == nil {
		err = l.queue()
	}
	if err == nil {
		err = l.awaitTurn(ctx)
	}
	if err != nil {
		l.Release(ctx)
		return nil, err
	}
	return l, nil
}

func (l *lease) awaitSession(ctx context.Context, events <-chan zk.Event) error {
	timeout := time.After(connectTimeout)
	for l.session.State() != zk.StateHasSession {
		select {
		case <-events:
		case <-timeout:
			return fmt.Errorf("cannot reach ZooKeeper at %s", strings.Join(l.servers, ", "))
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (l *lease) failed(err error) error { return fmt.Errorf("the ZooKeeper lock %s: %w", l.node, err) }

func (l *lease) queue() (err error) {
	everyone := zk.WorldACL(zk.PermAll)
	l.child, err = l.session.CreateProtectedEphemeralSequential(l.node+"/"+childPrefix, []byte("lakecomb"), everyone)
	if !errors.Is(err, zk.ErrNoNode) {
		if err != nil {
			return l.failed(err)
		}
		return nil
	}
	if l.IfAbsent != nil {
		return l.IfAbsent
	}
	at := ""
	for part := range strings.SplitSeq(l.node[1:], "/") {
		at += "/" + part
		if _, err := l.session.Create(at, nil, 0, everyone); err != nil && !errors.Is(err, zk.ErrNodeExists) {
			return l.failed(err)
		}
	}
	return l.queue()
}

func numberOf(child string) string { return child[max(0, strings.LastIndex(child, childPrefix)):] }

func (l *lease) awaitTurn(ctx context.Context) error {
	timeout := time.After(l.Wait)
	for {
		children, _, err := l.session.Children(l.node)
		if err != nil {
			return l.failed(err)
		}
		slices.SortFunc(children, func(a, b string) int { return strings.Compare(numberOf(a), numberOf(b)) })
		place := slices.Index(children, path.Base(l.child))
		if place < 0 {
			return l.lost()
		}
		if place == 0 {
			return nil
		}
		_, _, changed, err := l.session.GetW(l.node + "/" + children[place-1])
		if errors.Is(err, zk.ErrNoNode) {
			continue
		}
		if err != nil {
			return l.failed(err)
		}
		select {
		case <-changed:
		case <-timeout:
			return table.Conflictf("another writer held the ZooKeeper lock %s for more than %s", l.node, l.Wait)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (l *lease) lost() error {
	return table.Conflictf("the session with the ZooKeeper lock %s was lost", l.node)
}

// Check implements [lock.Lease]. It writes to the child, which only the leader can allow, and which keeps the session alive.
func (l *lease) Check(context.Context) error {
	if _, err := l.session.Set(l.child, []byte("lakecomb"), -1); err != nil {
		return l.lost()
	}
	return nil
}

// Release implements [lock.Lease].
func (l *lease) Release(context.Context) {
	if l.child != "" {
		_ = l.session.Delete(l.child, -1) // else it goes with the session
	}
	l.session.Close()
}
