package main

import (
	"context"
	"fmt"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/author/cases"
	"github.com/sluice/sluice/loadtest/workload"
	"github.com/sluice/sluice/loadtest/workload/inprocess"
)

// timeInProcess returns a probe of the time between decisions, with the given
// number of goroutines each making whole passes over the requests.
func (l *lab) timeInProcess(d *inprocess.Drill, goroutines int) probe {
	return func(ctx context.Context) (time.Duration, error) {
		var running errgroup.Group
		rates := make(chan float64, goroutines)
		for range goroutines {
			running.Go(func() error {
				runner, decisions := d.NewRunner(), 0
				err, start := runner.Pass(ctx), time.Now() // The first pass grows the buffers.
				for ; err == nil && (decisions == 0 || time.Since(start) < l.duration/4); decisions += d.Len() {
					err = runner.Pass(ctx)
				}
				rates <- float64(decisions) / float64(time.Since(start))
				return err
			})
		}
		err := running.Wait()
		total := 0.0
		for range goroutines {
			total += <-rates
		}
		return time.Duration(1 / total), err
	}
}

// hasNoEffects reports whether a request passes or is denied untouched.
func hasNoEffects(want cases.Want) bool { return want.Body == nil && len(want.Headers) == 0 }

func (l *lab) measureDecision(ctx context.Context) error {
	for _, name := range []string{"small", "wide", "chat"} {
		w := workload.New(l.spec(name))
		d, err := inprocess.New(ctx, w, w.Cases())
		if err != nil {
			return err
		}
		count, err := countAllocations(ctx, d.Only(hasNoEffects))
		if err != nil {
			return err
		}
		l.report.atMost(allocations, name, count, 0, figure)
	}
	return l.measureBundleSize(ctx)
}

// countAllocations returns the allocations per decision of the best of a few
// passes, since the count takes in whatever else this process allocates.
func countAllocations(ctx context.Context, d *inprocess.Drill) (float64, error) {
	runner, fewest := d.NewRunner(), ^uint64(0)
	for range 5 {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		if err := runner.Pass(ctx); err != nil {
			return 0, err
		}
		runtime.ReadMemStats(&after)
		fewest = min(fewest, after.Mallocs-before.Mallocs)
	}
	return float64(fewest) / float64(d.Len()), nil
}

func (l *lab) measureBundleSize(ctx context.Context) error {
	decisions := []cases.Decision{cases.Allow, cases.Deny}
	counts := []int{10, 10_000}
	var probes []probe
	var alwaysChecked []int
	for _, count := range counts {
		spec := l.spec("small")
		spec.Statements = count
		w := workload.New(spec)
		d, err := inprocess.New(ctx, w, w.Cases())
		if err != nil {
			return err
		}
		alwaysChecked = append(alwaysChecked, d.AlwaysChecked())
		for _, decision := range decisions {
			some := d.Only(func(want cases.Want) bool { return hasNoEffects(want) && want.Decision == decision })
			probes = append(probes, l.timeInProcess(some, 1))
		}
	}
	costs, err := medians(ctx, l.rounds, probes...)
	if err != nil {
		return err
	}
	few, many := costs[:len(decisions)], costs[len(decisions):]
	t := l.report.table("A 600-byte call in process, without effects", "Statements", "Always checked", "Allow", "Deny")
	for i, row := range [][]time.Duration{few, many} {
		t.add(fmt.Sprint(counts[i]), fmt.Sprint(alwaysChecked[i]), span(row[0]), span(row[1]))
	}
	for i, decision := range decisions {
		l.report.atMost(bundleSize, string(decision), ratio(many[i], few[i]), 1.5, times)
	}
	return nil
}

func (l *lab) measureCores(ctx context.Context) error {
	if err := pinSelf(ctx, l.generatorCore, l.serverCore); err != nil {
		return err
	}
	for _, name := range []string{"wide", "chat"} {
		w := workload.New(l.spec(name))
		d, err := inprocess.New(ctx, w, w.Cases())
		if err != nil {
			return err
		}
		costs, err := medians(ctx, l.rounds, l.timeInProcess(d, 1), l.timeInProcess(d, 2))
		if err != nil {
			return err
		}
		l.report.atLeast(twoCores, name, ratio(costs[0], costs[1]), 1.8, times)
	}
	return pinSelf(ctx, l.generatorCore)
}
