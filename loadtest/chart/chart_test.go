package chart

import (
	"encoding/xml"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSVG(t *testing.T) {
	const name = `<a & "b">`
	c := Chart{Title: name, Y: Axis{Log: true}, Series: []Series{
		{Name: name, Points: []Point{{0, 2}, {1, 0}, {math.NaN(), 1}, {40, 10}, {80, 100}}},
		{Name: "empty"},
	}}
	svg, err := c.SVG()
	if err != nil {
		t.Fatal(err)
	}
	var got struct {
		Label string `xml:"aria-label,attr"`
		Lines []struct {
			Points string `xml:"points,attr"`
		} `xml:"g>polyline"`
		Tips []string `xml:"g>circle>title"`
	}
	if err := xml.Unmarshal([]byte(svg), &got); err != nil {
		t.Fatal(err)
	}
	// The axes run from 0 to 80 and from 1 to 100.
	if want := "88,330.6 404,216 720,52 "; got.Lines[0].Points != want {
		t.Errorf("the line is %q, want %q", got.Lines[0].Points, want)
	}
	if got.Label != name || got.Tips[1] != name+": 10 at 40" {
		t.Errorf("the text became %q and %q", got.Label, got.Tips)
	}
}

func TestTicksSpanTheValues(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		axis, values := Axis{Log: random.IntN(2) == 0}, make([]float64, random.IntN(4))
		for i := range values {
			values[i] = math.Pow(10, float64(random.IntN(48)-24)/4)
			if !axis.Log {
				values[i] *= float64(random.IntN(3) - 1)
			}
		}
		s := newScale(axis, values, 0, 100)
		if len(s.round) < 2 || len(s.round) > 15 || !slices.IsSorted(s.round) {
			t.Fatalf("%v, log %v: ticks at %v", values, axis.Log, s.round)
		}
		for _, value := range values {
			if at := s.place(value); !(at >= 0 && at <= 100) {
				t.Fatalf("%v, log %v: %v is placed at %v", values, axis.Log, value, at)
			}
		}
	}
}
