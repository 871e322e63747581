package auth

import (
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/sluice/sluice/internal/audit"
)

// Anyone can provoke a refusal. So in each interval the first few for a cause are
// recorded one by one, and the rest as a count.
const (
	refusalInterval  = 10 * time.Second
	recordedRefusals = 5
)

type cause int

const (
	unauthenticated cause = iota
	invalidCredential
	notAllowed
	otherSandbox
)

var causes = [...]struct {
	name   string
	status codes.Code
}{
	unauthenticated:   {"caller_unauthenticated", codes.Unauthenticated},
	invalidCredential: {"credential_invalid", codes.Unauthenticated},
	notAllowed:        {"caller_not_allowed", codes.PermissionDenied},
	otherSandbox:      {"sandbox_binding_mismatch", codes.PermissionDenied},
}

// refusals accounts for the callers that are turned away.
type refusals struct {
	log    *audit.Log
	total  *prometheus.CounterVec
	recent [len(causes)]atomic.Uint64
}

func newRefusals(log *audit.Log, metrics prometheus.Registerer) *refusals {
	return &refusals{log: log, total: promauto.With(metrics).NewCounterVec(prometheus.CounterOpts{
		Name: "sluice_callers_refused_total", Help: "Calls refused for their token, or for the lack of one.",
	}, []string{"code"})}
}

// refuse returns the status that the caller gets.
func (r *refusals) refuse(c cause, event audit.Event) error {
	r.total.WithLabelValues(causes[c].name).Inc()
	if r.recent[c].Add(1) <= recordedRefusals {
		r.record(c, event)
	}
	return status.Error(causes[c].status, event.ErrorMessage)
}

// flush ends an interval.
func (r *refusals) flush() {
	for c := range cause(len(causes)) {
		if n := r.recent[c].Swap(0); n > recordedRefusals {
			r.record(c, audit.Event{ErrorMessage: "more calls were refused for this cause", Count: n - recordedRefusals})
		}
	}
}

func (r *refusals) record(c cause, event audit.Event) {
	event.Type, event.ReasonCode = audit.Authentication, "extension_auth."+causes[c].name
	slog.Warn("caller refused", "code", causes[c].name, "reason", event.ErrorMessage, "calls", max(1, event.Count))
	if err := r.log.AppendEvent(&event); err != nil {
		slog.Error("a refused caller could not be recorded", "error", err)
	}
}
