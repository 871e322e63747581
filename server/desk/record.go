package desk

import (
	"net/http"
	"strings"
	"time"

	"github.com/sluice/sluice/compile"
	"github.com/sluice/sluice/internal/audit"
	"github.com/sluice/sluice/pipeline"
)

// emptied returns a record that keeps only the memory of r's lists.
func emptied(r *audit.Authorization) audit.Authorization {
	return audit.Authorization{Findings: r.Findings[:0], Effects: audit.Effects{Patches: r.Effects.Patches[:0], Headers: r.Effects.Headers[:0]}}
}

// describe fills an emptied record.
func describe(r *audit.Authorization, request *pipeline.Request, decision *pipeline.Decision, snapshot *compile.Snapshot, took time.Duration) {
	r.Time, r.Duration, r.Policy = request.Time, took, snapshot.Audit
	r.CorrelationID, r.SessionID = request.ID, request.SandboxID
	r.SandboxName, r.Workspace, r.Run = request.SandboxName, request.Workspace, audit.Run(request.Run)
	r.ResourceType, r.ResourceID, r.Verb = "openshell.egress", decision.Host, verb(request, decision)
	r.Tool, r.Method, r.Path = decision.Tool, decision.Method, decision.Path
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
	switch r.ReasonCode.Prefix = "middleware"; {
	case !decision.Allowed:
		r.ReasonCode.Name = string(decision.Code)
	case len(findings) > 0:
		r.ReasonCode.Name = "allowed_with_findings"
	default:
		r.ReasonCode.Name = "allowed"
	}
	describeEffects(&r.Effects, decision)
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
