// Package metrics holds what a server tells Prometheus. No label carries text
// from a request.
package metrics

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/sluice/sluice/compile"
	"github.com/sluice/sluice/internal/version"
	"github.com/sluice/sluice/pipeline"
	"github.com/sluice/sluice/server/pool"
)

// Metrics is one server's registry.
type Metrics struct {
	*prometheus.Registry
	// Approvals counts approvals by the state that they entered, and Held the calls that wait for one.
	Approvals *prometheus.CounterVec
	Held      prometheus.Gauge

	decisions *prometheus.CounterVec
	durations *prometheus.HistogramVec
	providers []provider
}

// New registers the metrics of a server with that policy and pool.
func New(policy func() *compile.Snapshot, p *pool.Pool) *Metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	factory := promauto.With(registry)
	factory.NewGauge(prometheus.GaugeOpts{
		Name: "sluice_build_info", Help: "Always 1.", ConstLabels: prometheus.Labels{"version": version.String()},
	}).Set(1)
	gauge := func(name, help string, read func() int) {
		factory.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, func() float64 { return float64(read()) })
	}
	gauge("sluice_bundle_statements", "Cedar statements in the bundle in force.", func() int { return policy().Size() })
	gauge("sluice_index_always_checked_statements", "Statements that the index cannot narrow, so that every request evaluates them.",
		func() int { return policy().AlwaysChecked() })
	gauge("sluice_pool_waiting_requests", "Large requests queued for memory or a worker.", func() int { return p.Load().Waiting })
	gauge("sluice_pool_body_bytes", "Memory that large bodies hold.", func() int { return p.Load().BodyBytes })
	return &Metrics{
		Registry: registry,
		Approvals: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "sluice_approvals_total", Help: "Approvals that this server moved to a state.",
		}, []string{"state"}),
		Held: factory.NewGauge(prometheus.GaugeOpts{Name: "sluice_held_calls", Help: "Calls that are held for approval."}),
		decisions: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "sluice_decisions_total", Help: "Decisions answered: allow, rewrite, or deny with a reason code.",
		}, []string{"entrance", "decision", "code"}),
		durations: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name: "sluice_decision_duration_seconds", Help: "Time from having a whole request to having its decision.",
			Buckets: prometheus.ExponentialBuckets(2.5e-6, 4, 11),
		}, []string{"entrance"}),
	}
}

// Entrance counts the decisions of one listener.
type Entrance struct {
	allowed, rewritten, policyDenied prometheus.Counter
	denied                           *prometheus.CounterVec
	duration                         prometheus.Observer
}

// Entrance returns the metrics of the entrance of that name.
func (m *Metrics) Entrance(name string) *Entrance {
	return &Entrance{
		allowed:      m.decisions.WithLabelValues(name, "allow", ""),
		rewritten:    m.decisions.WithLabelValues(name, "rewrite", ""),
		policyDenied: m.decisions.WithLabelValues(name, "deny", string(pipeline.PolicyDenied)),
		denied:       m.decisions.MustCurryWith(prometheus.Labels{"entrance": name, "decision": "deny"}),
		duration:     m.durations.WithLabelValues(name),
	}
}

// Count counts one answer.
func (e *Entrance) Count(decision *pipeline.Decision) {
	switch {
	case decision.Allowed && (decision.HasBody || len(decision.Headers) > 0):
		e.rewritten.Inc()
	case decision.Allowed:
		e.allowed.Inc()
	case decision.Code == pipeline.PolicyDenied:
		e.policyDenied.Inc()
	default:
		e.denied.WithLabelValues(string(decision.Code)).Inc()
	}
}

// Time notes how long a decision took.
func (e *Entrance) Time(took time.Duration) { e.duration.Observe(took.Seconds()) }
