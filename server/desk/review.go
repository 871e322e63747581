package desk

import (
	"cmp"
	"strings"

	"github.com/sluice/sluice/internal/approval"
	"github.com/sluice/sluice/internal/audit"
)

// reviewStatuses has nothing for a use, whose record is that of the decision.
var reviewStatuses = map[approval.State]string{
	approval.Pending:   audit.ReviewRequested,
	approval.Approved:  audit.ReviewApproved,
	approval.Rejected:  audit.ReviewDenied,
	approval.Expired:   audit.ReviewExpired,
	approval.Cancelled: audit.ReviewCancelled,
}

// Recorder returns the approval store's Record: it audits and counts each change.
func (o *Office) Recorder(log *audit.Log) func(approval.Approval) error {
	return func(a approval.Approval) error {
		if status, found := reviewStatuses[a.State]; found {
			if err := log.AppendReview(reviewOf(&a, status, o.Policy().Audit)); err != nil {
				return err
			}
		}
		o.Metrics.Approvals.WithLabelValues(string(a.State)).Inc()
		return nil
	}
}

func reviewOf(a *approval.Approval, status string, policy audit.Policy) *audit.Review {
	url, _, _ := strings.Cut(a.URL, "?")
	r := &audit.Review{
		ID: a.ID, Status: status, Policy: policy, CorrelationID: a.RequestID, DecisionID: decisionID(a.RequestID), SessionID: a.Run,
		ResourceType: "agent.request", ResourceID: cmp.Or(a.Server, url, a.Tool), Verb: audit.Dotted{Prefix: "tool", Name: a.Tool},
		Details: []audit.Detail{
			{Key: "rule", Value: a.Rule}, {Key: "approvers", Value: strings.Join(a.Approvers, ", ")},
			{Key: "namespace", Value: a.Namespace}, {Key: "workspace", Value: a.Workspace}, {Key: "sandbox_name", Value: a.Sandbox},
			{Key: "server", Value: a.Server}, {Key: "tool", Value: a.Tool}, {Key: "method", Value: a.Method}, {Key: "url", Value: url},
		},
	}
	if a.Tool == "" {
		r.Verb = audit.Dotted{Prefix: "http", Name: strings.ToLower(a.Method)}
	}
	if a.State == approval.Approved || a.State == approval.Rejected {
		r.Reviewer = a.DecidedBy
	}
	return r
}

// decisionID names in advance the one decision that a request's approvals can allow.
func decisionID(requestID string) string { return "dec_" + strings.ReplaceAll(requestID, "-", "") }

// describe adds the approvals to the record of a decision.
func (r *review) describe(record *audit.Authorization) {
	if record.Approvals = r.ids(); record.Allowed {
		record.DecisionID = decisionID(r.status.ID)
	}
}
