package lakecomb

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"sync"

	"lakecomb/internal/plan"
	"lakecomb/internal/rewrite"
	"lakecomb/internal/storage"
	"lakecomb/internal/table"
)

// Dispatcher has other processes rewrite the groups of a plan.
type Dispatcher interface {
	// Running returns the ID of the job that is under way on a table and branch, or none.
	Running(ctx context.Context, table, branch string) (id string, err error)
	// Run starts a job, or joins it if it is under way. It has [Job.RunTask] succeed for each task, and
	// then calls commit in this process. A task may be run any number of times, even at once.
	Run(ctx context.Context, job Job, commit func() error) error
}

// Job names a plan that is stored in a table's folder. It is small, survives JSON and holds no credentials.
type Job struct {
	Table  string `json:"table"`
	Branch string `json:"branch,omitempty"`
	ID     string `json:"id"`
	Tasks  int    `json:"tasks"`
}

// A job is one commit. These limits keep it within what a dispatcher can track, and what a conflict may cost.
const (
	maxTasks           = 500
	dispatchedStepSize = 256 << 30
)

// dispatch is [run.step] through a dispatcher.
//
// Workers write only into the job's folder. The commit then copies the files of one attempt at each
// task into the table, so a worker that is retried, or that wakes up late, cannot touch its rows.
func (r *run) dispatch(ctx context.Context, groups []plan.Group) (err error) {
	t, record := r.table, r.jobRecord(groups)
	if scheduler, schedules := r.job.Table.(table.Scheduler); schedules && r.pending == nil {
		// The files' names depend on the plan's, and a stored plan outlasts this process.
		groups, err = r.announce(groups, func(groups []plan.Group) (err error) {
			record.Work.Plan, err = scheduler.Schedule(ctx, r.work(groups))
			return err
		})
		if record.Scheduled = true; err != nil || len(groups) == 0 {
			return err
		}
	}
	record.Tasks = len(groups)
	folder := jobFolder{t.store, rand.Text()}
	err = folder.put(ctx, recordName, record)
	if err == nil {
		err = r.job.Pool.Requests(ctx, len(groups), func(ctx context.Context, i int) error { return folder.put(ctx, taskName(i), groups[i]) })
	}
	if err != nil {
		return errors.Join(err, t.discard(ctx, folder, record))
	}
	return r.await(ctx, folder, record, groups)
}

func (r *run) await(ctx context.Context, folder jobFolder, record *jobRecord, groups []plan.Group) error {
	var once sync.Once
	var called bool
	var outcome error
	t := r.table
	err := r.options.Dispatcher.Run(ctx, Job{t.address(), t.branch(), folder.id, record.Tasks}, func() error {
		once.Do(func() { called, outcome = true, r.commitJob(ctx, folder, record, groups) })
		return outcome
	})
	// This waits for a commit that is under way, and forbids a later one.
	if once.Do(func() { outcome = errors.New("the job has been given up") }); called {
		err = outcome
	} else if err == nil {
		return table.Conflictf("another run joined the job and made its commit")
	}
	if failure := t.discard(ctx, folder, record); failure != nil {
		r.notice("the folder %s is left for the next run to remove: %v", folder.dir(), failure)
	}
	return err
}

// resume finishes a job that an earlier run began.
func (r *run) resume(ctx context.Context, id string) (*OptimizeResult, error) {
	folder := jobFolder{r.table.store, id}
	record, err := folder.record(ctx)
	if err != nil {
		return nil, fmt.Errorf("a job is under way on the table, but its plan cannot be read; end it where it runs: %w", err)
	}
	r.plan.Groups = make([]plan.Group, record.Tasks)
	if err := r.job.Pool.Requests(ctx, record.Tasks, func(ctx context.Context, i int) error { return folder.get(ctx, taskName(i), &r.plan.Groups[i]) }); err != nil {
		return nil, err
	}
	record.configure(&r.job)
	r.stitching, r.options.NoVerify = record.Stitching, record.NoVerify
	r.notice("this run finishes the job that an earlier one began, with that one's flags; run again for anything else")
	err = r.await(ctx, folder, record, r.plan.Groups)

	// The commit may have come before this run read the table.
	planned, gone := slices.Concat(r.plan.Groups...), map[string]bool{}
	for _, file := range planned {
		gone[file.Path] = true
	}
	for _, replacement := range r.committed {
		for _, file := range replacement.Added {
			gone[file.Path] = true
		}
	}
	r.files = append(slices.DeleteFunc(slices.Clone(r.files), func(file table.DataFile) bool { return gone[file.Path] }), planned...)
	result := r.describePlan()
	return result, r.conclude(result, err)
}

