package server

import (
	"math"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

func (s *Server) registerPolicyMetrics() {
	keeper, factory := s.config.Keeper, promauto.With(s.office.Metrics)
	gauge := func(name, help string, read func() float64) {
		factory.NewGaugeFunc(prometheus.GaugeOpts{Name: name, Help: help}, read)
	}
	flag := func(name, help string, isSet func() bool) {
		gauge(name, help, func() float64 {
			if isSet() {
				return 1
			}
			return 0
		})
	}
	gauge("sluice_bundle_revision", "Revision of the bundle in force; 0 without a manifest.",
		func() float64 { return float64(keeper.Current().Revision) })
	gauge("sluice_bundle_expiry_timestamp_seconds", "When the bundle in force expires; +Inf without a manifest.", func() float64 {
		if at := keeper.Current().ExpiresAt; !at.IsZero() {
			return float64(at.Unix())
		}
		return math.Inf(1)
	})
	flag("sluice_bundle_expiring", "1 from a week before the bundle in force expires.", func() bool { return isExpiring(keeper.Current()) })
	flag("sluice_bundle_usable", "0 while every request is denied because the bundle has expired or its key was withdrawn.",
		func() bool { return s.policyFault() == nil })
	gauge("sluice_bundle_source_silence_seconds", "Time since the source last answered, or else since the start.",
		func() float64 { return keeper.Status().Silence.Seconds() })
	flag("sluice_bundle_source_failing", "1 while the source is down or offers a bundle that is refused.", func() bool { return keeper.Status().Behind })
	factory.NewCounterFunc(prometheus.CounterOpts{Name: "sluice_bundle_swaps_total", Help: "Changes of the bundle in force since the start."},
		func() float64 { return float64(keeper.Status().Swaps) })
}
