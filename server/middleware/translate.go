package middleware

import (
	"strconv"
	"unsafe"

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
	result.Decision, result.ReasonCode, result.Reason = toDecision(decision), string(decision.Code), decision.Reason
	result.HasBody, result.Body = decision.HasBody, decision.Body
	result.HeaderMutations, result.Findings = result.HeaderMutations[:0], toFindings(decision.Findings)
	for _, edit := range decision.Headers {
		result.HeaderMutations = append(result.HeaderMutations, toMutation(edit))
	}
}

// toMessageResult returns a result that points into the decision.
func toMessageResult(decision *pipeline.Decision, sequence uint64) *pb.WebSocketSessionEventResult {
	result := &pb.WebSocketMessageResult{
		Sequence: sequence, Decision: toDecision(decision),
		ReasonCode: string(decision.Code), Reason: decision.Reason, Findings: toFindings(decision.Findings),
	}
	if decision.HasBody {
		result.Replacement = &pb.WebSocketMessageResult_Text{Text: unsafe.String(unsafe.SliceData(decision.Body), len(decision.Body))}
	}
	return &pb.WebSocketSessionEventResult{Result: &pb.WebSocketSessionEventResult_MessageResult{MessageResult: result}}
}

func toPreflightResult(decision *pipeline.Decision) *pb.WebSocketSessionEventResult {
	result := &pb.WebSocketPreflightDecision{
		Action:     pb.WebSocketPreflightAction_WEB_SOCKET_PREFLIGHT_ACTION_DENY,
		ReasonCode: string(decision.Code), Reason: decision.Reason,
	}
	if decision.Allowed {
		result.Action = pb.WebSocketPreflightAction_WEB_SOCKET_PREFLIGHT_ACTION_INSPECT
	}
	return &pb.WebSocketSessionEventResult{Result: &pb.WebSocketSessionEventResult_PreflightDecision{PreflightDecision: result}}
}

func toDecision(decision *pipeline.Decision) pb.Decision {
	if decision.Allowed {
		return pb.Decision_DECISION_ALLOW
	}
	return pb.Decision_DECISION_DENY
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

func toFindings(findings []pipeline.Finding) (translated []*pb.Finding) {
	for _, finding := range findings {
		f := &pb.Finding{Type: finding.Type, Label: finding.Label, Count: 1, Severity: string(finding.Severity)}
		if finding.HasConfidence {
			f.Confidence = strconv.Itoa(int(finding.Confidence))
		}
		translated = append(translated, f)
	}
	return translated
}
