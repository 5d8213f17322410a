package timeline

import (
	"context"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"lakecomb/internal/storage"
)

// Of returns the instants of an action, in any state.
func (t *Timeline) Of(action string) []*Instant {
	return slices.DeleteFunc(slices.Clone(t.Instants), func(i *Instant) bool { return i.Action != action })
}

// LastCompleted returns the newest completed instant of an action, or nil.
func (t *Timeline) LastCompleted(action string) *Instant {
	for _, instant := range slices.Backward(t.Instants) {
		if instant.Action == action && instant.State == Completed {
			return instant
		}
	}
	return nil
}

// FirstPendingWrite returns the oldest write that has yet to complete, or nil.
func (t *Timeline) FirstPendingWrite() *Instant {
	for _, instant := range t.Instants {
		if instant.Writes() && instant.State != Completed {
			return instant
		}
	}
	return nil
}

// Without returns the timeline as if some pending instants had never begun.
func (t *Timeline) Without(instants ...*Instant) *Timeline {
	rest := *t
	rest.Instants = slices.DeleteFunc(slices.Clone(t.Instants), func(i *Instant) bool { return slices.Contains(instants, i) })
	rest.writes = maps.Clone(t.writes)
	maps.DeleteFunc(rest.writes, func(_ string, i *Instant) bool { return slices.Contains(instants, i) })
	return &rest
}

// Written returns what a completed write says of itself. One whose file is empty wrote nothing.
func (t *Timeline) Written(ctx context.Context, instant *Instant) (*Metadata, error) {
	commit, err := t.Metadata(ctx, instant, Completed)
	if errors.Is(err, ErrEmpty) {
		return new(Metadata), nil
	}
	return commit, err
}

// Content returns all that one of an instant's files holds, as maps and lists, or nil if it is empty.
func (t *Timeline) Content(ctx context.Context, instant *Instant, state State) (content map[string]any, err error) {
	if _, err = t.decode(ctx, instant, state, &content); errors.Is(err, ErrEmpty) {
		return nil, nil
	}
	return content, err
}

// RemovePending removes the files of an instant that has not completed, the latest first, down to those of a state.
func (t *Timeline) RemovePending(ctx context.Context, instant *Instant, downTo State) error {
	for _, name := range slices.Backward(instant.Files[downTo:Completed]) {
		if name == "" {
			continue
		}
		if err := storage.RemoveWithChecksums(ctx, t.Store, []string{name}); err != nil {
			return err
		}
	}
	return nil
}

// Pending returns the files of the states before Completed.
func (i *Instant) Pending() []string {
	return slices.DeleteFunc(slices.Clone(i.Files[:Completed]), func(name string) bool { return name == "" })
}

// ActionIn returns the action that the file of a state names. A compaction's last is a commit, for example.
func (i *Instant) ActionIn(state State) string {
	parts := strings.Split(path.Base(i.Files[state]), ".")
	if len(parts) < 2 || parts[1] == "inflight" {
		return i.Action
	}
	return parts[1]
}

// Stored returns when the file of a state was written, or zero if there is none.
func (i *Instant) Stored(state State) time.Time { return i.stored[state] }

// CompletedSince reports whether a completed instant may have done so after another was requested.
func (i *Instant) CompletedSince(other *Instant) bool {
	return i.CompletedAfter(other.Time) || i.Completion == "" && !i.stored[Completed].Before(other.stored[Requested])
}
