package lakecomb

import (
	"os"
	"testing"

	"lakecomb/internal/column"
	"lakecomb/internal/fixture"
)

// Growing is a table for the tests of packages that build on this one. Its model is a fingerprint,
// so it takes no memory as it grows.
type Growing struct {
	history *history
	model   column.Fingerprint
}

func NewGrowing(t *testing.T, format int, dir string) *Growing {
	h := newHistory(t, format%len(formats))
	if err := os.Rename(h.dir, dir); err != nil {
		t.Fatal(err)
	}
	h.dir, h.Table = dir, fixture.Must(Open(t.Context(), dir, OpenOptions{Properties: SmallBloomFilter, Lock: map[string]Lock{"hudi": LockFileSystem}[h.format.name]}))
	return &Growing{history: h}
}

func (g *Growing) Append(rows int) {
	h := g.history
	h.grow(rows, scatteredRow)
	g.model.Add(column.FingerprintOf(h.batch(h.source().Snapshot.Schema, h.rows)))
	h.forgotten, h.rows = h.forgotten+len(h.rows), nil
}

func (g *Growing) HoldsItsModel() bool { return hashOf(g.history.T, g.history.Table) == g.model.Hash() }

func (g *Growing) Files() int { return len(g.history.source().Snapshot.Files) }

// SmallBloomFilter stands in for Hudi's usual one, which would be far larger than the tests' files.
var SmallBloomFilter = map[string]string{"hoodie.index.bloom.num_entries": "100", "hoodie.index.bloom.fpp": "0.1"}
