package loadtest

import (
	"fmt"
	"sync"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

const (
	keptMismatches = 5
	longestLatency = 24 * time.Hour
)

type outcomeKind int

const (
	unanswered outcomeKind = iota
	unsent
	shed
	wrong
	right
	outcomeKinds
)

// outcome is what became of one request.
type outcome struct {
	kind          outcomeKind
	due, finished time.Duration
	name          string
	fault         error
}

// tally adds up outcomes. It is safe for concurrent use.
type tally struct {
	opens, closes time.Duration // the measured window

	mu              sync.Mutex
	overall, inside [outcomeKinds]int64
	latency, lag    histogram
	mismatches      []string
}

func newTally(opens, closes time.Duration) *tally {
	return &tally{opens: opens, closes: closes, latency: newHistogram(), lag: newHistogram()}
}

func (t *tally) add(o outcome) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.overall[o.kind]++
	if o.fault != nil && len(t.mismatches) < keptMismatches {
		t.mismatches = append(t.mismatches, fmt.Sprintf("%q: %v", o.name, o.fault))
	}
	if o.finished < t.opens {
		return
	}
	if o.finished < t.closes {
		t.inside[o.kind]++
	}
	// Refusals are quick, and would make an overloaded server look fast.
	if o.kind != shed {
		t.latency.record(o.finished - o.due)
	}
}

// released notes when the generator let go of a request that fell due.
func (t *tally) released(due, at time.Duration) {
	if at >= t.opens {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.lag.record(at - due)
	}
}

func (t *tally) soFar() (finished, failed int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	failed = t.overall[wrong] + t.overall[unanswered]
	return failed + t.overall[right] + t.overall[shed], failed
}

func (t *tally) result() Result {
	t.mu.Lock()
	defer t.mu.Unlock()
	decided := t.inside[right] + t.inside[wrong]
	return Result{
		Requests:   decided + t.inside[shed] + t.inside[unanswered],
		Shed:       t.inside[shed],
		Throughput: float64(decided) / (t.closes - t.opens).Seconds(),
		Wrong:      t.overall[wrong],
		Errors:     t.overall[unanswered],
		Unsent:     t.overall[unsent],
		P50:        t.latency.percentile(50),
		P90:        t.latency.percentile(90),
		P99:        t.latency.percentile(99),
		P999:       t.latency.percentile(99.9),
		Max:        t.latency.percentile(100),
		LagP99:     t.lag.percentile(99),
		Mismatches: t.mismatches,
	}
}

// histogram keeps durations to three significant figures.
type histogram struct{ nanoseconds *hdrhistogram.Histogram }

func newHistogram() histogram {
	return histogram{hdrhistogram.New(1, int64(longestLatency), 3)}
}

func (h histogram) record(d time.Duration) {
	_ = h.nanoseconds.RecordValue(int64(min(d, longestLatency))) // fails only out of range
}

func (h histogram) percentile(p float64) time.Duration {
	return time.Duration(h.nanoseconds.ValueAtPercentile(p))
}
