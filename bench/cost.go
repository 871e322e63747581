package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/sluice/sluice/author/cases"
	"github.com/sluice/sluice/loadtest"
	"github.com/sluice/sluice/loadtest/workload"
)

// A probe makes one measurement.
type probe func(context.Context) (time.Duration, error)

// medians runs the probes in turn, round after round, so that a noisy spell
// falls on all alike, and returns the median of each.
func medians(ctx context.Context, rounds int, probes ...probe) ([]time.Duration, error) {
	samples := make([][]time.Duration, len(probes))
	for range rounds {
		for i, measure := range probes {
			sample, err := measure(ctx)
			if err != nil {
				return nil, err
			}
			samples[i] = append(samples[i], sample)
		}
	}
	middles := make([]time.Duration, len(probes))
	for i := range samples {
		middles[i] = median(samples[i])
	}
	return middles, nil
}

func median[T time.Duration | float64](samples []T) T {
	sorted := slices.Sorted(slices.Values(samples))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

const smallCallers = 64

// sandboxIDs returns the ids that the generator gives its first sandboxes.
func sandboxIDs(prefix string, count int) []string {
	o, ids := loadtest.Options{SandboxPrefix: prefix}, make([]string, count)
	for i := range ids {
		ids[i] = o.SandboxID(i)
	}
	return ids
}

// connectionsFor returns enough callers to keep a server busy with such bodies.
func connectionsFor(spec workload.Spec) int {
	switch {
	case spec.BodyBytes < 64<<10:
		return smallCallers
	case spec.BodyBytes < 1<<20:
		return 16
	default:
		return 4
	}
}

// meter measures one server's CPU time per decision, in a closed loop.
type meter struct {
	*server
	cases       []cases.Case
	connections int
	duration    time.Duration
	// slow marks a server that makes only a few decisions in a round. It gets
	// one long round, whose figure then stands for the others.
	slow bool

	cost time.Duration // of the last round
	// rates has each round's decisions a second.
	rates []float64
	// decisions counts the answers checked. Each round starts at the next case.
	decisions int64
}

// newMeter warms the server up, and learns how hard to load it.
func (l *lab) newMeter(ctx context.Context, s *server, all []cases.Case, connections int) (*meter, error) {
	m := &meter{server: s, cases: all, connections: 1, duration: l.duration / 4}
	cost, err := m.measure(ctx)
	if err != nil {
		return nil, err
	}
	m.rates, m.duration = nil, l.duration
	if m.slow = cost > l.duration/20; m.slow {
		m.duration *= 3
	} else {
		m.connections = min(connections, int(l.duration/(4*cost)))
	}
	return m, nil
}

// measure is a probe. It counts from an idle server to an idle server, so that
// no decision is paid for in part.
func (m *meter) measure(ctx context.Context) (time.Duration, error) {
	if m.slow && len(m.rates) > 0 {
		return m.cost, nil
	}
	var start time.Time
	var startCPU time.Duration
	var startErr error
	next := int(m.decisions) % len(m.cases)
	result, err := m.load(ctx, loadtest.Options{
		Cases:     slices.Concat(m.cases[next:], m.cases[:next]),
		Sandboxes: m.connections, InFlight: 1, Duration: m.duration,
		OnMeasure: func(started bool) {
			if started {
				usage, err := m.Usage()
				start, startCPU, startErr = time.Now(), usage.CPU, err
			}
		},
	})
	end, endErr := m.Usage()
	if err := errors.Join(err, startErr, endErr); err != nil {
		return 0, err
	}
	if result.Shed > 0 {
		return 0, fmt.Errorf("%s shed %d requests instead of deciding them", m.name, result.Shed)
	}
	// Each connection's last request ends after the window has closed.
	decisions := result.Requests + int64(m.connections)
	m.decisions += decisions
	m.rates = append(m.rates, float64(decisions)/time.Since(start).Seconds())
	m.cost = (end.CPU - startCPU) / time.Duration(decisions)
	return m.cost, nil
}

func (m *meter) checked() string { return fmt.Sprint(m.decisions) }

// costs returns the median CPU time per decision of each meter's server.
func (r *rig) costs(ctx context.Context) ([]time.Duration, error) {
	probes := make([]probe, len(r.meters))
	for i, m := range r.meters {
		probes[i] = m.measure
	}
	return medians(ctx, r.rounds, probes...)
}

// rig is a set of servers that run side by side, to be measured in turn.
type rig struct {
	*lab
	running []*server
	meters  []*meter
}

func (r *rig) add(ctx context.Context, name string, w *workload.Workload, all []cases.Case) error {
	s, err := r.start(ctx, name, w)
	if err != nil {
		return err
	}
	r.running = append(r.running, s)
	return r.watch(ctx, s, all, connectionsFor(w.Spec()))
}

// run launches a server, to be measured on small calls.
func (r *rig) run(ctx context.Context, s *server, command []string, all []cases.Case) error {
	if err := r.launch(ctx, s, command); err != nil {
		return err
	}
	r.running = append(r.running, s)
	return r.watch(ctx, s, all, smallCallers)
}

// watch adds a meter for a server that is running.
func (r *rig) watch(ctx context.Context, s *server, all []cases.Case, connections int) error {
	m, err := r.newMeter(ctx, s, all, connections)
	r.meters = append(r.meters, m)
	return err
}

// judgeOverhead tabulates the costs, and holds the first, which is sluice's, to the
// others, whose servers only carry the same requests.
func (r *rig) judgeOverhead(m measure, title string, costs []time.Duration, limit float64) {
	t := r.report.table(title, "Server", "CPU per call", "Answers checked")
	for i, cost := range costs {
		t.add(r.meters[i].name, span(cost), r.meters[i].checked())
		if i > 0 {
			r.report.atMost(m, "against "+r.meters[i].name, ratio(costs[0], cost), limit, times)
		}
	}
}

func (r *rig) stop(err *error) {
	for _, s := range r.running {
		s.stop(err)
	}
}
