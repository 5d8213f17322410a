package lakecomb

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"lakecomb/internal/fixture"
	"lakecomb/internal/storage"
)

func TestStitchingKeepsRowsRowGroupsAndStatistics(t *testing.T) {
	for _, f := range formats {
		tbl, _ := newTable(t, 6, 500, plainRow, ImportOptions{Format: f.name, TargetFileSize: 128 << 10})
		rows, size := hashOf(t, tbl), liveFiles(t, tbl)[0].Size
		result := fixture.Must(tbl.Optimize(t.Context(), OptimizeOptions{Layout: Stitch, TargetFileSize: 3 * size, SmallFileSize: 2 * size, OldestFirst: true}))
		if result.Layout != Stitch || result.After.Files != 2 || len(result.Packed) > 0 || !result.Verified || hashOf(t, tbl) != rows {
			t.Errorf("%s: %+v", f.name, result)
		}
		e := fixture.Must(tbl.Explain(t.Context(), ExplainOptions{Where: "id = 0"}))
		if e.Files.Read != 1 || e.RowGroups.Read != 1 || e.RowGroups.Total != 3 {
			t.Errorf("%s: %+v", f.name, e)
		}
	}
}

// flipping stores a data file with one bit of its first page changed.
type flipping struct{ storage.Store }

type flippingWriter struct {
	storage.Writer
	written *int
}

func (s flipping) Create(ctx context.Context, name string) (storage.Writer, error) {
	w, err := s.Store.Create(ctx, name)
	return flippingWriter{w, new(int)}, err
}

func (w flippingWriter) Write(p []byte) (int, error) {
	if at := 50 - *w.written; at >= 0 && at < len(p) {
		p = bytes.Clone(p)
		p[at] ^= 1
	}
	*w.written += len(p)
	return w.Writer.Write(p)
}

func TestAStitchedByteThatChangesIsFound(t *testing.T) {
	tbl, dir := newTable(t, 2, 500, plainRow, ImportOptions{})
	tbl.store = flipping{tbl.store}
	_, err := tbl.Optimize(t.Context(), OptimizeOptions{Layout: Stitch})
	if err == nil || !strings.Contains(err.Error(), "is not as it was read") || len(fixture.Must(os.ReadDir(filepath.Join(dir, "bucket-0")))) != 2 {
		t.Error(err)
	}
}
