package desk

import (
	"context"
	"time"

	"github.com/sluice/sluice/internal/audit"
	"github.com/sluice/sluice/pipeline"
)

type shedKey struct {
	desk      *Desk
	sandboxID string
	direct    bool
}

// Shed denies the request for want of capacity. Such denials come in floods, so
// they are recorded as one count a second for each sandbox.
func (c *Call) Shed() *pipeline.Decision {
	c.snapshot = c.desk.Policy()
	c.desk.countShed(shedKey{c.desk, c.Ticket.SandboxID(), c.Request.Direct != nil})
	decision := c.decider.Refuse(&c.Request, pipeline.CapacityExceeded)
	c.desk.metrics.Count(decision)
	return decision
}

func (o *Office) countShed(key shedKey) {
	o.shedMu.Lock()
	defer o.shedMu.Unlock()
	if o.shed == nil {
		o.shed = map[shedKey]uint64{}
	}
	o.shed[key]++
}

// Sweep records shed requests and tidies the pool, every second and when ctx ends.
func (o *Office) Sweep(ctx context.Context) {
	for ticks := time.Tick(time.Second); ctx.Err() == nil; {
		select {
		case <-ticks:
		case <-ctx.Done():
		}
		o.recordShed()
		o.Pool.Sweep()
	}
	o.recordShed()
}

func (o *Office) recordShed() {
	o.shedMu.Lock()
	shed := o.shed
	o.shed = nil
	o.shedMu.Unlock()
	for key, count := range shed {
		record := audit.Overload(o.Policy().Audit, key.sandboxID, count)
		record.ResourceType, record.ReasonCode.Prefix = key.desk.resourceType, key.desk.reasonPrefix
		if key.direct {
			describeDirect(record, new(pipeline.Direct))
		}
		if err := key.desk.log.Append(record); err != nil {
			key.desk.warnOfAudit(err)
		}
	}
}
