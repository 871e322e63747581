package main

import (
	"math"
	"strconv"
	"time"
)

// figure writes a number to three significant digits, which is all that the
// measurements can bear.
func figure(value float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 3, 64), 64) // It parses what it printed.
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

func times(ratio float64) string { return figure(ratio) + "×" }

func seconds(s float64) string { return scaled(s*1e9, 1000, "ns", "µs", "ms", "s") }

func span(d time.Duration) string { return seconds(d.Seconds()) }

func byteCount(n float64) string { return scaled(n, 1024, "B", "KiB", "MiB", "GiB") }

// decimalBytes suits an axis, whose ticks fall on powers of ten.
func decimalBytes(n float64) string { return scaled(n, 1000, "B", "kB", "MB", "GB") }

func scaled(value, step float64, units ...string) string {
	for ; math.Abs(value) >= step && len(units) > 1; units = units[1:] {
		value /= step
	}
	return figure(value) + " " + units[0]
}

func ratio[T ~int64](a, b T) float64 { return float64(a) / float64(b) }
