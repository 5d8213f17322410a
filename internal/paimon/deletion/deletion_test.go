package deletion

import (
	"bytes"
	"os"
	"slices"
	"testing"

	"lakecomb/internal/fixture"
)

func readAll(data []byte, rows int64) (vectors [][]uint32, err error) {
	for offset := int64(1); offset < int64(len(data)); {
		frame, err := ReadFrame(bytes.NewReader(data), int64(len(data)), offset)
		if err != nil {
			return nil, err
		}
		positions, err := frame.Positions(rows)
		if err != nil {
			return nil, err
		}
		vectors, offset = append(vectors, positions), offset+int64(len(frame))
	}
	return vectors, nil
}

func TestVectorsThatJavaWrote(t *testing.T) {
	for _, name := range []string{"dvindex-32", "dvindex-64"} {
		data := fixture.Must(os.ReadFile(fixture.Shared(t, "paimon/"+name)))
		vectors, err := readAll(data, 100)
		if want := [][]uint32{{2, 3}, {1}}; err != nil || !slices.EqualFunc(vectors, want, slices.Equal) {
			t.Errorf("%s: %v, %v", name, vectors, err)
		}
		if _, err := readAll(data, 2); err == nil {
			t.Errorf("%s: a row beyond the file was accepted", name)
		}
		for i := range data {
			damaged := bytes.Clone(data)
			damaged[i] ^= 0x10
			if _, err := readAll(damaged, 100); err == nil {
				t.Errorf("%s: damage at byte %d was not noticed", name, i)
			}
		}
	}
}
