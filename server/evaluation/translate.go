package evaluation

import (
	"github.com/sluice/sluice/compile"
	"github.com/sluice/sluice/compile/bundle"
	"github.com/sluice/sluice/internal/wire/pdpv1"
	"github.com/sluice/sluice/internal/wire/runtimev1"
	"github.com/sluice/sluice/pipeline"
)

// Message returns what a client sends to have a direct request decided.
func Message(request *pipeline.Request) *pdpv1.EvaluateRequest {
	direct := request.Direct
	message := &pdpv1.EvaluateRequest{
		Verb: direct.Verb,
		Args: make(map[string]string, len(direct.Arguments)),
		Context: &runtimev1.RuntimeContext{
			Platform: &runtimev1.RuntimeContext_Openshell{Openshell: &runtimev1.OpenShellContext{
				SandboxId: request.SandboxID, UserSubject: direct.Subject, AgentType: direct.AgentType,
			}},
			AuditContext: map[string]string{correlationKey: request.ID},
		},
	}
	if direct.HasResource {
		message.Resource = &pdpv1.Resource{Id: direct.ResourceID, Class: direct.Class}
	}
	for _, argument := range direct.Arguments {
		message.Args[argument.Name] = argument.Value
	}
	return message
}

// toResponse fills a response that points into the decision.
func toResponse(decision *pipeline.Decision, snapshot *compile.Snapshot, response *pdpv1.EvaluateResponse) {
	if response.Decision = pdpv1.Decision_DECISION_DENY; decision.Allowed {
		response.Decision = pdpv1.Decision_DECISION_ALLOW
	}
	response.Reason, response.PolicyDigestHex, response.Obligations = decision.Reason, snapshot.Digest, nil
	for _, edit := range decision.Headers {
		params := map[string]string{"name": edit.Name}
		if edit.Action != bundle.HeaderRemove {
			params["value"] = edit.Value
		}
		response.Obligations = append(response.Obligations, &pdpv1.Obligation{Kind: string(edit.Action) + "_header", Params: params})
	}
}
