// Package service keeps the tables of a warehouse in shape: it watches them, picks what to run next,
// and shows its state over HTTP. It keeps nothing on disk, and must not know any table format.
package service

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"lakecomb"
	"lakecomb/internal/policy"
	"lakecomb/internal/work"
)

const (
	usualInterval    = time.Minute
	usualCheckEvery  = time.Hour
	usualConcurrency = 2
	// usualRunBytes bounds a run, so that one large table cannot hold a place for long.
	usualRunBytes = 64 << 30
	// longestRest is the most that a failing table is left alone.
	longestRest = time.Hour
	// lookers is how many tables are looked at at once.
	lookers = 16
)

// Service is the upkeep of one warehouse.
type Service struct {
	location  string
	warehouse *lakecomb.Warehouse
	log       *slog.Logger
	metrics   *metrics
	// planning has a place for each plan that is being made, since each holds a table's list of files.
	planning chan struct{}
	// wake has a value when some table may have become due, and reloaded when the next round should not wait.
	wake, reloaded chan struct{}
	// onePass is set for [Service.Maintain], which has no pages and reports every run.
	onePass bool
	// dryRun is set if that pass may write nothing.
	dryRun bool

	mu sync.Mutex
	// config is replaced whole, and never changed.
	config *policy.Config
	tables map[string]*watched
	// catalogs are those that rules name, by their settings.
	catalogs  map[string]*lakecomb.Warehouse
	unmatched []policy.Unmatched
	queue     queue
	runs      []Run
	lastRound time.Time
	// listingFailure and reloadFailure are those of the last attempt.
	listingFailure, reloadFailure error
}

// New returns a service that does nothing until it runs. The location is as for [lakecomb.NewWarehouse].
func New(location string, config policy.Config, log *slog.Logger) *Service {
	setDefaults(&config)
	s := &Service{
		location: location, warehouse: lakecomb.NewWarehouse(location, config.Base.Open), config: &config, log: log,
		tables: map[string]*watched{}, catalogs: map[string]*lakecomb.Warehouse{}, queue: queue{limit: config.BytesPerHour},
		planning: make(chan struct{}, config.Concurrency), wake: make(chan struct{}, 1), reloaded: make(chan struct{}, 1),
	}
	s.metrics = newMetrics(s)
	return s
}

func setDefaults(config *policy.Config) {
	config.Interval = cmp.Or(config.Interval, usualInterval)
	config.CheckEvery = cmp.Or(config.CheckEvery, usualCheckEvery)
	config.Concurrency = cmp.Or(config.Concurrency, usualConcurrency)
	config.Memory = cmp.Or(config.Memory, work.DefaultMemory())
}

// Run works until ctx is cancelled, and then waits for its runs to finish or roll back. It fails only at the start,
// if the warehouse cannot be listed or a rule suits none of its tables, and else calls started.
func (s *Service) Run(ctx context.Context, started func(tables int)) error {
	if err := s.start(ctx); err != nil {
		return err
	}
	started(len(s.watchedTables()))
	var workers sync.WaitGroup
	defer workers.Wait()
	for range cap(s.planning) {
		workers.Go(func() { s.work(ctx) })
	}
	for {
		next := time.After(s.currentConfig().Interval)
		s.round(ctx, s.watchedTables())
		select {
		case <-ctx.Done():
			return nil
		case <-next:
		case <-s.reloaded:
		}
		if err := s.discover(ctx); err != nil && ctx.Err() == nil {
			s.log.Error("the tables could not be listed", "error", err, "next", nextStep(err))
		}
	}
}

func (s *Service) start(ctx context.Context) error {
	if err := s.discover(ctx); err != nil {
		return err
	}
	return s.checkRules(ctx, s.currentConfig())
}

func (s *Service) currentConfig() *policy.Config {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.config
}

// watchedTables returns them in the order of their names.
func (s *Service) watchedTables() []*watched {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.SortedFunc(maps.Values(s.tables), func(a, b *watched) int { return cmp.Compare(a.name, b.name) })
}

// round looks at each of some tables once.
func (s *Service) round(ctx context.Context, tables []*watched) {
	_ = work.NewPool(lookers).Overlap(ctx, len(tables), func(ctx context.Context, i int) error { // only ctx can end it
		if t := tables[i]; s.take(t) {
			s.look(ctx, t)
			s.release(t)
		}
		return nil
	})
	s.mu.Lock()
	s.lastRound = time.Now()
	s.mu.Unlock()
	s.metrics.endRound()
	signal(s.wake) // the hour's bytes or a window may allow more now
}

// take claims a table for a round's look.
func (s *Service) take(t *watched) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if t.busy || t.policy.Skip || !t.missingSince.IsZero() || time.Now().Before(t.notBefore) {
		return false
	}
	t.busy = true
	t.hadItsTurn = false
	return true
}

// release ends a look or a run.
func (s *Service) release(t *watched) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t.busy = false
	t.running = ""
	if t.config != s.config {
		t.adopt(s.config)
	}
	if len(t.due) > 0 {
		signal(s.wake)
	}
}

func signal(channel chan struct{}) {
	select {
	case channel <- struct{}{}:
	default:
	}
}

// guarded keeps a fault with one table from ending the service.
func guarded(step func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = advised(fmt.Errorf("internal error: %v", cause), "Please report it. Meanwhile, give the table skip: true.")
		}
	}()
	return step()
}

func (s *Service) work(ctx context.Context) {
	for ctx.Err() == nil {
		if !s.runNext(ctx) {
			select {
			case <-s.wake:
			case <-ctx.Done():
			}
		}
	}
}

// runNext runs the jobs of the table whose turn it is, and reports whether there was one.
func (s *Service) runNext(ctx context.Context) bool {
	s.mu.Lock()
	now := time.Now()
	held := s.deletionsHeld()
	var ready []*watched
	for _, t := range s.tables {
		if !t.busy && !t.hadItsTurn && t.mayRunAny(now, held) {
			ready = append(ready, t)
		}
	}
	t, spent := s.queue.next(ready, now)
	if t != nil {
		t.busy = true
		t.hadItsTurn = true
	}
	s.mu.Unlock()
	if t == nil {
		return false
	}
	signal(s.wake) // there may be one for another thread
	if s.runDueJobs(ctx, t, spent) {
		s.look(ctx, t)
	}
	s.release(t)
	return true
}
