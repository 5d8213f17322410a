//go:build cluster

// These tests need a cluster in HADOOP_CONF_DIR. reference/paimon/test_hadoop.py starts one and runs them.

package hdfs_test

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"sync/atomic"
	"testing"

	"lakecomb/internal/fixture"
	"lakecomb/internal/storage"
	"lakecomb/internal/storage/hdfs"
	"lakecomb/internal/storage/storagetest"
)

func newStore(t *testing.T) storage.Store {
	return fixture.Must(new(hdfs.Backend).At(t.Context(), "hdfs:///tests/"+rand.Text()))
}

func TestTheStoreSuite(t *testing.T) { storagetest.Run(t, newStore) }

func TestOneOfManyClientsSwaps(t *testing.T) {
	first := newStore(t)
	tag := fixture.Must(first.Swap(t.Context(), "lock", "", []byte("first")))
	var wins atomic.Int32
	var clients sync.WaitGroup
	for i := range 8 {
		store := fixture.Must(new(hdfs.Backend).At(t.Context(), first.URL()))
		clients.Go(func() {
			if _, err := store.Swap(t.Context(), "lock", tag, fmt.Append(nil, i)); err == nil {
				wins.Add(1)
			} else if !errors.Is(err, fs.ErrExist) {
				t.Error(err)
			}
		})
	}
	clients.Wait()
	if wins.Load() != 1 {
		t.Errorf("%d swaps took effect", wins.Load())
	}
}

// The cluster has blocks of 16 MiB, and its data node may be slow to report them.
func TestAFileEndsJustAfterABlock(t *testing.T) {
	store, data := newStore(t), bytes.Repeat([]byte("0123456789abcdef"), 1<<20+1)
	for i := range 5 {
		name := fmt.Sprint(i)
		if err := storage.WriteFile(t.Context(), store, name, data); err != nil {
			t.Fatal(err)
		}
		file := fixture.Must(store.Open(t.Context(), name))
		stored := make([]byte, file.Size())
		fixture.Must(file.ReadAt(stored, 0))
		if file.Close(); !bytes.Equal(stored, data) {
			t.Fatalf("%d of %d bytes came back", len(stored), len(data))
		}
	}
}
