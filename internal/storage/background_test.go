package storage_test

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"lakecomb/internal/storage"
	"lakecomb/internal/storage/local"
	"lakecomb/internal/storage/storagetest"
)

// slowDisk takes a second to finish a file, and fails to finish the one called "bad".
func slowDisk(t *testing.T, finished *atomic.Int64) storage.Store {
	return storagetest.WithFaults(local.New(t.TempDir()), func(operation, name string) error {
		if operation != "finish" {
			return nil
		}
		time.Sleep(time.Second)
		if name == "bad" {
			return errFull
		}
		finished.Add(1)
		return nil
	})
}

var errFull = errors.New("the disk is full")

func TestAJobReadsItsFilesWhileTheyAreFinishedAndEndsAfterThat(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var finished atomic.Int64
		disk := slowDisk(t, &finished)
		err := storage.FinishInBackground(disk, func(store storage.Store) error {
			for i := range 20 {
				name := fmt.Sprint("folder/", i)
				if err := storage.WriteFile(t.Context(), store, name, []byte(name)); err != nil {
					return err
				}
				if content, err := storage.ReadFile(t.Context(), store, name); err != nil || string(content) != name {
					t.Errorf("%s holds %q: %v", name, content, err)
				}
				if waiting := int64(i+1) - finished.Load(); waiting < 1 || waiting > 8 {
					t.Errorf("after %s, %d files wait for the disk", name, waiting)
				}
			}
			return nil
		})
		if names := storagetest.Names(t, disk); err != nil || finished.Load() != 20 || len(names) != 20 {
			t.Errorf("%d of %v are finished: %v", finished.Load(), names, err)
		}
	})
}

func TestAFileThatFailsToFinishFailsTheJobAndIsRemoved(t *testing.T) {
	for name, goOn := range map[string]func(*testing.T, storage.Store) error{
		"the job ends at once": func(*testing.T, storage.Store) error { return nil },
		"the job misses the file": func(t *testing.T, store storage.Store) error {
			time.Sleep(time.Minute)
			_, err := storage.ReadFile(t.Context(), store, "bad")
			return err
		},
		"the job writes more": func(t *testing.T, store storage.Store) error {
			time.Sleep(time.Minute)
			return storage.WriteFile(t.Context(), store, "later", nil)
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			disk := slowDisk(t, new(atomic.Int64))
			err := storage.FinishInBackground(disk, func(store storage.Store) error {
				return errors.Join(
					storage.WriteFile(
						t.Context(),
						store,
						"good",
						nil,
					),
					storage.WriteFile(t.Context(), store, "bad", nil),
					goOn(t, store),
				)
			})
			if names := storagetest.Names(t, disk); !errors.Is(err, errFull) || !slices.Equal(names, []string{"good"}) {
				t.Errorf("%s: %v are left after %v", name, names, err)
			}
		})
	}
}

func TestAFileIsRemovedWithItsFolderOnlyOnceItIsFinished(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := slowDisk(t, new(atomic.Int64))
		err := storage.FinishInBackground(disk, func(store storage.Store) error {
			return errors.Join(storage.WriteFile(t.Context(), store, "new/file", nil), store.Remove(t.Context(), "new/file"))
		})
		if names := storagetest.Names(t, disk); err != nil || len(names) > 0 {
			t.Errorf("%v are left after %v", names, err)
		}
	})
}
