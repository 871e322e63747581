// Package desk is what every entrance does with a request once it has translated
// it: admit it to the pool, decide it, record it and count it.
package desk

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/sluice/sluice/compile"
	"github.com/sluice/sluice/internal/approval"
	"github.com/sluice/sluice/internal/audit"
	"github.com/sluice/sluice/pip"
	"github.com/sluice/sluice/pipeline"
	"github.com/sluice/sluice/server/metrics"
	"github.com/sluice/sluice/server/pool"
)

// Office is what all of a server's desks share.
type Office struct {
	// Policy returns the bundle in force.
	Policy func() *compile.Snapshot
	// ExpiryGrace is how long a bundle goes on deciding after it has expired.
	ExpiryGrace time.Duration
	Pool        *pool.Pool
	Metrics     *metrics.Metrics
	// Providers is nil if none is registered.
	Providers *pip.Stage
	// Approvals returns the store, which it may have to open. Without it none can be given.
	Approvals func(context.Context) (*approval.Store, error)
	// Stopping, which may be nil, reports whether the server is shutting down.
	Stopping func() bool

	holds  holds
	shedMu sync.Mutex
	shed   map[shedKey]uint64
}

// Desk serves one entrance.
type Desk struct {
	*Office
	log     *audit.Log
	metrics *metrics.Entrance
	// resourceType and reasonPrefix go in the records of egress.
	resourceType, reasonPrefix string
	// A caller can provoke these warnings at will, so they are rationed.
	auditWarnings, faultWarnings, storeWarnings rate.Sometimes
}

// Desk returns a desk for the entrance of that name.
func (o *Office) Desk(entrance string, log *audit.Log) *Desk {
	d := &Desk{
		Office: o, log: log, metrics: o.Metrics.Entrance(entrance),
		auditWarnings: rate.Sometimes{Interval: 10 * time.Second},
		faultWarnings: rate.Sometimes{First: 10, Interval: 10 * time.Second},
		storeWarnings: rate.Sometimes{Interval: 10 * time.Second},
		resourceType:  "openshell.egress", reasonPrefix: "middleware",
	}
	if log.Component() == audit.Proxy {
		d.resourceType, d.reasonPrefix = "agent.egress", "proxy"
	}
	return d
}

// HasExpired reports whether a bundle may no longer decide.
func (o *Office) HasExpired(snapshot *compile.Snapshot, now time.Time) bool {
	return !snapshot.ExpiresAt.IsZero() && now.Sub(snapshot.ExpiresAt) > o.ExpiryGrace
}

// Call is one request at a desk. An entrance keeps Calls in a sync.Pool, and for
// each request calls Admit, then one of Decide, Refuse and Shed, then Close.
// If Decide leaves the call held, Await comes before Close.
type Call struct {
	Request pipeline.Request
	Ticket  pool.Ticket
	// CanHold says that the entrance can keep its caller waiting for a person. Set it before each Decide.
	CanHold bool

	desk *Desk
	// snapshot serves both the decision and its record.
	snapshot *compile.Snapshot
	decider  pipeline.Decider
	record   audit.Authorization
	// review is nil unless policy has asked for approval.
	review *review
}

// Admit reports whether the sandbox is within its limits. If not, Shed the call.
func (d *Desk) Admit(c *Call, sandboxID string) bool {
	c.desk, c.decider.Providers = d, d.Providers
	c.decider.Gates = pipeline.Gates{Workers: &c.Ticket.Workers, Decoded: &c.Ticket.Decoded}
	return d.Pool.Admit(&c.Ticket, sandboxID)
}

// Decide judges the request and, unless the call is held, returns once the decision
// is on record. The decision is valid until Await or Close.
func (c *Call) Decide(ctx context.Context) *pipeline.Decision {
	c.snapshot, c.Request.Time = c.desk.Policy(), time.Now()
	decision, took := c.judge(ctx)
	if len(decision.Approvals) > 0 {
		if decision = c.seekApproval(ctx, decision); c.IsHeld() {
			return decision
		}
	}
	return c.conclude(decision, took)
}

// judge consults the call's bundle.
func (c *Call) judge(ctx context.Context) (*pipeline.Decision, time.Duration) {
	if c.desk.HasExpired(c.snapshot, c.Request.Time) {
		return c.decider.Refuse(&c.Request, pipeline.BundleExpired), 0
	}
	decision := c.decider.Decide(ctx, c.snapshot, &c.Request)
	c.Ticket.Workers.ReleaseAll()
	c.desk.Metrics.CountProviders(decision.Providers)
	if decision.Fault != "" {
		c.desk.faultWarnings.Do(func() {
			slog.Warn("policy met an error", "statements", decision.Statements, "error", decision.Fault)
		})
	}
	return decision, time.Since(c.Request.Time)
}

func (c *Call) conclude(decision *pipeline.Decision, took time.Duration) *pipeline.Decision {
	if decision.Code == pipeline.CapacityExceeded {
		return c.Shed()
	}
	if took > 0 {
		c.desk.metrics.Time(took)
	}
	return c.finish(decision, took)
}

// Refuse denies the request for a fault that the entrance found, and records that.
func (c *Call) Refuse(code pipeline.Code) *pipeline.Decision {
	c.snapshot, c.Request.Time = c.desk.Policy(), time.Now()
	return c.finish(c.decider.Refuse(&c.Request, code), 0)
}

// Snapshot returns the bundle that was in force for the call's decision.
func (c *Call) Snapshot() *compile.Snapshot { return c.snapshot }

func (c *Call) finish(decision *pipeline.Decision, took time.Duration) *pipeline.Decision {
	c.desk.describe(&c.record, &c.Request, decision, c.snapshot, took)
	if c.review != nil {
		c.review.describe(&c.record)
	}
	if err := c.desk.log.Append(&c.record); err != nil {
		decision.Refuse(pipeline.AuditUnavailable)
		c.desk.warnOfAudit(err)
	}
	c.desk.metrics.Count(decision)
	return decision
}

func (d *Desk) warnOfAudit(err error) {
	d.auditWarnings.Do(func() { slog.Error("denying requests until the audit log can be written", "error", err) })
}

// Close gives back what the call holds, and forgets the request.
func (c *Call) Close() {
	c.endHold()
	c.CanHold, c.review = false, nil
	c.decider.Release()
	c.Ticket.Return()
	clear(c.Request.Headers)
	c.Request = pipeline.Request{Headers: c.Request.Headers[:0]}
	c.record, c.snapshot = emptied(&c.record), nil
}
