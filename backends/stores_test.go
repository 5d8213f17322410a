//go:build cluster

// These tests need a store at LAKECOMB_TEST_STORE. The reference suite starts one of each kind, and runs them.

package backends_test

import (
	"crypto/rand"
	"errors"
	"os"
	"strings"
	"testing"

	_ "lakecomb/backends"
	"lakecomb/internal/fixture"
	"lakecomb/internal/locate"
	"lakecomb/internal/storage"
	"lakecomb/internal/storage/storagetest"
	"lakecomb/internal/table"
)

func TestTheStoreSuite(t *testing.T) {
	root := os.Getenv("LAKECOMB_TEST_STORE")
	newStore := func(t *testing.T) storage.Store {
		return fixture.Must(locate.NewFinder().At(t.Context(), root+"/a b+é/"+rand.Text()))
	}
	if !strings.HasPrefix(root, "oss:") {
		// The service shows no unfinished upload, and discards it by itself.
		storagetest.Run(t, newStore, "an aborted file leaves nothing")
		return
	}
	storagetest.Run(t, newStore, "a swap needs the newest tag")
	if _, err := newStore(t).Swap(t.Context(), "lock", "", nil); !errors.Is(err, table.ErrUnsupported) {
		t.Errorf("a swap, which OSS lacks: %v", err)
	}
}
