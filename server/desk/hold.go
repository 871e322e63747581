package desk

import (
	"context"
	"strings"
	"sync"
	"time"

	"github.com/sluice/sluice/internal/approval"
	"github.com/sluice/sluice/pipeline"
)

// holdBudget bounds the memory of one sandbox's held calls, which the pool does not
// count. Each costs at least a small body, so there can be 2,048.
const holdBudget = 64 << 20

// hold is one held call's share of its sandbox's budget.
type hold struct {
	sandboxID string
	cost      int
}

// holds counts the cost of held calls by sandbox.
type holds struct {
	mu    sync.Mutex
	spent map[string]int
}

func (h *holds) add(sandboxID string, cost int) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.spent == nil {
		h.spent = map[string]int{}
	}
	switch spent := h.spent[sandboxID] + cost; {
	case spent > holdBudget:
		return false
	case spent == 0:
		delete(h.spent, sandboxID)
	default:
		h.spent[sandboxID] = spent
	}
	return true
}

func (c *Call) beginHold() {
	h := &hold{c.Ticket.SandboxID(), max(len(c.Request.Body), pipeline.SmallBodyBytes)}
	if c.CanHold && c.desk.holds.add(h.sandboxID, h.cost) {
		c.review.hold = h
		c.desk.Metrics.Held.Inc()
	}
}

func (c *Call) endHold() {
	if c.IsHeld() {
		c.desk.holds.add(c.review.hold.sandboxID, -c.review.hold.cost)
		c.desk.Metrics.Held.Dec()
		c.review.hold = nil
	}
}

// IsHeld reports whether Decide has left the call waiting for a person.
func (c *Call) IsHeld() bool { return c.review != nil && c.review.hold != nil }

// Await waits out a held call, and returns its decision once that is on record. If ctx
// ends the call is cancelled. The request must stay valid, but whatever the Ticket held
// is given back.
func (c *Call) Await(ctx context.Context) (decision *pipeline.Decision) {
	for c.IsHeld() {
		if decision = c.waitOnce(ctx); len(decision.Approvals) > 0 && ctx.Err() == nil {
			decision = c.seekApproval(ctx, decision) // a new bundle asks for other approvals
		}
	}
	if decision.Allowed && ctx.Err() != nil {
		c.refuse(decision, pipeline.ApprovalCancelled)
	}
	return c.conclude(decision, 0)
}

func (c *Call) waitOnce(ctx context.Context) *pipeline.Decision {
	r, sandboxID := c.review, c.review.hold.sandboxID
	c.Ticket.Return()
	c.decider.Release()
	status, err := r.store.Wait(ctx, r.status.ID)
	c.endHold()
	c.desk.Admit(c, sandboxID) // it was within the limits when it came
	c.snapshot, c.Request.Time = c.desk.Policy(), time.Now()

	var decision *pipeline.Decision
	if status.State == approval.Approved {
		ctx, cancel := context.WithTimeout(ctx, storeTimeout)
		defer cancel()
		decision = c.redeem(ctx)
	} else {
		decision = c.denyUnapproved(ctx, status.State, err)
	}
	if !decision.Allowed && !c.desk.isStopping() {
		c.withdraw(ctx)
	}
	return decision
}

func (c *Call) denyUnapproved(ctx context.Context, state approval.State, err error) *pipeline.Decision {
	decision := c.decider.Refuse(&c.Request, pipeline.ApprovalCancelled)
	asked := c.review.status.Approvals[0].Subject
	decision.Server, decision.Tool, decision.IsCall = asked.Server, asked.Tool, asked.Tool != ""
	switch {
	case err == nil:
		return c.refuse(decision, refusals[state])
	case ctx.Err() == nil:
		return c.refuseFor(err, decision)
	case c.desk.isStopping():
		c.refuse(decision, pipeline.ApprovalRequired)
		decision.Reason = "the policy server is stopping; repeat the same request to go on waiting for " + strings.Join(c.review.ids(), " and ")
		return decision
	}
	return c.refuse(decision, pipeline.ApprovalCancelled)
}

// withdraw keeps people from being asked about a call that has had its answer. If the
// store fails, the request expires instead.
func (c *Call) withdraw(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	_ = c.review.store.Cancel(ctx, c.review.status.ID)
}

func (o *Office) isStopping() bool { return o.Stopping != nil && o.Stopping() }
