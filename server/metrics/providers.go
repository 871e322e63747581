package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/sluice/sluice/pip"
)

// provider counts what one provider gave.
type provider struct {
	results          [pip.Statuses]prometheus.Counter
	degraded, cached prometheus.Counter
	wait             prometheus.Observer
}

// AddProviders registers the metrics of a stage's providers, before any request.
func (m *Metrics) AddProviders(stage *pip.Stage) {
	factory := promauto.With(m.Registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return factory.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	results := counter("sluice_provider_results_total", "What providers gave requests, by status.", "provider", "status")
	degraded := counter("sluice_provider_degraded_total", "Requests decided without the facts of a provider that failed.", "provider")
	cached := counter("sluice_provider_cache_hits_total", "Requests that got a provider's facts from the cache.", "provider")
	waits := factory.NewHistogramVec(prometheus.HistogramOpts{
		Name: "sluice_provider_wait_seconds", Help: "Time for which a request waited for a lookup.",
		Buckets: prometheus.ExponentialBuckets(250e-6, 2, 14),
	}, []string{"provider"})
	for _, name := range stage.Names() {
		p := provider{degraded: degraded.WithLabelValues(name), cached: cached.WithLabelValues(name), wait: waits.WithLabelValues(name)}
		for status := range pip.Statuses {
			p.results[status] = results.WithLabelValues(name, status.String())
		}
		m.providers = append(m.providers, p)
	}
}

// CountProviders counts what the providers gave one request.
func (m *Metrics) CountProviders(results []pip.Result) {
	for i := range results {
		result := &results[i]
		p := &m.providers[result.Place]
		p.results[result.Status].Inc()
		if result.Degraded {
			p.degraded.Inc()
		}
		if result.Cached {
			p.cached.Inc()
		}
		if result.Latency > 0 {
			p.wait.Observe(result.Latency.Seconds())
		}
	}
}
