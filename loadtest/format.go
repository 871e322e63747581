package loadtest

import (
	"math"
	"strconv"
	"time"

	"github.com/dustin/go-humanize"
)

// formatDuration gives three significant figures, as the histograms keep.
func formatDuration(d time.Duration) string {
	const roundsUp = 999.5
	value := microseconds(d)
	for _, unit := range []string{" µs", " ms"} {
		if value < roundsUp {
			return strconv.FormatFloat(value, 'g', 3, 64) + unit
		}
		value /= 1000
	}
	return formatNumber(value) + " s"
}

// formatNumber gives whole numbers from 100 up, and three figures below.
func formatNumber(value float64) string {
	if value < 100 {
		return strconv.FormatFloat(value, 'g', 3, 64)
	}
	return humanize.Comma(int64(math.Round(value)))
}

func formatLoad(rate float64) string {
	if rate == 0 {
		return "closed loop"
	}
	return formatNumber(rate) + "/s"
}

func plural[N int | int64](count N, one, many string) string {
	if count == 1 {
		return "1 " + one
	}
	return humanize.Comma(int64(count)) + " " + many
}
