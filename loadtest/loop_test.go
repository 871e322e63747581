package loadtest

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/author/cases"
	"github.com/sluice/sluice/internal/wire/middlewarev1"
)

const ms = time.Millisecond

var (
	allow = &middlewarev1.HttpRequestResult{Decision: middlewarev1.Decision_DECISION_ALLOW}
	deny  = &middlewarev1.HttpRequestResult{Decision: middlewarev1.Decision_DECISION_DENY, Reason: "no"}
)

func allowedCases(count int) []cases.Case {
	all := make([]cases.Case, count)
	for i := range all {
		all[i] = cases.Case{Name: fmt.Sprint("case ", i), Want: cases.Want{Decision: cases.Allow}}
	}
	return all
}

// script is a Sender that says how long a request takes and what comes of it. A
// nil answer is an error.
type script func(index int) (time.Duration, *middlewarev1.HttpRequestResult)

func (s script) Send(ctx context.Context, index int, read func(*middlewarev1.HttpRequestResult)) error {
	delay, answer := s(index)
	select {
	case <-time.After(delay):
	case <-ctx.Done():
		return ctx.Err()
	}
	if answer == nil {
		return errors.New("broken pipe")
	}
	read(answer)
	return nil
}

func (script) Close() error { return nil }

func (s script) dial(context.Context, string) (Sender, error) { return s, nil }

func steady(delay time.Duration) script {
	return func(int) (time.Duration, *middlewarev1.HttpRequestResult) { return delay, allow }
}

// simulate runs a measurement on a fake clock, on which its figures are exact.
func simulate(t *testing.T, o Options, newScript func() script) (result Result) {
	t.Helper()
	if o.Cases == nil {
		o.Cases = allowedCases(4)
	}
	synctest.Test(t, func(t *testing.T) {
		var err error
		if result, err = drive(t.Context(), newScript().dial, o, time.Sleep); err != nil {
			t.Fatal(err)
		}
	})
	return result
}

func checkNear(t *testing.T, name string, got, want time.Duration) {
	t.Helper()
	if (got - want).Abs() > want/100 {
		t.Errorf("%s is %v, want %v", name, got, want)
	}
}

func TestClosedLoopCountsOnlyTheWindow(t *testing.T) {
	var start time.Time
	var marks []string
	var last Progress
	got := simulate(t, Options{
		Sandboxes: 3, InFlight: 2, Warmup: time.Second, Duration: 2 * time.Second,
		OnMeasure: func(started bool) { marks = append(marks, fmt.Sprint(started, time.Since(start))) },
		Progress:  func(p Progress) { last = p },
	}, func() script {
		start = time.Now()
		return func(int) (time.Duration, *middlewarev1.HttpRequestResult) {
			if time.Since(start) == 0 {
				return 505 * ms, allow // a cold start
			}
			return 10 * ms, allow
		}
	})
	if got.Requests != 1200 || got.Throughput != 600 {
		t.Errorf("got %+v, want 1200 requests at 600 a second", got)
	}
	checkNear(t, "max", got.Max, 10*ms)
	if want := []string{"true 1s", "false 3s"}; !slices.Equal(marks, want) {
		t.Errorf("the window was marked %q, want %q", marks, want)
	}
	if want := (Progress{Elapsed: 2750 * ms, Total: 3 * time.Second, Finished: 6 * 225}); last != want {
		t.Errorf("the last progress was %+v, want %+v", last, want)
	}
}

func TestOpenLoopKeepsItsRate(t *testing.T) {
	// Each sandbox needs three requests in flight to keep up.
	got := simulate(t, Options{Sandboxes: 4, InFlight: 3, Rate: 1000, Warmup: time.Second, Duration: time.Second},
		func() script { return steady(10 * ms) })
	if got.Requests != 1000 || got.Unsent != 0 {
		t.Errorf("got %+v, want 1000 requests", got)
	}
	checkNear(t, "max", got.Max, 10*ms)
}

func TestAStallShowsInOpenLoopLatency(t *testing.T) {
	stallsForASecond := func() script {
		from := time.Now().Add(time.Second)
		return func(int) (time.Duration, *middlewarev1.HttpRequestResult) {
			if since := time.Since(from); since >= 0 && since < time.Second {
				return time.Second - since, allow
			}
			return time.Microsecond, allow
		}
	}
	got := simulate(t, Options{Sandboxes: 2, InFlight: 1, Rate: 1000, Duration: 4 * time.Second}, stallsForASecond)
	// Only two requests were in flight, but a quarter of all fell due in the stall.
	checkNear(t, "p50", got.P50, time.Microsecond)
	checkNear(t, "p90", got.P90, 600*ms)
	checkNear(t, "p99", got.P99, 960*ms)
	checkNear(t, "max", got.Max, time.Second)
}

func TestRequestsNeverSentOrAnsweredCount(t *testing.T) {
	got := simulate(t, Options{Sandboxes: 2, InFlight: 3, Rate: 100, Duration: 10 * time.Second},
		func() script { return steady(time.Hour) })
	if got.Requests != 0 || got.Errors != 6 || got.Unsent != 994 || !strings.Contains(got.Mismatches[0], "no answer within") {
		t.Errorf("got %+v, want 6 unanswered and 994 unsent", got)
	}
	checkNear(t, "p50", got.P50, 5*time.Second+patience)
}

func TestOutcomesAreToldApart(t *testing.T) {
	got := simulate(t, Options{Sandboxes: 1, InFlight: 1, Rate: 100, Duration: time.Second}, func() script {
		return func(index int) (time.Duration, *middlewarev1.HttpRequestResult) {
			full := &middlewarev1.HttpRequestResult{Decision: deny.Decision, ReasonCode: "capacity_exceeded"}
			return ms, []*middlewarev1.HttpRequestResult{allow, deny, nil, full}[index]
		}
	})
	if got.Requests != 100 || got.Wrong != 25 || got.Errors != 25 || got.Shed != 25 || got.Throughput != 50 {
		t.Errorf("got %+v, want 25 of each", got)
	}
	want := []string{`"case 1": decision is deny ("no"), want allow`, `"case 2": broken pipe`}
	if len(got.Mismatches) != keptMismatches || !slices.Equal(got.Mismatches[:2], want) {
		t.Errorf("mismatches are %q, want them to begin %q", got.Mismatches, want)
	}
}

func TestCancellingStopsEitherLoop(t *testing.T) {
	for _, rate := range []float64{0, 1e-12, 0.01, 1000} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			o := Options{Cases: allowedCases(1), Sandboxes: 2, InFlight: 2, Rate: rate, Duration: time.Hour}
			_, err := drive(ctx, steady(time.Minute).dial, o, time.Sleep)
			if !errors.Is(err, context.DeadlineExceeded) || time.Since(start) > 2*time.Second {
				t.Errorf("rate %v: got %v after %v", rate, err, time.Since(start))
			}
		})
	}
}

type closeCounter struct {
	script
	open *atomic.Int64
}

func (c closeCounter) Close() error {
	c.open.Add(-1)
	return nil
}

func TestAFailedDialClosesTheRest(t *testing.T) {
	var open atomic.Int64
	refused := errors.New("refused")
	_, err := Drive(t.Context(), func(_ context.Context, sandboxID string) (Sender, error) {
		if sandboxID == "loadtest-100" {
			return nil, refused
		}
		open.Add(1)
		return closeCounter{open: &open}, nil
	}, Options{Cases: allowedCases(1), Sandboxes: 200, InFlight: 1, Duration: time.Second})
	if !errors.Is(err, refused) || open.Load() != 0 {
		t.Errorf("got %v with %d connections open", err, open.Load())
	}
}
