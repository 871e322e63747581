// Package callers sends cases to sluice's other entrances, and puts each answer in
// the middleware's terms, so that the load generator can check it.
package callers

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"uuid"

	"google.golang.org/grpc"

	"github.com/sluice/sluice/author/cases"
	"github.com/sluice/sluice/internal/wire"
	"github.com/sluice/sluice/internal/wire/middlewarev1"
	"github.com/sluice/sluice/internal/wire/pdpv1"
	"github.com/sluice/sluice/internal/wire/runtimev1"
	"github.com/sluice/sluice/loadtest"
)

// typed lets a connection of the generator's carry generated messages.
var typed = grpc.ForceCodecV2(wire.Codec())

// toolCall is an MCP request whose arguments are all strings.
type toolCall struct {
	Params struct {
		Name      string            `json:"name"`
		Arguments map[string]string `json:"arguments"`
	} `json:"params"`
}

// Evaluation asks the EvaluationService at unix:PATH about each case's tool call.
func Evaluation(socket string, all []cases.Case) (loadtest.Dialer, error) {
	calls := make([]toolCall, len(all))
	for i, c := range all {
		if err := json.Unmarshal(c.Request.Body, &calls[i]); err != nil {
			return nil, fmt.Errorf("%s: %w", c.Name, err)
		}
	}
	return func(ctx context.Context, sandboxID string) (loadtest.Sender, error) {
		conn, err := loadtest.Connect(ctx, socket, grpc.WithAuthority("localhost"))
		return &evaluator{conn, calls, &runtimev1.RuntimeContext_Openshell{
			Openshell: &runtimev1.OpenShellContext{SandboxId: sandboxID, UserSubject: "user-of-" + sandboxID, AgentType: "coder"},
		}}, err
	}, nil
}

type evaluator struct {
	*grpc.ClientConn
	calls    []toolCall
	platform *runtimev1.RuntimeContext_Openshell
}

func (e *evaluator) Send(ctx context.Context, index int, read func(*middlewarev1.HttpRequestResult)) error {
	call := e.calls[index].Params
	response, err := pdpv1.NewEvaluationServiceClient(e).Evaluate(ctx, &pdpv1.EvaluateRequest{
		Resource: &pdpv1.Resource{Class: call.Name}, Args: call.Arguments,
		Context: &runtimev1.RuntimeContext{Platform: e.platform, AuditContext: map[string]string{"correlation_id": uuid.NewV4().String()}},
	}, typed)
	if err != nil {
		return err
	}
	// The two services number their verdicts alike.
	read(&middlewarev1.HttpRequestResult{Decision: middlewarev1.Decision(response.GetDecision()), Reason: response.GetReason()})
	return nil
}