// commitJob commits a job's results to the table as it is now, unless an earlier attempt has.
func (r *run) commitJob(ctx context.Context, folder jobFolder, record *jobRecord, groups []plan.Group) (err error) {
	journal := &storage.Journal{Store: r.table.store}
	defer func() { undoOnFailure(ctx, journal, err) }()
	source, err := r.table.source(ctx, journal, table.Scratch{Memory: r.options.Memory, TempDir: r.options.TempDir}, "")
	if err != nil {
		return err
	}
	now := &run{job: rewrite.Job{Source: source}, policy: plan.Policy{Mark: record.Work.Mark, Recipe: record.Work.Recipe}}
	defer func() {
		r.committed, r.versions = append(r.committed, now.committed...), append(r.versions, now.versions...)
		r.lost, r.notices = append(r.lost, now.lost...), append(r.notices, now.notices...)
	}()
	if err := now.recover(ctx); err != nil {
		return err
	}
	live := map[string]bool{}
	for _, file := range source.Snapshot.Files {
		live[file.Path] = file.Partial == ""
	}
	if err := folder.get(ctx, intentName, &now.committed); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	now.committed = slices.DeleteFunc(now.committed, func(c table.Replacement) bool {
		return !slices.ContainsFunc(c.Added, func(file table.NewFile) bool { return live[file.Path] })
	})
	if len(now.committed) > 0 {
		now.versions = []string{source.Snapshot.Version}
		return nil
	}
	if err := now.adoptRecord(record); err != nil {
		return err
	}

	tasks := map[string]int{}
	for i, group := range groups {
		tasks[group[0].Path] = i
	}
	groups, err = now.announce(slices.Clone(groups), func(groups []plan.Group) error {
		for _, file := range slices.Concat(groups...) {
			if !live[file.Path] {
				return table.Lostf([]string{file.Path}, "another writer changed or removed %s", file.Path)
			}
		}
		return nil
	})
	if err != nil || len(groups) == 0 {
		return err
	}
	return now.step(ctx, journal, groups, func(ctx context.Context, tx table.Transaction, groups []plan.Group) (table.Change, error) {
		change := make(table.Change, len(groups))
		err := source.Pool.Requests(ctx, len(groups), func(ctx context.Context, i int) error {
			change[i] = table.Replacement{Slot: *groups[i][0].Slot, Removed: groups[i]}
			return folder.publish(ctx, journal, tx, tasks[groups[i][0].Path], &change[i])
		})
		if err == nil {
			err = folder.put(ctx, intentName, change)
		}
		return change, err
	})
}

// adoptRecord makes the run that of a job, if the table still allows it.
func (r *run) adoptRecord(record *jobRecord) error {
	if err := cmp.Or(r.job.Snapshot.Unwritable, record.fits(r.job.Snapshot.Schema)); err != nil {
		return err
	}
	record.configure(&r.job)
	if scheduler, ok := r.job.Table.(table.Scheduler); ok {
		plans := scheduler.Pending()
		i := slices.IndexFunc(plans, func(p table.PendingPlan) bool { return p.Plan == record.Work.Plan })
		if i < 0 {
			return table.Conflictf("another writer took or removed the plan %s", record.Work.Plan)
		} else if plans[i].Unrunnable != nil {
			return table.Conflictf("%s", plans[i].Unrunnable.Error())
		}
		r.pending = &plans[i]
	}
	return nil
}

// publish copies the files of a task into the table.
func (f jobFolder) publish(ctx context.Context, store storage.Store, tx table.Transaction, task int, into *table.Replacement) error {
	err := f.get(ctx, resultName(task), &into.Added)
	for i := 0; i < len(into.Added) && err == nil; i++ {
		file := &into.Added[i]
		name := path.Base(file.Path)
		if file.Path, err = tx.Adopt(ctx, into.Slot, name); err == nil {
			err = store.Copy(ctx, path.Join(f.dir(), name), file.Path, file.Size)
		}
	}
	return err
}
