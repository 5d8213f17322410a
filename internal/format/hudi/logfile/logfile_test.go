package logfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"

	"lakecomb/internal/fixture"
)

func sample() (first, second []byte) {
	return Encode(Avro, map[Key]string{Instant: "1", Schema: "s"}, EncodeRecords([][]byte{[]byte("one"), nil, []byte("three")})),
		Encode(Delete, map[Key]string{Instant: "2"}, EncodeDeletes("p", []string{"k", "é"}))
}

func scan(t *testing.T, data []byte) ([]Block, []Gap) {
	t.Helper()
	blocks, gaps, err := Scan(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	return blocks, gaps
}

// itemsOf returns the records of a block, or the keys that it deletes with the number of their ordering values.
func itemsOf(block Block) (items []string, err error) {
	content := block.Read(16)
	for content.Left > 0 {
		if block.Kind == Delete {
			deleted := content.Deleted()
			items = append(items, fmt.Sprint(string(deleted.Key), len(deleted.OrderBy)))
		} else {
			items = append(items, string(content.Record(nil)))
		}
	}
	return items, content.Err
}

func TestBlocksGiveWhatWasPutInThem(t *testing.T) {
	first, second := sample()
	blocks, gaps := scan(t, slices.Concat(first, second))
	got := slices.Concat(fixture.Must(itemsOf(blocks[0])), fixture.Must(itemsOf(blocks[1])))
	if len(gaps) > 0 || blocks[0].Header[Schema] != "s" || !slices.Equal(got, []string{"one", "", "three", "k0", "é0"}) {
		t.Error(got, gaps)
	}
}

func TestABlockThatIsCutAnywhereIsAGapBetweenTheOthers(t *testing.T) {
	first, second := sample()
	for length := 1; length < len(second); length++ {
		blocks, gaps := scan(t, slices.Concat(first, second[:length]))
		if len(blocks) != 1 || len(gaps) != 1 || gaps[0].Offset != int64(len(first)) || !gaps[0].Last ||
			!errors.As(gaps[0].Cause, new(Damage)) || length > len(second)/2 && gaps[0].Instant != "2" {
			t.Errorf("cut to %d: %d blocks, %v", length, len(blocks), gaps)
		}
		padding := bytes.Repeat([]byte{'#'}, windowSize-length)
		blocks, gaps = scan(t, slices.Concat(second[:length], padding, first))
		if len(blocks) != 1 || blocks[0].Header[Instant] != "1" || len(gaps) != 1 || gaps[0].Last {
			t.Errorf("cut to %d and appended to: %d blocks, %v", length, len(blocks), gaps)
		}
	}
}

func TestKryoIsRefused(t *testing.T) {
	blocks, _ := scan(t, Encode(Delete, nil, []byte("\x00\x00\x00\x02\x00\x00\x00\x01k")))
	if _, err := itemsOf(blocks[0]); !errors.Is(err, errors.ErrUnsupported) {
		t.Error(err)
	}
}

func TestWhichBlocksApply(t *testing.T) {
	// "-1" rolls back 1, "4=1,2" is a log compaction, and 9 has not been committed.
	for written, want := range map[string]string{
		"1 2 1 9":             "1 1 2",
		"1 2 -2 3":            "1 3",
		"1 -1 1 2":            "1 2",
		"1 2 3 -3 4 5=1,2 6":  "5 4 6",
		"1 2 3=1,2 -3":        "1 2",
		"1 2 9=1,2":           "1 2",
		"1 2 3=1,2 4 5=3,4 6": "5 6",
	} {
		var blocks []Block
		for word := range strings.FieldsSeq(written) {
			instant, summed, _ := strings.Cut(word, "=")
			block := Block{Kind: Avro, Header: map[Key]string{Instant: instant, Compacted: summed}}
			if target, rollsBack := strings.CutPrefix(word, "-"); rollsBack {
				block = Block{Kind: Command, Header: map[Key]string{Target: target}}
			}
			blocks = append(blocks, block)
		}
		var got []string
		for _, i := range Live(blocks, func(instant string) bool { return instant != "9" }) {
			got = append(got, blocks[i].Header[Instant])
		}
		if strings.Join(got, " ") != want {
			t.Errorf("%s: %v, not %s", written, got, want)
		}
	}
}

func FuzzScan(f *testing.F) {
	first, second := sample()
	f.Add(slices.Concat(first, second))
	f.Add(Encode(Delete, map[Key]string{RecordPositions: "AQAAAAAAAAAAAAAAOjAAAAEAAAAAAAAAEAAAAAUA", PositionsBase: "1"},
		[]byte("\x00\x00\x00\x03\x00\x00\x00\x0c\x02\x02\x02k\x00\x18\x02\x02\x04\x02\x00\x00")))
	f.Fuzz(func(t *testing.T, data []byte) {
		blocks, _ := scan(t, data)
		for _, i := range Live(blocks, func(string) bool { return true }) {
			_, _ = blocks[i].Positions("1") // it must not panic
			items, err := itemsOf(blocks[i])
			if blocks[i].Content.Size() > int64(len(data)) || len(items) > len(data) || errors.Is(err, io.EOF) {
				t.Error("a block reaches beyond its file", err)
			}
		}
	})
}
