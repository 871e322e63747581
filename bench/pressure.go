package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/author/cases"
	"github.com/sluice/sluice/loadtest"
	"github.com/sluice/sluice/loadtest/workload"
)

const mebibyte = 1 << 20

// smallAndLargest returns one policy, with small calls and with bodies of the
// largest size to send against it.
func (l *lab) smallAndLargest() (w *workload.Workload, small, largest []cases.Case) {
	large := l.spec("huge")
	large.BodyBytes = workload.MaxBodyBytes
	calls := l.spec("small")
	calls.Statements = large.Statements
	w = workload.New(large)
	return w, workload.New(calls).Cases(), w.Cases()
}

func (l *lab) measureMemory(ctx context.Context) error {
	w, small, largest := l.smallAndLargest()
	// At this rate, each connection makes one call and then stays open and idle.
	idle, _, err := l.peakMemory(ctx, w, loadtest.Options{Cases: small, Sandboxes: 2000, InFlight: 1, Rate: 2000, Duration: time.Second})
	if err != nil {
		return err
	}
	l.report.atMost(residentMemory, "2,000 idle connections", idle, 200*mebibyte, byteCount)

	// A caller left without an answer fails the run.
	crowded, result, err := l.peakMemory(ctx, w, loadtest.Options{Cases: largest, Sandboxes: 1000, InFlight: 1, Duration: 3 * l.duration})
	if err != nil {
		return err
	}
	what := fmt.Sprintf("1,000 callers sending 4 MiB, all answered; %d of the first %d shed", result.Shed, result.Requests)
	l.report.atMost(residentMemory, what, crowded, 512*mebibyte, byteCount)
	return nil
}

// peakMemory returns the most resident memory that a fresh server needs for a load.
func (l *lab) peakMemory(ctx context.Context, w *workload.Workload, o loadtest.Options, env ...string) (_ float64, _ loadtest.Result, err error) {
	s, err := l.start(ctx, sluice, w, env...)
	if err != nil {
		return 0, loadtest.Result{}, err
	}
	defer s.stop(&err)
	result, loadErr := s.load(ctx, o)
	usage, usageErr := s.Usage()
	return float64(usage.PeakRSS), result, errors.Join(loadErr, usageErr)
}

func (l *lab) measureFlood(ctx context.Context) (err error) {
	w, small, largest := l.smallAndLargest()
	s, err := l.start(ctx, sluice, w)
	if err != nil {
		return err
	}
	defer s.stop(&err)

	var flooder, others loadtest.Result
	loads, loading := errgroup.WithContext(ctx)
	flooding := make(chan struct{})
	loads.Go(func() (err error) {
		flooder, err = s.load(loading, loadtest.Options{
			Cases: largest, SandboxPrefix: "flood-", Sandboxes: 1, InFlight: loadtest.MaxInFlight,
			Warmup: l.duration, Duration: 6 * l.duration,
			OnMeasure: func(started bool) {
				if started {
					close(flooding)
				}
			},
		})
		return err
	})
	loads.Go(func() (err error) {
		select {
		case <-flooding:
			others, err = s.load(loading, loadtest.Options{Cases: small, Sandboxes: 16, InFlight: loadtest.MaxInFlight, Rate: 500, Duration: 5 * l.duration})
		case <-loading.Done():
		}
		return err
	})
	if err := loads.Wait(); err != nil {
		return err
	}

	t := l.report.table("One sandbox floods with 4 MiB bodies", "Callers", "Answers a second", "Shed", "p50", "p99", "Generator's own lag, p99")
	t.add("the flooder", figure(flooder.Throughput), fmt.Sprint(flooder.Shed), span(flooder.P50), span(flooder.P99), "")
	t.add("16 others", figure(others.Throughput), fmt.Sprint(others.Shed), span(others.P50), span(others.P99), span(others.LagP99))
	l.report.atMost(flood, "denials for capacity", float64(others.Shed), 0, figure)
	l.report.atMost(flood, "p99 of small calls", others.P99.Seconds(), 0.050, seconds)
	return nil
}
