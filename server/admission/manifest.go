package admission

import (
	"cmp"
	"context"

	"github.com/sluice/sluice/internal/audit"
	"github.com/sluice/sluice/internal/wire"
	pb "github.com/sluice/sluice/internal/wire/interceptorv1"
)

const (
	manifestName   = "apf/policy-adapter"
	capability     = "openshell.gateway-interceptor.contract"
	gatewayService = "openshell.v1.OpenShell"

	modify     = pb.GatewayInterceptorPhase_GATEWAY_INTERCEPTOR_PHASE_MODIFY_OPERATION
	validate   = pb.GatewayInterceptorPhase_GATEWAY_INTERCEPTOR_PHASE_VALIDATE
	postCommit = pb.GatewayInterceptorPhase_GATEWAY_INTERCEPTOR_PHASE_POST_COMMIT
)

// binding is one phase of one RPC, and how it is judged and recorded.
type binding struct {
	id        string
	method    string
	phase     pb.GatewayInterceptorPhase
	judge     func(*call) verdict
	eventType string
	verb      string
}

var bindings = []binding{
	{"sandbox-policy-inject", "CreateSandbox", modify, (*call).modifyCreate, audit.PolicyInjection, "sandbox.create"},
	{"sandbox-policy-verify", "CreateSandbox", validate, (*call).validateCreate, audit.AdmissionValidation, "sandbox.create"},
	{"sandbox-policy-post-commit", "CreateSandbox", postCommit, (*call).noteCreated, audit.ConfigGovernance, "sandbox.create"},
	{"sandbox-policy-refresh", "UpdateConfig", modify, (*call).modifyUpdate, audit.ConfigGovernance, "config.update"},
	{"config-policy-verify", "UpdateConfig", validate, (*call).validateUpdate, audit.AdmissionValidation, "config.update"},
	{"config-policy-post-commit", "UpdateConfig", postCommit, (*call).noteUpdated, audit.ConfigGovernance, "config.update"},
	{"provider-instance-create-verify", "CreateProvider", validate, (*call).validateProviderCreate, audit.ConfigGovernance, "provider.create"},
	{"provider-instance-update-verify", "UpdateProvider", validate, (*call).validateProviderUpdate, audit.ConfigGovernance, "provider.update"},
	{"provider-attach-verify", "AttachSandboxProvider", validate, (*call).refuseAttachment, audit.ConfigGovernance, "provider.attach"},
	{"provider-detach-verify", "DetachSandboxProvider", validate, (*call).refuseAttachment, audit.ConfigGovernance, "provider.detach"},
	{"provider-profile-import-verify", "ImportProviderProfiles", validate, (*call).validateImport, audit.ConfigGovernance, "provider_profile.import"},
	{"provider-profile-update-verify", "UpdateProviderProfiles", validate, (*call).validateProfileUpdate, audit.ConfigGovernance, "provider_profile.update"},
	{"provider-profile-delete-verify", "DeleteProviderProfile", validate, always(profileDeletion), audit.ConfigGovernance, "provider_profile.delete"},
	{"policy-analysis-verify", "SubmitPolicyAnalysis", validate, (*call).validateAnalysis, audit.ConfigGovernance, "policy_analysis.submit"},
	{"draft-chunk-approve-verify", "ApproveDraftChunk", validate, always(draftApproval), audit.ConfigGovernance, "draft_chunk.approve"},
	{"draft-chunk-approve-all-verify", "ApproveAllDraftChunks", validate, always(draftApproval), audit.ConfigGovernance, "draft_chunk.approve_all"},
}

var unbound = binding{judge: always(unknownOperation), eventType: audit.ConfigGovernance, verb: "unknown"}

func always(v verdict) func(*call) verdict { return func(*call) verdict { return v } }

// bindingOf goes by what the call is, not by the binding id that came with it.
func bindingOf(request *pb.InterceptorEvaluation, phase pb.GatewayInterceptorPhase) *binding {
	if cmp.Or(request.GetService(), gatewayService) == gatewayService {
		for i := range bindings {
			if b := &bindings[i]; b.method == request.GetMethod() && b.phase == phase {
				return b
			}
		}
	}
	return &unbound
}

// Describe tells the gateway which calls to bring here.
func (s *service) Describe(_ context.Context, request *pb.DescribeRequest) (*pb.InterceptorManifest, error) {
	if err := wire.CheckPeer(request.GetGateway(), capability); err != nil {
		return nil, err
	}
	manifest := &pb.InterceptorManifest{
		Name:             manifestName,
		FailurePolicy:    "fail_closed",
		ProviderProfiles: true,
		ExpectedAudience: s.Audience,
		Extension:        wire.OwnMetadata(capability),
	}
	for _, b := range bindings {
		failurePolicy := manifest.FailurePolicy
		if b.phase == postCommit {
			failurePolicy = "fail_open" // OpenShell takes no other
		}
		manifest.Bindings = append(manifest.Bindings, &pb.InterceptorBinding{
			Id:            b.id,
			Selector:      &pb.InterceptorSelector{Rpc: gatewayService + "/" + b.method},
			Phases:        []pb.GatewayInterceptorPhase{b.phase},
			FailurePolicy: failurePolicy,
		})
	}
	return manifest, nil
}
