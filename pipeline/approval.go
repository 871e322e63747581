package pipeline

import (
	"cmp"
	"slices"
	"time"

	"github.com/sluice/sluice/compile"
)

// Approval is one consent that a request needs.
type Approval struct {
	// Rule is the label of the statement that asks for it.
	Rule string
	// Approvers are such as user:7 and role:admin. Any one will do.
	Approvers []string
	// Wait is how long the request may be held for it.
	Wait time.Duration
}

// or widens an approval, which may be the zero one, by another permit's: whoever
// could have let the call through under either may do so.
func (a Approval) or(label string, other *compile.Approval) Approval {
	approvers := append(slices.Clone(a.Approvers), other.Approvers...)
	slices.Sort(approvers)
	return Approval{cmp.Or(a.Rule, label), slices.Compact(approvers), cmp.Or(a.Wait, other.Wait)}
}

func (a Approval) is(other Approval) bool {
	return a.Rule == other.Rule && slices.Equal(a.Approvers, other.Approvers)
}

func (d *Decider) need(approval Approval) {
	if !slices.ContainsFunc(d.rules.needed, approval.is) {
		d.rules.needed = append(d.rules.needed, approval)
	}
}

// isApproved denies unless the request comes with every approval that it needs.
func (d *Decider) isApproved() bool {
	needed := d.rules.needed
	if !slices.ContainsFunc(needed, func(a Approval) bool { return !slices.ContainsFunc(d.request.Approved, a.is) }) {
		return true
	}
	d.decision.deny(ApprovalRequired, d.joinReason(needed[0].Rule, ": approval required"))
	d.decision.Approvals = needed
	for _, approval := range needed {
		d.decision.Statements = append(d.decision.Statements, approval.Rule)
	}
	return false
}
