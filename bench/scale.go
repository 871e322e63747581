package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sluice/sluice/loadtest"
	"github.com/sluice/sluice/loadtest/workload"
)

const (
	tenfoldLimit = 12
	brief        = 20 * time.Millisecond
	// plainCollector stops sluice from letting garbage pile up to a fixed floor,
	// which would hide how memory grows with the job.
	plainCollector = "GOGC=100"
)

// job is something whose size can grow tenfold.
type job struct {
	name     string
	workload *workload.Workload
	// duration is how long to send requests while memory is measured.
	duration time.Duration
}

// newJob varies the huge workload, whose fifty requests are the whole mix.
func (l *lab) newJob(name string, statements, bodyBytes int, duration time.Duration) job {
	spec := l.spec("huge")
	spec.Statements, spec.BodyBytes = statements, bodyBytes
	return job{name, workload.New(spec), duration}
}

func (l *lab) idleJob() job {
	return l.newJob("idle", workload.MinStatements, workload.MinBodyBytes, brief)
}

func (l *lab) measureScale(ctx context.Context) error {
	const fewest, most, small = workload.MinStatements, workload.MaxStatements, workload.MinBodyBytes
	baseline, err := l.memoryFor(ctx, l.idleJob())
	if err != nil {
		return err
	}
	t := l.report.table("Ten times the size", "Job", "Server CPU", "Peak memory beyond an idle server's, at "+plainCollector)
	for _, pair := range []struct {
		what  string
		jobs  []job
		costs func(context.Context, []job) ([]time.Duration, error)
	}{
		{"body", []job{
			l.newJob("a body of 400 KiB", fewest, 400<<10, l.duration),
			l.newJob("a body of 4,000 KiB", fewest, 4000<<10, l.duration),
		}, l.decisionCosts},
		{"statements at load", []job{
			l.newJob("loading 10,000 statements", most/10, small, brief),
			l.newJob("loading 100,000 statements", most, small, brief),
		}, l.loadCosts},
	} {
		costs, err := pair.costs(ctx, pair.jobs)
		if err != nil {
			return err
		}
		var growth []float64
		for i, j := range pair.jobs {
			peak, err := l.memoryFor(ctx, j)
			if err != nil {
				return err
			}
			if peak <= baseline {
				return fmt.Errorf("%s took no memory that can be measured", j.name)
			}
			growth = append(growth, peak-baseline)
			t.add(j.name, span(costs[i]), byteCount(growth[i]))
		}
		l.report.atMost(tenfold, pair.what+", time", ratio(costs[1], costs[0]), tenfoldLimit, times)
		l.report.atMost(tenfold, pair.what+", memory", growth[1]/growth[0], tenfoldLimit, times)
	}
	return nil
}

// memoryFor returns the peak memory of a server that loads the job's bundle and
// answers one caller.
func (l *lab) memoryFor(ctx context.Context, j job) (float64, error) {
	o := loadtest.Options{Cases: j.workload.Cases(), Sandboxes: 1, InFlight: 1, Duration: j.duration}
	peak, _, err := l.peakMemory(ctx, j.workload, o, plainCollector)
	return peak, err
}

// decisionCosts returns the CPU time per decision in each job.
func (l *lab) decisionCosts(ctx context.Context, jobs []job) (_ []time.Duration, err error) {
	r := rig{lab: l}
	defer r.stop(&err)
	for i, j := range jobs {
		if err := r.add(ctx, sluice, j.workload, j.workload.Cases()); err != nil {
			return nil, err
		}
		r.meters[i].connections = 1 // alike for both sizes
	}
	return r.costs(ctx)
}

// loadCosts returns what each job's bundle adds to the start of an idle server.
func (l *lab) loadCosts(ctx context.Context, jobs []job) ([]time.Duration, error) {
	costs, err := l.startCosts(ctx, append([]job{l.idleJob()}, jobs...))
	if err != nil {
		return nil, err
	}
	idle, loaded := costs[0], costs[1:]
	for i := range loaded {
		loaded[i] -= idle
	}
	return loaded, nil
}

// startCosts returns the CPU time that a server has spent on each job's bundle
// by the time that it listens. The collector has no floor here either, since one
// would spare the smaller bundle most of its collections.
func (l *lab) startCosts(ctx context.Context, jobs []job) ([]time.Duration, error) {
	probes := make([]probe, len(jobs))
	for i, j := range jobs {
		probes[i] = func(ctx context.Context) (_ time.Duration, err error) {
			s, err := l.start(ctx, sluice, j.workload, plainCollector)
			if err != nil {
				return 0, err
			}
			defer s.stop(&err)
			usage, usageErr := s.Usage()
			// Right answers show that the bundle was really loaded.
			_, loadErr := s.load(ctx, loadtest.Options{Cases: j.workload.Cases(), Sandboxes: 1, InFlight: 1, Duration: j.duration})
			return usage.CPU, errors.Join(usageErr, loadErr)
		}
	}
	return medians(ctx, (l.rounds+1)/2, probes...)
}
