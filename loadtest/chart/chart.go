// Package chart draws line charts as SVG that stands alone or sits in a page.
package chart

import (
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"math"
	"slices"
	"strings"
)

// Chart is one or more lines over shared axes.
type Chart struct {
	Title  string
	X, Y   Axis
	Series []Series
}

// Series is one line, drawn through its points in the order given. Points that an
// axis has no place for, such as zero on a logarithmic one, are left out.
type Series struct {
	Name   string
	Points []Point
	// Bold marks the line that the chart is about, and Dashed one that is only a reference.
	Bold, Dashed bool
}

// Point is one measurement.
type Point struct{ X, Y float64 }

// The plot's edges within the 860 by 440 picture. The legend is to its right.
const (
	left, right = 88.0, 720.0
	top, bottom = 52.0, 380.0
	legendRow   = 24.0
)

// palette is Okabe and Ito's, which colour-blind readers can tell apart.
var palette = []string{"#0072b2", "#009e73", "#e69f00", "#d55e00", "#cc79a7", "#56b4e9", "#000000"}

//go:embed chart.svg.tmpl
var svgText string

var svgTemplate = template.Must(template.New("chart").Parse(svgText))

// drawing is a Chart in the picture's coordinates.
type drawing struct {
	*Chart
	Left, Right, Top, Bottom, Centre, Middle float64
	XTicks, YTicks                           []tick
	Lines                                    []line
}

type line struct {
	Series
	Colour  string
	LegendY float64
	Marks   []mark
}

type mark struct {
	X, Y float64
	Tip  string
}

// SVG returns the chart as an svg element, which is also a whole SVG file.
func (c *Chart) SVG() (template.HTML, error) {
	var svg strings.Builder
	err := svgTemplate.Execute(&svg, c.layOut())
	return template.HTML(svg.String()), err
}

func (c *Chart) layOut() drawing {
	var xs, ys []float64
	for _, series := range c.Series {
		for _, p := range c.drawable(series) {
			xs, ys = append(xs, p.X), append(ys, p.Y)
		}
	}
	x, y := newScale(c.X, xs, left, right), newScale(c.Y, ys, bottom, top)
	d := drawing{
		Chart: c, XTicks: x.ticks(), YTicks: y.ticks(),
		Left: left, Right: right, Top: top, Bottom: bottom, Centre: (left + right) / 2, Middle: (top + bottom) / 2,
	}
	for i, series := range c.Series {
		l := line{Series: series, Colour: palette[i%len(palette)]}
		for _, p := range c.drawable(series) {
			tip := fmt.Sprintf("%s: %s at %s", series.Name, c.Y.format(p.Y), c.X.format(p.X))
			l.Marks = append(l.Marks, mark{X: x.place(p.X), Y: y.place(p.Y), Tip: tip})
		}
		d.Lines = append(d.Lines, l)
	}
	// The legend lists the lines as they end, from the top down.
	slices.SortStableFunc(d.Lines, func(a, b line) int { return cmp.Compare(a.lastY(), b.lastY()) })
	for i := range d.Lines {
		d.Lines[i].LegendY = top + legendRow*(float64(i)+0.5)
	}
	return d
}

func (l line) lastY() float64 {
	if len(l.Marks) == 0 {
		return bottom
	}
	return l.Marks[len(l.Marks)-1].Y
}

func (c *Chart) drawable(series Series) []Point {
	var points []Point
	for _, p := range series.Points {
		if sum := c.X.stretch(p.X) + c.Y.stretch(p.Y); !math.IsNaN(sum) && !math.IsInf(sum, 0) {
			points = append(points, p)
		}
	}
	return points
}
