package desk

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"time"

	"github.com/sluice/sluice/internal/approval"
	"github.com/sluice/sluice/pipeline"
)

// storeTimeout bounds how long the approval store can delay an answer.
const storeTimeout = 10 * time.Second

// review is a call's dealings with the approval store.
type review struct {
	store  *approval.Store
	status approval.Status
	needs  []pipeline.Approval
	// hold is nil unless the call is held.
	hold *hold
}

func (r *review) ids() (ids []string) {
	for _, a := range r.status.Approvals {
		ids = append(ids, a.ID)
	}
	return ids
}

// refusals are the codes for a request that has ended.
var refusals = map[approval.State]pipeline.Code{
	approval.Rejected:  pipeline.ApprovalRejected,
	approval.Expired:   pipeline.ApprovalExpired,
	approval.Cancelled: pipeline.ApprovalCancelled,
	approval.Used:      pipeline.ApprovalUsed,
}

// seekApproval follows up a decision that asks for approvals. If people have given
// them it uses them, and otherwise it asks, and holds the call if it can.
func (c *Call) seekApproval(ctx context.Context, decision *pipeline.Decision) *pipeline.Decision {
	if c.desk.Approvals == nil {
		decision.Reason += ", and none can be given here: the server keeps no approvals"
		return decision
	}
	ctx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	for len(decision.Approvals) > 0 {
		if err := c.submit(ctx, decision); err != nil {
			return c.refuseFor(err, decision)
		}
		switch state := c.review.status.State; state {
		case approval.Pending:
			decision.Reason += "; repeat the same request once a person has approved " + strings.Join(c.review.ids(), " and ")
			c.beginHold()
			return decision
		case approval.Approved:
			if decision = c.redeem(ctx); decision.Code == pipeline.ApprovalUsed {
				decision, _ = c.judge(ctx) // an identical call came first, so this one asks anew
			}
		default:
			return c.refuse(decision, refusals[state])
		}
	}
	return decision
}

func (c *Call) submit(ctx context.Context, decision *pipeline.Decision) error {
	c.review = &review{needs: decision.Approvals}
	q, err := question(&c.Request, decision)
	if err == nil {
		c.review.store, err = c.desk.Approvals(ctx)
	}
	if err == nil {
		c.review.status, err = c.review.store.Submit(ctx, q)
	}
	return err
}

// redeem decides again with the approvals that were given, and spends them on an allow.
func (c *Call) redeem(ctx context.Context) *pipeline.Decision {
	c.Request.Approved = c.review.needs
	decision, _ := c.judge(ctx)
	c.Request.Approved = nil
	if !decision.Allowed {
		return decision
	}
	switch won, err := c.review.store.Use(ctx, c.review.status.ID); {
	case err != nil:
		return c.refuseFor(err, decision)
	case !won:
		return c.refuse(decision, pipeline.ApprovalUsed)
	}
	return decision
}

func (c *Call) refuseFor(err error, decision *pipeline.Decision) *pipeline.Decision {
	switch {
	case errors.Is(err, approval.ErrTooLarge):
		return c.refuse(decision, pipeline.ApprovalTooLarge)
	case errors.Is(err, approval.ErrTooMany):
		return c.refuse(decision, pipeline.TooManyApprovals)
	case errors.Is(err, context.Canceled):
		return c.refuse(decision, pipeline.ApprovalCancelled)
	}
	c.desk.storeWarnings.Do(func() { slog.Error("denying requests that need approval until the store works", "error", err) })
	return c.refuse(decision, pipeline.ApprovalUnavailable)
}

// refuse denies in the name of the rules that asked for approval.
func (c *Call) refuse(decision *pipeline.Decision, code pipeline.Code) *pipeline.Decision {
	decision.Refuse(code)
	for _, needed := range c.review.needs {
		decision.Statements = append(decision.Statements, needed.Rule)
	}
	decision.Reason += " (" + strings.Join(decision.Statements, ", ") + ")"
	return decision
}
