package storage_test

import (
	"testing"

	"lakecomb/internal/storage"
)

func TestTheSpellingsOfAURL(t *testing.T) {
	for given, want := range map[string]string{
		"file:/data/t/":           "file:///data/t",
		"file:///data/t/../../up": "file:///up",
		"s3://lake//a b":          "s3://lake/a b",
		"s3://lake":               "s3://lake",
		"/data/t":                 "/data/t",
		"p=file:/x":               "p=file:/x",
	} {
		if got := storage.CleanURL(given); got != want || storage.IsURL(got) != (want[0] == 'f' || want[0] == 's') {
			t.Errorf("%s: got %s", given, got)
		}
	}
}
