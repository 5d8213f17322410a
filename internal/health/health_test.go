package health

import (
	"math"
	"testing"

	"lakecomb/internal/table"
)

var number = table.Type{Kind: table.Int64}

func span(low, high int64) Span {
	return Span{Size: 10, Min: table.Value{Int: low}, Max: table.Value{Int: high}}
}

func TestOverlap(t *testing.T) {
	unknown := Span{Size: 10, Min: table.Null(), Max: table.Null()}
	for name, c := range map[string]struct {
		spans []Span
		want  Overlap
	}{
		"apart":           {[]Span{span(0, 9), span(10, 19), span(20, 29), span(30, 39)}, Overlap{0.25, 1, 1, true}},
		"alike":           {[]Span{span(0, 9), span(0, 9)}, Overlap{1, 2, 2, false}},
		"never clustered": {[]Span{span(0, 90), span(1, 91), span(2, 92), span(3, 93), span(4, 94)}, Overlap{1, 5, 5, true}},
		"two runs":        {[]Span{span(0, 9), span(10, 19), span(1, 8), span(11, 18)}, Overlap{0.5, 2, 2, true}},
		"unknown":         {[]Span{span(0, 9), span(10, 19), span(20, 29), unknown}, Overlap{0.5, 2, 2, true}},
		"no bounds":       {[]Span{unknown, unknown}, Overlap{1, 2, 2, false}},
	} {
		got := Measure(number, c.spans)
		if got.Share, got.Depth = math.Round(got.Share*1e6)/1e6, math.Round(got.Depth*1e6)/1e6; got != c.want {
			t.Errorf("%s: %+v", name, got)
		}
	}
}

func TestAScaleGivesEqualBytesEqualRoom(t *testing.T) {
	scale := NewScale(number, []Span{span(0, 1), span(1, 10), span(50, 50), span(100, 1e6)})
	for s, want := range map[[2]int64][2]float64{
		{0, 1}: {0, 0.25}, {1, 10}: {0.25, 0.5}, {50, 50}: {0.5, 0.75}, {-5, 2e6}: {0, 1}, {20, 500050}: {0.5, 0.875},
	} {
		if from, to := scale.Place(span(s[0], s[1])); math.Abs(from-want[0])+math.Abs(to-want[1]) > 1e-6 {
			t.Errorf("%v lies from %v to %v", s, from, to)
		}
	}
}
