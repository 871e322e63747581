package desk

import (
	"cmp"
	"net/http"
	"strings"
	"time"

	"github.com/sluice/sluice/compile"
	"github.com/sluice/sluice/compile/bundle"
	"github.com/sluice/sluice/internal/audit"
	"github.com/sluice/sluice/pipeline"
)

// emptied returns a record that keeps only the memory of r's lists.
func emptied(r *audit.Authorization) audit.Authorization {
	return audit.Authorization{
		Findings: r.Findings[:0], Providers: r.Providers[:0],
		Effects: audit.Effects{Patches: r.Effects.Patches[:0], Headers: r.Effects.Headers[:0]},
	}
}

// describe fills an emptied record.
func (d *Desk) describe(r *audit.Authorization, request *pipeline.Request, decision *pipeline.Decision, snapshot *compile.Snapshot, took time.Duration) {
	r.Time, r.Duration, r.Policy = request.Time, took, snapshot.Audit
	r.CorrelationID, r.SessionID = request.ID, request.SandboxID
	r.SandboxName, r.Workspace, r.Run = request.SandboxName, request.Workspace, audit.Run(request.Run)
	r.Tool, r.Method, r.Path = decision.Tool, decision.Method, decision.Path
	r.Server, r.Removed = decision.Server, decision.Removed
	r.Allowed, r.ErrorMessage, r.Statements = decision.Allowed, decision.Reason, decision.Statements

	findings := decision.Findings
	if r.Verdict = string(decision.Verdict); r.Verdict != "" {
		findings = findings[:len(findings)-1] // the verdict has a field of its own
	}
	for _, f := range findings {
		r.Findings = append(r.Findings, audit.Finding{
			Kind: f.Type, Label: f.Label, Severity: string(f.Severity), Confidence: f.Confidence, HasConfidence: f.HasConfidence,
		})
	}
	for _, p := range decision.Providers {
		r.Providers = append(r.Providers, audit.Provider{
			Domain: p.Domain, Provider: p.Provider, Status: p.Status.String(), Degraded: p.Degraded,
			Cached: p.Cached, AgeSeconds: p.AgeSeconds, EvidenceRef: p.EvidenceRef, Latency: p.Latency,
		})
	}
	if request.Direct != nil {
		describeDirect(r, request.Direct)
	} else {
		d.describeEgress(r, request, decision)
	}
}

func describeDirect(r *audit.Authorization, direct *pipeline.Direct) {
	r.UserID, r.AgentID, r.AlwaysRevision = direct.Subject, direct.AgentType, true
	r.ResourceType, r.ResourceID, r.Verb = direct.Class, direct.ResourceID, audit.Dotted{Name: direct.Verb}
	r.Verdict = cmp.Or(r.Verdict, string(bundle.VerdictAllow)) // on a denial too, as the format has it
	if r.ReasonCode = (audit.Dotted{Prefix: "policy", Name: "request_denied"}); r.Allowed {
		r.ReasonCode.Name = "request_allowed"
	}
}

func (d *Desk) describeEgress(r *audit.Authorization, request *pipeline.Request, decision *pipeline.Decision) {
	r.ResourceType, r.ResourceID, r.Verb = d.resourceType, cmp.Or(decision.Host, decision.Server), verb(request, decision)
	describeEffects(&r.Effects, decision)
	switch r.ReasonCode.Prefix = d.reasonPrefix; {
	case !decision.Allowed:
		r.ReasonCode.Name = string(decision.Code)
	case len(r.Findings) > 0:
		r.ReasonCode.Name = "allowed_with_findings"
	default:
		r.ReasonCode.Name = "allowed"
	}
}

func describeEffects(e *audit.Effects, decision *pipeline.Decision) {
	// The schema has no word for a redaction, so one without patches counts as a replacement.
	e.PayloadReplaced = decision.HasBody && len(decision.Patches) == 0
	for _, patch := range decision.Patches {
		e.Patches = append(e.Patches, audit.Patch(patch))
	}
	for _, edit := range decision.Headers {
		e.Headers = append(e.Headers, audit.HeaderMutation{Action: string(edit.Action), Name: edit.Name})
	}
}

func verb(request *pipeline.Request, decision *pipeline.Decision) audit.Dotted {
	if decision.IsCall {
		return audit.Dotted{Prefix: "tool", Name: decision.Tool}
	}
	if request.WebSocket {
		return audit.Dotted{Prefix: "websocket", Name: "message"}
	}
	// The usual methods are spelt out to save ToLower's allocation.
	switch decision.Method {
	case "":
		return audit.Dotted{Prefix: "http", Name: "request"}
	case http.MethodGet:
		return audit.Dotted{Prefix: "http", Name: "get"}
	case http.MethodPost:
		return audit.Dotted{Prefix: "http", Name: "post"}
	}
	return audit.Dotted{Prefix: "http", Name: strings.ToLower(decision.Method)}
}
