package main

import (
	"context"
	"fmt"
	"log"
	"slices"
	"time"

	"github.com/sluice/sluice/loadtest"
	"github.com/sluice/sluice/loadtest/chart"
	"github.com/sluice/sluice/loadtest/workload"
)

// costTargets holds, for each workload, how many times cheaper than the plain
// stack sluice must be, and how many times the no-op's cost it may reach.
var costTargets = map[string]struct {
	// plainFloor is the least that is acceptable, if there is such a bar.
	plainFloor, plain, noop float64
}{
	"small": {4, 5, 1.25},
	"wide":  {100, 120, 1.25},
	"chat":  {40, 75, 3.5},
	"huge":  {0, 75, 3.5},
}

// serverCosts is CPU time per decision on one workload, by server.
type serverCosts map[string]time.Duration

// bestPeer returns the cheapest peer that was measured, or "".
func (c serverCosts) bestPeer() (best string) {
	for _, peer := range peers {
		if cost, ok := c[peer]; ok && (best == "" || cost < c[best]) {
			best = peer
		}
	}
	return best
}

// comparison gathers the results of the servers on each workload.
type comparison struct {
	*lab
	costs                          map[string]serverCosts
	costTable, rateTable, p99Table *table
}

func (l *lab) compareServers(ctx context.Context) error {
	header := append([]string{"Workload"}, l.servers.picked...)
	c := comparison{
		lab:       l,
		costs:     map[string]serverCosts{},
		costTable: l.report.table("Server CPU per decision", header...),
		rateTable: l.report.table("Decisions a second in a closed loop (and answers checked)", header...),
		p99Table:  l.report.table("Latency at half the best peer's top rate", "Workload", "Rate", "Best peer", "Its p99", "Sluice's p99"),
	}
	for _, name := range l.workloads.picked {
		if err := c.compareOn(ctx, name); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	c.plot("cost-by-body", "Body size", decimalBytes, func(s workload.Spec) int { return s.BodyBytes }, "small", "chat", "huge")
	c.plot("cost-by-statements", "Statements", nil, func(s workload.Spec) int { return s.Statements }, "small", "wide")
	return nil
}

func (c comparison) compareOn(ctx context.Context, name string) (err error) {
	w := workload.New(c.spec(name))
	all, r := w.Cases(), rig{lab: c.lab}
	defer r.stop(&err)
	for _, server := range c.servers.picked {
		if err := r.add(ctx, server, w, all); err != nil {
			return err
		}
	}
	measured, err := r.costs(ctx)
	if err != nil {
		return err
	}
	costs, costRow, rateRow := serverCosts{}, []string{name}, []string{name}
	for i, m := range r.meters {
		costs[m.name] = measured[i]
		costRow = append(costRow, span(measured[i]))
		rateRow = append(rateRow, fmt.Sprintf("%s (%d)", figure(median(m.rates)), m.decisions))
	}
	log.Printf("%s: %v", name, costs)
	c.costs[name] = costs
	c.costTable.add(costRow...)
	c.rateTable.add(rateRow...)
	if _, hasTargets := costTargets[name]; !hasTargets || !c.servers.has(sluice) {
		return nil
	}
	c.judgeCosts(name, costs)
	if best := costs.bestPeer(); best != "" && c.sections.has("latency") {
		meterOf := func(server string) *meter { return r.meters[slices.Index(c.servers.picked, server)] }
		return c.compareLatency(ctx, name, meterOf(sluice), meterOf(best))
	}
	return nil
}

func (c comparison) judgeCosts(name string, costs serverCosts) {
	own, target := costs[sluice], costTargets[name]
	if best := costs.bestPeer(); best != "" {
		c.report.atMost(againstBestPeer, fmt.Sprintf("%s, against %s", name, best), ratio(own, costs[best]), 0.5, times)
	}
	if plain, ok := costs[plainPeer]; ok {
		c.report.atLeast(againstPlain, name, ratio(plain, own), target.plain, times)
		if target.plainFloor > 0 {
			c.report.atLeast(againstPlainFloor, name, ratio(plain, own), target.plainFloor, times)
		}
	}
	for _, floor := range []string{noop, tunedNoop} {
		if cost, ok := costs[floor]; ok {
			c.report.atMost(againstNoop, fmt.Sprintf("%s, against %s", name, floor), ratio(own, cost), target.noop, times)
		}
	}
}

func (c comparison) compareLatency(ctx context.Context, name string, own, peer *meter) error {
	rate := median(peer.rates) / 2
	tails, err := medians(ctx, (c.rounds+1)/2, c.tail(own, own.connections, rate), c.tail(peer, own.connections, rate))
	if err != nil {
		return err
	}
	c.p99Table.add(name, figure(rate)+"/s", peer.name, span(tails[1]), span(tails[0]))
	c.report.atMost(tailLatency, fmt.Sprintf("%s, against %s", name, peer.name), tails[0].Seconds(), tails[1].Seconds(), seconds)
	return nil
}

// tail returns a probe of a server's p99 in an open loop.
func (l *lab) tail(m *meter, connections int, rate float64) probe {
	return func(ctx context.Context) (time.Duration, error) {
		result, err := m.load(ctx, loadtest.Options{
			Cases: m.cases, Sandboxes: connections, InFlight: loadtest.MaxInFlight,
			Rate: rate, Warmup: l.duration / 4, Duration: 2 * l.duration,
		})
		if err == nil && result.Shed > 0 {
			err = fmt.Errorf("%s shed %d requests at %s a second", m.name, result.Shed, figure(rate))
		}
		return result.P99, err
	}
}

// plot draws each server's cost over one dimension of the named workloads.
func (c comparison) plot(file, label string, format func(float64) string, x func(workload.Spec) int, names ...string) {
	names = slices.DeleteFunc(names, func(name string) bool { return c.costs[name] == nil })
	if len(names) < 2 {
		return
	}
	drawing := &chart.Chart{
		Title: "Server CPU per decision",
		X:     chart.Axis{Label: label + " (log scale)", Log: true, Format: format},
		Y:     chart.Axis{Label: "CPU time (log scale)", Log: true, Format: seconds},
	}
	for _, server := range c.servers.picked {
		series := chart.Series{Name: server, Bold: server == sluice, Dashed: server == noop || server == tunedNoop}
		for _, name := range names {
			series.Points = append(series.Points, chart.Point{X: float64(x(c.spec(name))), Y: c.costs[name][server].Seconds()})
		}
		drawing.Series = append(drawing.Series, series)
	}
	c.report.plots = append(c.report.plots, plot{file + ".svg", drawing})
}
