package audit

import "time"

// The statuses of a [Review].
const (
	ReviewRequested = "requested"
	ReviewApproved  = "approved"
	ReviewDenied    = "denied"
	ReviewExpired   = "expired"
	ReviewCancelled = "cancelled"
)

// Review is the record of a step in an approval's life: a review_request when it is
// asked for, and otherwise a review_decision.
type Review struct {
	ID string
	// Status is ReviewCancelled if unknown.
	Status string
	Policy Policy

	CorrelationID string // made up, if empty
	DecisionID    string // made up, if empty
	SessionID     string

	ResourceType string
	ResourceID   string
	Verb         Dotted

	// Reviewer is the person who approved or denied.
	Reviewer string
	Details  []Detail
}

func (r *Review) status() string {
	switch r.Status {
	case ReviewRequested, ReviewApproved, ReviewDenied, ReviewExpired:
		return r.Status
	}
	return ReviewCancelled
}

func (e *encoder) review(origin string, r *Review) {
	now, status := time.Now(), r.status()
	e.envelope(origin, now, r.CorrelationID)
	e.policy(r.Policy)
	e.subject(r.SessionID, r.Reviewer, "")
	switch status {
	case ReviewRequested:
		e.raw(`,"event_type":"review_request","outcome":"success"`)
	case ReviewApproved:
		e.raw(`,"event_type":"review_decision","decision":"allow"`)
	default:
		e.raw(`,"event_type":"review_decision","decision":"deny"`)
	}
	e.resource(r.ResourceType, r.ResourceID)
	e.dotted(`,"verb":`, r.Verb)
	e.decisionID(r.DecisionID)
	e.dotted(`,"reason_code":`, Dotted{"review", status})
	e.identifier(`,"review_ref":{"review_id":`, r.ID, idProfile)
	e.quoted(`,"status":`, status)
	e.optionalID(`,"reviewer_id":`, r.Reviewer)
	if status != ReviewRequested {
		e.quoted(`,"decision_at":`, now.UTC().Format(time.RFC3339Nano))
	}
	e.raw("}")
	e.details(r.Details, 0)
	e.raw("}\n")
}
