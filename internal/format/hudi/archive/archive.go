package archive

import (
	"context"
	"slices"

	"lakecomb/internal/format/hudi/marker"
	"lakecomb/internal/format/hudi/timeline"
	"lakecomb/internal/storage"
)

// Archive is that of one timeline.
type Archive struct {
	Timeline *timeline.Timeline
	// Root is the folder of the table, and Dir that of the archive.
	Root, Dir string
}

func (a Archive) store() storage.Store { return a.Timeline.Store }

// Move archives some completed instants, which are in order. If it is cut short, some are in both places,
// as Hudi's readers allow for.
func (a Archive) Move(ctx context.Context, instants []*timeline.Instant) error {
	if len(instants) == 0 {
		return nil
	}
	write := a.appendLog
	if a.Timeline.Modern {
		write = a.addToTree
	}
	if err := write(ctx, instants); err != nil {
		return err
	}
	if err := a.removeMarkers(ctx, instants); err != nil {
		return err
	}
	// Without its completed file, an instant that still had another would look like a failed write.
	var pending []string
	for _, instant := range instants {
		pending = append(pending, instant.Pending()...)
	}
	if err := storage.RemoveWithChecksums(ctx, a.store(), pending); err != nil {
		return err
	}
	// One at a time, the oldest first: the files of a commit that is missing in the middle would look rolled back.
	for _, instant := range instants {
		if err := storage.RemoveWithChecksums(ctx, a.store(), instant.Files[timeline.Completed:]); err != nil {
			return err
		}
	}
	if !a.Timeline.Modern {
		return nil
	}
	return a.tidyTree(ctx)
}

func (a Archive) removeMarkers(ctx context.Context, instants []*timeline.Instant) error {
	folders, err := a.store().List(ctx, marker.Of(a.store(), a.Root, "").Path)
	if err != nil {
		return err
	}
	for _, folder := range folders {
		if !slices.ContainsFunc(instants, func(instant *timeline.Instant) bool { return instant.Time == folder.Name }) {
			continue
		}
		if err := marker.Of(a.store(), a.Root, folder.Name).RemoveAll(ctx); err != nil {
			return err
		}
	}
	return nil
}

// content returns that of one of an instant's files, or nothing if it has none in that state.
func (a Archive) content(ctx context.Context, instant *timeline.Instant, state timeline.State) ([]byte, error) {
	if instant.Files[state] == "" {
		return nil, nil
	}
	return storage.ReadFile(ctx, a.store(), instant.Files[state])
}
