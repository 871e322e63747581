package pipeline

import (
	"github.com/sluice/sluice/compile/bundle"
	"github.com/sluice/sluice/pip"
)

// Decision is the answer to a Request. The zero Decision denies.
type Decision struct {
	Allowed bool
	// Code and Reason say why a request is denied. OpenShell shows an agent only the code.
	Code   Code
	Reason string
	// Statements are the labels of those that decided: the permits that fired, or
	// the forbids that fired, or the statement that erred.
	Statements []string
	// Approvals are all needed to lift a denial with the code ApprovalRequired.
	Approvals []Approval
	// Fault describes an evaluation error, for the operator. It holds nothing of the request.
	Fault string
	// Providers lists what each gave. One whose failure denied the request comes last.
	Providers []pip.Result

	// Body replaces the request's if HasBody is set, and may then be empty.
	HasBody bool
	Body    []byte
	Headers []HeaderEdit
	// Findings end with one for the Verdict, if that is warn or escalate.
	Findings []Finding
	Verdict  bundle.Verdict
	// Patches lists those that were applied to make Body.
	Patches []AppliedPatch
	// Removed names the provider-run tools that were taken out of a model request.
	Removed []string

	// These say what was judged: the request in its canonical form.
	Host, Method, Path string
	IsCall             bool
	Tool               string
	// Arguments is the JSON of a call's arguments, as sent. It may be empty.
	Arguments string
	// Server names the one that the request belongs to, if any.
	Server string
}

// HeaderEdit is a change to make to the request's headers.
type HeaderEdit struct {
	Action      bundle.HeaderAction
	Name, Value string
}

// Finding is something that policy noticed about a request.
type Finding struct {
	Type, Label string
	Severity    bundle.Severity
	// Confidence is from 0 to 255, if HasConfidence is set.
	Confidence    uint8
	HasConfidence bool
}

// AppliedPatch is an RFC 6902 operation that was applied to the body.
type AppliedPatch struct{ Op, Path string }

// Code names the step that refused a request. A forbid may bring its own, with @code.
type Code string

// The codes. PolicyDenied and ApprovalRequired come with a reason that names a
// statement or a tool; each of the others has one fixed Reason.
const (
	PolicyDenied     Code = "policy_denied"
	ApprovalRequired Code = "approval_required"

	ApprovalRejected    Code = "approval_rejected"
	ApprovalExpired     Code = "approval_expired"
	ApprovalCancelled   Code = "approval_cancelled"
	ApprovalUsed        Code = "approval_used"
	ApprovalTooLarge    Code = "approval_too_large"
	TooManyApprovals    Code = "too_many_approvals"
	ApprovalUnavailable Code = "approval_unavailable"

	InvalidRequest    Code = "invalid_request"
	InvalidPhase      Code = "invalid_phase"
	InvalidConfig     Code = "invalid_config"
	MissingTarget     Code = "missing_target"
	BodyTooLarge      Code = "body_too_large"
	UnreadableBody    Code = "unreadable_body"
	InvalidMCPRequest Code = "invalid_mcp_request"

	EvaluationFailed        Code = "evaluation_failed"
	EffectApplicationFailed Code = "effect_application_failed"
	ReplacementTooLarge     Code = "replacement_body_too_large"
	InvalidHeaderMutation   Code = "invalid_header_mutation"
	InvalidFindings         Code = "invalid_findings"

	BundleExpired    Code = "bundle_expired"
	CapacityExceeded Code = "capacity_exceeded"
	AuditUnavailable Code = "audit_unavailable"
)

var fixedReasons = map[Code]string{
	ApprovalRejected:        "a person rejected this request; do not repeat it",
	ApprovalExpired:         "nobody approved this request in time; repeating it asks again",
	ApprovalCancelled:       "the request was cancelled while it waited for approval",
	ApprovalUsed:            "an identical request used the approval; repeating it asks again",
	ApprovalTooLarge:        "the request needs approval, and is too large for a person to review",
	TooManyApprovals:        "the request needs approval, and this run has too many waiting; try again later",
	ApprovalUnavailable:     "the request needs approval, which cannot be asked for now; try again later",
	InvalidRequest:          "request cannot be decoded",
	InvalidPhase:            "unsupported middleware phase",
	InvalidConfig:           "middleware configuration is invalid",
	MissingTarget:           "HTTP request target is missing",
	BodyTooLarge:            "request body exceeds middleware limit",
	UnreadableBody:          "request body cannot be read",
	InvalidMCPRequest:       "invalid MCP tools/call request",
	EvaluationFailed:        "policy evaluation failed",
	EffectApplicationFailed: "policy effects could not be applied",
	ReplacementTooLarge:     "policy replacement body exceeds middleware limit",
	InvalidHeaderMutation:   "policy produced an invalid header mutation",
	InvalidFindings:         "policy produced invalid findings",
	BundleExpired:           "the policy bundle has expired",
	CapacityExceeded:        "the policy server is at capacity; try again later",
	AuditUnavailable:        "the decision could not be recorded; try again later",
}

// Refuse turns the decision into a denial with that code's fixed reason.
func (d *Decision) Refuse(code Code) { d.deny(code, fixedReasons[code]) }

// deny drops every edit and finding, and keeps what was judged.
func (d *Decision) deny(code Code, reason string) {
	d.Allowed, d.Code, d.Reason = false, code, reason
	d.HasBody, d.Body, d.Verdict, d.Removed, d.Approvals = false, nil, "", nil, nil
	d.Statements, d.Headers, d.Findings, d.Patches = d.Statements[:0], d.Headers[:0], d.Findings[:0], d.Patches[:0]
}

// reset keeps only the memory of the lists.
func (d *Decision) reset() {
	*d = Decision{Statements: d.Statements[:0], Headers: d.Headers[:0], Findings: d.Findings[:0], Patches: d.Patches[:0]}
}
