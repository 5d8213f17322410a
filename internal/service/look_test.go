package service

import (
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"
	"time"

	"lakecomb"
	"lakecomb/internal/fixture"
)

// lockOfARun is a lock file of a run on another machine.
func lockOfARun(left time.Duration) string {
	return fmt.Sprintf(`{"owner":"o","validUntil":%d,"lakecomb":{"machine":"other","id":1}}`, time.Now().Add(left).UnixMilli())
}

// hudiInShape returns a warehouse whose table t is due for nothing.
func hudiInShape(t *testing.T) string {
	root := t.TempDir()
	addTable(t, root+"/t", lakecomb.ImportOptions{Format: "hudi"})
	maintain(t, root, "")
	return root
}

func TestAKilledRunsLockIsFreedThoughNothingIsDue(t *testing.T) {
	root := hudiInShape(t)
	const rules = "tables: [{match: t, lock: filesystem}]"
	for _, c := range []struct {
		name, content string
		dryRun, stays bool
	}{
		{"a writer's", "", false, true},
		{"a live run's", lockOfARun(time.Hour), false, true},
		{"a dead run's, in a dry run", lockOfARun(-time.Hour), true, true},
		{"a dead run's", lockOfARun(-time.Hour), false, false},
	} {
		locks := map[string]string{"t/.hoodie/lock": c.content, "t/.hoodie/.aux/lock": c.content}
		fixture.WriteFiles(t, root, locks)
		want := fixture.Contents(t, root)
		if !c.stays {
			maps.DeleteFunc(want, func(name, _ string) bool { return strings.HasSuffix(name, "/lock") })
		}
		pass := fixture.Must(newService(root, rules).Maintain(t.Context(), PassOptions{DryRun: c.dryRun}))
		wantOutline(t, pass, "t: (in shape)")
		if !maps.Equal(want, fixture.Contents(t, root)) {
			t.Errorf("%s: the lock must stay: %v", c.name, c.stays)
		}
	}
}

func TestAKilledRunsStorageLockIsMarkedAsExpired(t *testing.T) {
	root := hudiInShape(t)
	const name = "t/.hoodie/.locks/table_lock.json"
	fixture.WriteFiles(t, root, map[string]string{name: lockOfARun(-time.Hour)})
	maintain(t, root, "tables: [{match: t, lock: storage}]")
	if got := string(fixture.Must(os.ReadFile(root + "/" + name))); !strings.Contains(got, `"expired":true`) {
		t.Error(got)
	}
}

func TestALockThatMayBeAbandonedIsLookedAtAgain(t *testing.T) {
	root := hudiInShape(t)
	fixture.WriteFiles(t, root, map[string]string{"t/.hoodie/lock": lockOfARun(time.Hour)})
	s := newService(root, "tables: [{match: t, lock: filesystem}]")
	fixture.Must(s.Maintain(t.Context(), PassOptions{}))
	if wait := time.Until(s.watchedTables()[0].validUntil); wait > lockRecheck {
		t.Errorf("it is next looked at in %v", wait)
	}
}
