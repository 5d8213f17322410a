// Package storagetest is the suite that every store passes, and a store that fails on demand. Only tests import it.
package storagetest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"lakecomb/internal/storage"
)

// Run tests a kind of store. newStore returns an empty one.
func Run(t *testing.T, newStore func(*testing.T) storage.Store, except ...string) {
	for name, test := range map[string]func(*testing.T, storage.Store){
		"any range of a file is read":     testRanges,
		"folders are listed in order":     testListing,
		"one of many racing puts wins":    testRacingPuts,
		"a swap needs the newest tag":     testSwap,
		"an aborted file leaves nothing":  testAbort,
		"a copy outlasts its original":    testCopy,
		"names stay inside the root":      testOutside,
		"the parent holds the root":       testParent,
		"a missing file is a typed error": testMissing,
	} {
		if !slices.Contains(except, name) {
			t.Run(name, func(t *testing.T) { test(t, newStore(t)) })
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Names returns the paths of all the files in a store.
func Names(t *testing.T, store storage.Store) (names []string) {
	t.Helper()
	files, err := storage.Walk(t.Context(), store, func(string) bool { return true })
	check(t, err)
	for _, file := range files {
		names = append(names, file.Name)
	}
	return names
}

func contentOf(t *testing.T, store storage.Store, name string) string {
	t.Helper()
	data, err := storage.ReadFile(t.Context(), store, name)
	check(t, err)
	return string(data)
}

func testRanges(t *testing.T, store storage.Store) {
	random := rand.NewChaCha8([32]byte{})
	for _, size := range []int{0, 1, 100000, 8 << 20, 17<<20 + 5} {
		name := fmt.Sprint("f", size)
		data := make([]byte, size)
		_, _ = random.Read(data)
		check(t, storage.WriteFile(t.Context(), store, name, data))
		if contentOf(t, store, name) != string(data) {
			t.Fatalf("%s is not read as it was written", name)
		}
		file, err := store.Open(t.Context(), name)
		check(t, err)
		for range 10 {
			from := int(random.Uint64() % uint64(size+1))
			got := make([]byte, min(size-from, int(random.Uint64()%200000)))
			if _, err := file.ReadAt(got, int64(from)); err != nil || !bytes.Equal(got, data[from:from+len(got)]) {
				t.Fatalf("%s from %d: %v", name, from, err)
			}
		}
		if _, err := file.ReadAt(make([]byte, 2), int64(size)); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("%s, beyond its end: %v", name, err)
		}
		check(t, file.Close())
	}
}

func testListing(t *testing.T, store storage.Store) {
	for _, name := range []string{"d/é +%41", "d/b/c", "d/a"} {
		check(t, store.Put(t.Context(), name, []byte(name)))
	}
	entries, err := store.List(t.Context(), "d")
	check(t, err)
	var got []string
	for _, entry := range entries {
		got = append(got, fmt.Sprint(entry.Name, " ", entry.Size, entry.Dir, time.Since(entry.Modified) < time.Hour))
	}
	if want := []string{"a 3 false true", "b 0 true false", "é +%41 9 false true"}; !slices.Equal(got, want) {
		t.Error(got)
	}
	if entries, err := store.List(t.Context(), "absent"); err != nil || len(entries) > 0 {
		t.Errorf("a missing folder: %v, %v", entries, err)
	}
}

func testRacingPuts(t *testing.T, store storage.Store) {
	check(t, store.CheckCommits(t.Context()))
	var writers sync.WaitGroup
	errs := make([]error, 16)
	for i := range errs {
		writers.Go(func() { errs[i] = store.PutIfAbsent(t.Context(), "snapshot/1", fmt.Append(nil, i)) })
	}
	writers.Wait()
	content := contentOf(t, store, "snapshot/1")
	for i, err := range errs {
		won := fmt.Sprint(i) == content
		if won && err != nil || !won && !errors.Is(err, fs.ErrExist) {
			t.Errorf("writer %d: %v, and the file holds %q", i, err, content)
		}
	}
	if names := Names(t, store); len(names) != 1 {
		t.Errorf("the store holds %v", names)
	}
}

func testSwap(t *testing.T, store storage.Store) {
	first, err := store.Swap(t.Context(), "lock", "", []byte("1"))
	check(t, err)
	second, err := store.Swap(t.Context(), "lock", first, []byte("2"))
	check(t, err)
	for _, stale := range []string{"", first} {
		if _, err := store.Swap(t.Context(), "lock", stale, []byte("3")); !errors.Is(err, fs.ErrExist) {
			t.Errorf("with the tag %q: %v", stale, err)
		}
	}
	if found, err := store.ReadTagged(t.Context(), "lock"); err != nil || found.Tag != second || string(found.Data) != "2" {
		t.Errorf("%+v, %v", found, err)
	}
}

func testAbort(t *testing.T, store storage.Store) {
	w, err := store.Create(t.Context(), "d/aborted")
	check(t, err)
	_, err = w.Write(make([]byte, 9<<20))
	check(t, err)
	left := func() int {
		uploads, err := store.Uploads(t.Context())
		check(t, err)
		return len(uploads) + len(Names(t, store))
	}
	if left() != 1 {
		t.Error("nothing would find the unfinished file after a crash")
	}
	w.Abort()
	if left() != 0 {
		t.Error("the file is left")
	}
}

func testCopy(t *testing.T, store storage.Store) {
	check(t, storage.WriteFile(t.Context(), store, "a b+", []byte("rows")))
	check(t, store.Put(t.Context(), "d/other", nil))
	check(t, store.Copy(t.Context(), "a b+", "d/copy", 4))
	check(t, store.Remove(t.Context(), "a b+"))
	if names := Names(t, store); len(names) != 2 || contentOf(t, store, "d/copy") != "rows" {
		t.Error(names)
	}
}

func testOutside(t *testing.T, store storage.Store) {
	for _, name := range []string{"../x", "a/../../x", "/x", ""} {
		if err := storage.WriteFile(t.Context(), store, name, nil); !errors.Is(err, storage.ErrOutside) {
			t.Errorf("%q: %v", name, err)
		}
	}
}

func testParent(t *testing.T, store storage.Store) {
	check(t, store.Put(t.Context(), "file", []byte("1")))
	parent, name := store.Parent()
	if contentOf(t, parent, name+"/file") != "1" || store.URL() != parent.URL()+"/"+name {
		t.Errorf("%s is not %s in %s", store.URL(), name, parent.URL())
	}
}

func testMissing(t *testing.T, store storage.Store) {
	var failure *storage.FileError
	_, err := store.Open(t.Context(), "d/absent")
	if !errors.Is(err, fs.ErrNotExist) || !errors.As(err, &failure) || failure.Name != "d/absent" {
		t.Error(err)
	}
	check(t, store.Remove(t.Context(), "d/absent"))
}
