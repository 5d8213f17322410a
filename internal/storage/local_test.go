package storage

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"testing"
)

func TestOneOfManyRacingPutsWins(t *testing.T) {
	dir := t.TempDir()
	var group sync.WaitGroup
	errs := make([]error, 16)
	for i := range errs {
		group.Go(func() { errs[i] = NewLocal(dir).PutIfAbsent(t.Context(), "snapshot/1", fmt.Append(nil, i)) })
	}
	group.Wait()
	content, _ := os.ReadFile(filepath.Join(dir, "snapshot", "1"))
	for i, err := range errs {
		if won := fmt.Sprint(i) == string(content); won && err != nil || !won && !errors.Is(err, fs.ErrExist) {
			t.Errorf("writer %d: %v, and the file holds %q", i, err, content)
		}
	}
	if entries, _ := os.ReadDir(filepath.Join(dir, "snapshot")); len(entries) != 1 {
		t.Errorf("the folder holds %v", entries)
	}
}

func TestNamesStayInsideTheRoot(t *testing.T) {
	store := NewLocal(filepath.Join(t.TempDir(), "table"))
	for _, name := range []string{"../x", "a/../../x", "/x", ""} {
		if err := WriteFile(t.Context(), store, name, nil); !errors.Is(err, errOutside) {
			t.Errorf("%q: %v", name, err)
		}
	}
}

func TestLocations(t *testing.T) {
	for _, location := range []string{"/a b/t", "/a b/t/", "file:/a b/t", "file:///a%20b/t", "file://localhost/a b/t"} {
		if store, err := At(t.Context(), location); err != nil || store.(*Local).root != "/a b/t" {
			t.Errorf("%s: %v, %v", location, store, err)
		}
	}
	for _, location := range []string{"file://host/t", "hdfs://host/t"} {
		if _, err := At(t.Context(), location); err == nil {
			t.Errorf("%s was accepted", location)
		}
	}
}
