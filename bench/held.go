package main

import (
	"context"
	"fmt"
	"net"
	"strings"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/sluice/sluice/author/cases"
)

const (
	heldCount = 1000
	// holders are the runs that make those calls. Each may have 100.
	holders      = 20
	holderPrefix = "holder-"
	heldTool     = "issue_delete"

	// What counts as noise, between medians of rounds on one server.
	cpuNoise  = 1.1
	tailNoise = 1.5
)

const approvalPolicy = `
apiVersion: sluice/v1
kind: ToolPolicy
metadata: {name: ask-first}
spec:
  applies_to: {namespace: %s}
  definition: |
    @id("ask") @approval("role:admin")
    permit (principal, action, resource == Tool::"%s/%s");
`

// measureHeld holds the calls afresh in each round. On a second server they would
// share the core with the first, and slow both alike.
func (l *lab) measureHeld(ctx context.Context) (err error) {
	r := proxyRig{lab: l}
	defer r.stop(&err)
	if err := r.open(ctx); err != nil {
		return err
	}
	m, held := r.meters[0], heldSet{proxyRig: &r}
	defer held.hangUp()
	if _, err := m.measure(ctx); err != nil {
		return err
	}
	rate := m.rates[0] / 2
	tail := l.tail(m, smallCallers, rate)
	figures, err := medians(ctx, (l.rounds+1)/2, m.measure, tail, step(held.hold), m.measure, tail, step(held.release))
	if err != nil {
		return err
	}
	without, with := figures[:2], figures[3:5]
	t := l.report.table("Small calls through the proxy, while others wait for approval", "Calls held", "CPU per call", "p99 at "+figure(rate)+"/s")
	t.add("0", span(without[0]), span(without[1]))
	t.add(fmt.Sprint(heldCount), span(with[0]), span(with[1]))
	l.report.atMost(heldCalls, "CPU per call", ratio(with[0], without[0]), cpuNoise, times)
	l.report.atMost(heldCalls, "p99", ratio(with[1], without[1]), tailNoise, times)
	return nil
}

// step takes its turn among probes, and measures nothing.
func step(do func(context.Context) error) probe {
	return func(ctx context.Context) (time.Duration, error) { return 0, do(ctx) }
}

// heldSet is the calls that wait, each on a connection of its own.
type heldSet struct {
	*proxyRig
	conns []net.Conn
	sent  int
}

func (h *heldSet) hold(ctx context.Context) error {
	route, runs := routeThrough(h.running[0]), sandboxIDs(holderPrefix, holders)
	for i := range heldCount {
		conn, err := new(net.Dialer).DialContext(ctx, "tcp", route.Addr)
		if err != nil {
			return err
		}
		h.conns, h.sent = append(h.conns, conn), h.sent+1
		var request fasthttp.Request
		route.Fill(&request, h.tokens[runs[i%holders]], &cases.Request{
			Headers: h.meters[0].cases[0].Request.Headers,
			Body:    fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q,"arguments":{"issue":%[1]d}}}`, h.sent, heldTool),
		})
		if _, err := request.WriteTo(conn); err != nil {
			return err
		}
		// One run's turn at a time, so that the store is never swamped.
		if len(h.conns)%holders == 0 {
			if err := h.awaitMetric(ctx, "sluice_held_calls", len(h.conns)); err != nil {
				return err
			}
		}
	}
	return nil
}

// release fails unless every call is still held, and returns once all are cancelled.
func (h *heldSet) release(ctx context.Context) error {
	if err := h.awaitMetric(ctx, "sluice_held_calls", heldCount); err != nil {
		return err
	}
	h.hangUp()
	return h.awaitMetric(ctx, `sluice_approvals_total{state="cancelled"}`, h.sent)
}

func (h *heldSet) hangUp() {
	for _, conn := range h.conns {
		conn.Close()
	}
	h.conns = nil
}

func (r *proxyRig) awaitMetric(ctx context.Context, series string, value int) error {
	const patience = 30 * time.Second
	ctx, cancel := context.WithTimeoutCause(ctx, patience, fmt.Errorf("%s did not reach %d in %v", series, value, patience))
	defer cancel()
	for ; ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
		_, metrics, err := fasthttp.GetTimeout(nil, "http://"+r.metricsAddr+"/metrics", patience)
		if err != nil || strings.Contains(string(metrics), fmt.Sprintf("\n%s %d\n", series, value)) {
			return err
		}
	}
	return context.Cause(ctx)
}
