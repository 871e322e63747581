package middleware

import (
	"context"

	"github.com/sluice/sluice/internal/wire"
	pb "github.com/sluice/sluice/internal/wire/middlewarev1"
	"github.com/sluice/sluice/pipeline"
	"github.com/sluice/sluice/server/auth"
)

// contract is the one capability that this service supports and requires.
const contract = "openshell.supervisor-middleware.contract"

// Describe returns the manifest for the caller's generation: A skips the extension
// field that B requires. Bindings name no timeout, so the operator's applies.
func (s *Service) Describe(ctx context.Context, request *pb.MiddlewareDescribeRequest) (*pb.MiddlewareManifest, error) {
	// Generation A sends an empty message.
	if gateway := request.GetGateway(); gateway != nil {
		if err := wire.CheckPeer(gateway, contract); err != nil {
			return nil, err
		}
	}
	extension := wire.OwnMetadata(contract)
	manifest := &pb.MiddlewareManifest{
		Name:           extension.GetImplementationName(),
		ServiceVersion: extension.GetImplementationVersion(),
		Extension:      extension,
		Bindings: []*pb.MiddlewareBinding{
			binding(pb.SupervisorMiddlewareOperation_SUPERVISOR_MIDDLEWARE_OPERATION_HTTP_REQUEST),
			binding(pb.SupervisorMiddlewareOperation_SUPERVISOR_MIDDLEWARE_OPERATION_WEBSOCKET_MESSAGE),
		},
	}
	// Generation A refuses a manifest that has this binding.
	if request.GetGateway() != nil {
		responses := binding(pb.SupervisorMiddlewareOperation_SUPERVISOR_MIDDLEWARE_OPERATION_HTTP_RESPONSE)
		responses.Phase = pb.SupervisorMiddlewarePhase_SUPERVISOR_MIDDLEWARE_PHASE_PRE_RETURN
		manifest.Bindings = append(manifest.Bindings, responses)
	}
	if caller := auth.CallerOf(ctx); caller != nil {
		manifest.ExpectedAudience = caller.Audience
	}
	return manifest, nil
}

func binding(operation pb.SupervisorMiddlewareOperation) *pb.MiddlewareBinding {
	return &pb.MiddlewareBinding{Operation: operation, Phase: preCredentials, MaxPayloadBytes: pipeline.MaxBodyBytes}
}
