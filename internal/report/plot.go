package report

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"html/template"
	"image"
	"image/color"
	"image/png"
	"math"
	"strings"

	"lakecomb"
)

const (
	// side is the width and the height of a plot, in its own units and in the cells of its image.
	side = 480
	// Beyond maxOutlines, lines would hide the colours and slow the page.
	maxOutlines = 2500
	// With one column that happens sooner, since each box has a row.
	maxRowOutlines = 60
	// deepest is the depth that gets the last colour.
	deepest = 64
)

// plot is a plane as an image of how many boxes cover each point, under their outlines. Its cost in
// the page does not grow with the boxes.
type plot struct {
	*lakecomb.Plane
	Title, Noun string
	Image       template.URL
	Outlines    string
	// Depth is the mean number of boxes over a point that has any.
	Depth float64
}

// ramp runs from one box to deepest. Its lightness falls throughout, so it also reads without colour.
var ramp = []color.NRGBA{{0xcd, 0xea, 0xe1, 0xff}, {0xf3, 0xcf, 0x7a, 0xff}, {0xe0, 0x83, 0x4f, 0xff}, {0x9e, 0x36, 0x3c, 0xff}}

// Flat reports whether the plane has one column, and a row for each box.
func (p *plot) Flat() bool { return p.Y.Name == "" }

// Ink returns the opacity of the outlines, which fade where many would lie on one another.
func (p *plot) Ink() string { return fmt.Sprintf("%.2f", 0.5/math.Sqrt(max(1, p.Depth/4))) }

func palette() color.Palette {
	colours := color.Palette{color.NRGBA{}}
	for depth := 1; depth <= deepest; depth++ {
		at := math.Log(float64(depth)) / math.Log(deepest) * float64(len(ramp)-1)
		i := min(int(at), len(ramp)-2)
		mix := func(a, b uint8) uint8 { return uint8(float64(a) + (float64(b)-float64(a))*(at-float64(i))) }
		colours = append(
			colours,
			color.NRGBA{mix(ramp[i].R, ramp[i+1].R), mix(ramp[i].G, ramp[i+1].G), mix(ramp[i].B, ramp[i+1].B), 0xff},
		)
	}
	return colours
}

// spreads reports whether a plane has more than one value on some axis, and so anything to show.
func spreads(plane *lakecomb.Plane) bool { return len(plane.X.Ticks) > 1 || len(plane.Y.Ticks) > 1 }

// cells returns a stretch of an axis as at least one whole cell.
func cells(from, to float32) (first, end int) {
	first = max(0, min(side-1, int(from*side+0.5)))
	return first, max(first+1, min(side, int(to*side+0.5)))
}

func newPlot(plane *lakecomb.Plane, title, noun string) (*plot, error) {
	p := &plot{Plane: plane, Title: title, Noun: noun}
	// Each box adds to the corners of a grid, whose running sums are then the depths.
	grid := make([][side + 1]int32, side+1)
	var outlines strings.Builder
	// With one column, a point's depth counts the boxes of every row.
	var columnDepths [side]int32
	for _, box := range plane.Boxes {
		left, right := cells(box[0], box[1])
		for x := left; x < right && p.Flat(); x++ {
			columnDepths[x]++
		}
		top, bottom := cells(1-box[3], 1-box[2])
		grid[top][left]++
		grid[top][right]--
		grid[bottom][left]--
		grid[bottom][right]++
		if len(plane.Boxes) <= maxOutlines {
			fmt.Fprintf(&outlines, "M%d %dH%dV%dH%dz", left, top, right, bottom, left)
		}
	}
	picture := image.NewPaletted(image.Rect(0, 0, side, side), palette())
	var depths [side]int32
	var covered float64
	for y := range side {
		var inRow int32
		for x := range side {
			inRow += grid[y][x]
			depths[x] += inRow
			if depths[x] > 0 {
				picture.SetColorIndex(x, y, uint8(min(max(depths[x], columnDepths[x]), deepest)))
				covered++
				p.Depth += float64(depths[x])
			}
		}
	}
	var encoded bytes.Buffer
	err := png.Encode(&encoded, picture)
	p.Image = template.URL("data:image/png;base64," + base64.StdEncoding.EncodeToString(encoded.Bytes()))
	p.Outlines = outlines.String()
	p.Depth = p.Depth / max(1, covered)
	if p.Flat() {
		p.Depth = meanOfCovered(columnDepths[:])
		if len(plane.Boxes) > maxRowOutlines && p.Depth > 2 { // short, pale rows are hard to see without them
			p.Outlines = ""
		}
	}
	return p, err
}

func meanOfCovered(depths []int32) float64 {
	var sum, covered float64
	for _, depth := range depths {
		sum += float64(depth)
		covered += float64(min(depth, 1))
	}
	return sum / max(1, covered)
}
