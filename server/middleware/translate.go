package middleware

import (
	"strconv"

	"github.com/sluice/sluice/compile/bundle"
	pb "github.com/sluice/sluice/internal/wire/middlewarev1"
	"github.com/sluice/sluice/pipeline"
)

const preCredentials = pb.SupervisorMiddlewarePhase_SUPERVISOR_MIDDLEWARE_PHASE_PRE_CREDENTIALS

// ToRequest fills a request that points into the evaluation. It returns the code
// that refuses the evaluation without consulting policy, if there is one.
func ToRequest(evaluation *pb.HttpRequestEvaluation, request *pipeline.Request) pipeline.Code {
	context, target := evaluation.GetContext(), evaluation.GetTarget()
	run, err := runOf(evaluation.GetConfig())
	*request = pipeline.Request{
		ID: context.GetRequestId(), SandboxID: context.GetSandboxId(), SandboxName: context.GetSandbox(), Workspace: context.GetWorkspace(),
		Run:    run,
		Scheme: target.GetScheme(), Host: target.GetHost(), Port: target.GetPort(),
		Method: target.GetMethod(), Path: target.GetPath(), Query: target.GetQuery(),
		Headers: request.Headers[:0], Body: evaluation.GetBody(),
	}
	for _, header := range evaluation.GetHeaders() {
		request.Headers = append(request.Headers, pipeline.Header{Name: header.GetName(), Value: header.GetValue()})
	}
	switch {
	case evaluation.GetPhase() != preCredentials:
		return pipeline.InvalidPhase
	case err != nil:
		return pipeline.InvalidConfig
	case len(request.Body) > pipeline.MaxBodyBytes:
		return pipeline.BodyTooLarge
	case target == nil:
		return pipeline.MissingTarget
	}
	return ""
}

// ToResult fills a result that points into the decision.
func ToResult(decision *pipeline.Decision, result *pb.HttpRequestResult) {
	if result.Decision = pb.Decision_DECISION_DENY; decision.Allowed {
		result.Decision = pb.Decision_DECISION_ALLOW
	}
	result.ReasonCode, result.Reason = string(decision.Code), decision.Reason
	result.HasBody, result.Body = decision.HasBody, decision.Body
	result.HeaderMutations, result.Findings = result.HeaderMutations[:0], result.Findings[:0]
	for _, edit := range decision.Headers {
		result.HeaderMutations = append(result.HeaderMutations, toMutation(edit))
	}
	for _, finding := range decision.Findings {
		result.Findings = append(result.Findings, toFinding(finding))
	}
}

func toMutation(edit pipeline.HeaderEdit) *pb.HeaderMutation {
	onExisting := pb.ExistingHeaderAction_EXISTING_HEADER_ACTION_OVERWRITE
	switch edit.Action {
	case bundle.HeaderRemove:
		return &pb.HeaderMutation{Operation: &pb.HeaderMutation_Remove{Remove: &pb.RemoveHeader{Name: edit.Name}}}
	case bundle.HeaderAdd:
		onExisting = pb.ExistingHeaderAction_EXISTING_HEADER_ACTION_APPEND
	}
	return &pb.HeaderMutation{Operation: &pb.HeaderMutation_Write{Write: &pb.WriteHeader{Name: edit.Name, Value: edit.Value, OnExisting: onExisting}}}
}

func toFinding(finding pipeline.Finding) *pb.Finding {
	translated := &pb.Finding{Type: finding.Type, Label: finding.Label, Count: 1, Severity: string(finding.Severity)}
	if finding.HasConfidence {
		translated.Confidence = strconv.Itoa(int(finding.Confidence))
	}
	return translated
}
