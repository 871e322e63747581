package refresh

import (
	"fmt"
	"log/slog"
	"strconv"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"google.golang.org/grpc/status"

	"github.com/sluice/sluice/internal/audit"
)

// maxLogged is how many failures one pass names in the log. The audit log has them all.
const maxLogged = 10

type metrics struct {
	updates, failures *prometheus.CounterVec
	stale             *prometheus.GaugeVec
	lastPass          prometheus.Gauge
}

func newMetrics(registerer prometheus.Registerer) metrics {
	factory, kind := promauto.With(registerer), []string{"kind"}
	return metrics{
		updates: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "sluice_refresh_updates_total", Help: "Sandboxes and provider profiles brought to the bundle in force.",
		}, kind),
		failures: factory.NewCounterVec(prometheus.CounterOpts{
			Name: "sluice_refresh_failures_total", Help: "Updates, and listings of the gateway, that failed after their retries.",
		}, kind),
		stale: factory.NewGaugeVec(prometheus.GaugeOpts{
			Name: "sluice_refresh_stale", Help: "Sandboxes and provider profiles that the last whole pass could not update.",
		}, kind),
		lastPass: factory.NewGauge(prometheus.GaugeOpts{
			Name: "sluice_refresh_last_pass_timestamp_seconds", Help: "When a pass last came to the end of the gateway's sandboxes.",
		}),
	}
}

func (m metrics) finishPass(failed map[string]int) {
	for _, kind := range []string{sandboxKind, profileKind} {
		m.stale.WithLabelValues(kind).Set(float64(failed[kind]))
	}
	m.lastPass.SetToCurrentTime()
}

func (p *pass) reportFailure(s subject, fault *status.Status) {
	message := fmt.Sprintf("%v: %.500s", fault.Code(), fault.Message())
	event := &audit.Event{
		Outcome: audit.Failure, ReasonCode: "policy.refresh_failed." + s.kind, ErrorMessage: message,
		ResourceType: "openshell." + s.kind, ResourceID: s.name,
	}
	if s.kind == sandboxKind {
		event.SessionID = s.id
		event.Details = []audit.Detail{{Key: "sandbox_name", Value: s.name}, {Key: "workspace", Value: s.workspace}}
	}
	p.record(event)
	if p.reported++; s.kind == gatewayKind {
		slog.Warn("cannot list the OpenShell gateway's sandboxes", "error", message)
	} else if p.reported <= maxLogged {
		slog.Warn("cannot refresh a "+s.kind, "name", s.name, "workspace", s.workspace, "revision", p.Revision, "error", message)
	}
}

func (p *pass) reportProgress() {
	if p.reported > maxLogged {
		slog.Warn("more could not be refreshed; the audit log names them", "sandboxes", p.failed[sandboxKind], "profiles", p.failed[profileKind])
	}
	if len(p.updated) == 0 {
		return
	}
	sandboxes, profiles := p.updated[sandboxKind], p.updated[profileKind]
	slog.Info("refreshed", "revision", p.Revision, "sandboxes", sandboxes, "profiles", profiles)
	p.record(&audit.Event{Outcome: audit.Success, ReasonCode: "policy.refresh_applied", Details: []audit.Detail{
		{Key: "sandboxes", Value: strconv.Itoa(sandboxes)}, {Key: "profiles", Value: strconv.Itoa(profiles)},
	}})
}

func (p *pass) record(event *audit.Event) {
	event.Type, event.Policy = audit.PolicyRefresh, p.Audit
	if err := p.config.Log.AppendEvent(event); err != nil && p.reported < maxLogged {
		slog.Error("cannot record a refresh", "error", err)
	}
}
