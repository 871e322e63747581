package chart

import (
	"math"
	"slices"
	"strconv"
)

// Axis says how to show one dimension. A linear axis always takes in zero.
type Axis struct {
	Label string
	Log   bool
	// Format writes a value for a tick or a tooltip. The default is a plain number.
	Format func(float64) string
}

func (a Axis) format(value float64) string {
	if a.Format == nil {
		return strconv.FormatFloat(value, 'g', 6, 64)
	}
	return a.Format(value)
}

func (a Axis) stretch(value float64) float64 {
	if a.Log {
		return math.Log10(value)
	}
	return value
}

// scale maps an axis, from its first round value to its last, onto pixels.
type scale struct {
	Axis
	round    []float64
	from, to float64
}

type tick struct {
	At    float64
	Label string
}

func newScale(axis Axis, values []float64, from, to float64) scale {
	if len(values) == 0 {
		values = []float64{1}
	}
	least, most := slices.Min(values), slices.Max(values)
	if axis.Log {
		return scale{axis, logRounds(least, most), from, to}
	}
	return scale{axis, linearRounds(min(least, 0), max(most, 0)), from, to}
}

func (s scale) place(value float64) float64 {
	first, last := s.stretch(s.round[0]), s.stretch(s.round[len(s.round)-1])
	pixel := s.from + (s.to-s.from)*(s.stretch(value)-first)/(last-first)
	return math.Round(pixel*10) / 10
}

func (s scale) ticks() []tick {
	const roomy = 8 // ticks, beyond which only powers of ten are labelled
	ticks := make([]tick, len(s.round))
	for i, value := range s.round {
		ticks[i].At = s.place(value)
		if !s.Log || len(s.round) <= roomy || roundIndex(value)%3 == 0 {
			ticks[i].Label = s.format(value)
		}
	}
	return ticks
}

// roundNumber returns the nth of 1, 2, 5, 10, 20, 50 and so on, in both directions.
func roundNumber(n int) float64 {
	decade := int(math.Floor(float64(n) / 3))
	return [...]float64{1, 2, 5}[n-3*decade] * math.Pow10(decade)
}

// roundIndex returns the least n whose roundNumber is at least value.
func roundIndex(value float64) int {
	n := 3 * (int(math.Floor(math.Log10(value))) - 1)
	for roundNumber(n) < value {
		n++
	}
	return n
}

// linearRounds returns at least two evenly spaced values that span the range.
func linearRounds(least, most float64) []float64 {
	const intervals = 8
	if least == most {
		most++
	}
	step := roundNumber(roundIndex((most - least) / intervals))
	var rounds []float64
	for i := math.Floor(least / step); i <= math.Ceil(most/step); i++ {
		rounds = append(rounds, i*step)
	}
	return rounds
}

// logRounds returns at least two values that span the range: every round number
// in it or, if those would crowd, the powers of ten.
func logRounds(least, most float64) []float64 {
	const crowd = 12
	first, last, stride := roundIndex(least)-1, roundIndex(most), 1
	if last-first > crowd {
		first, stride = 3*int(math.Floor(float64(first)/3)), 3
	}
	var rounds []float64
	for n := first; n < last+stride; n += stride {
		rounds = append(rounds, roundNumber(n))
	}
	return rounds
}
