// Package admission is OpenShell's gateway interceptor. It gives each sandbox the
// bundle's policy, and refuses the calls that would change it.
package admission

import (
	"context"
	"log/slog"
	"time"

	"golang.org/x/time/rate"
	"google.golang.org/grpc"

	"github.com/sluice/sluice/compile"
	"github.com/sluice/sluice/govern"
	"github.com/sluice/sluice/govern/projection"
	"github.com/sluice/sluice/govern/provenance"
	"github.com/sluice/sluice/internal/audit"
	pb "github.com/sluice/sluice/internal/wire/interceptorv1"
)

// Config is what the interceptor works with.
type Config struct {
	// Current returns the revision in force.
	Current    func() *govern.Revision
	HasExpired func(*compile.Snapshot, time.Time) bool
	Log        *audit.Log
	Key        provenance.Key
	// DocumentName is the SandboxPolicy for all sandboxes, in a bundle without SandboxBindings.
	DocumentName string
	// ComputeDriver returns the name of the gateway's compute driver.
	ComputeDriver func(context.Context) (string, error)
	// RefresherSubject, if given, is the one user who is trusted to show a sandbox's own token.
	RefresherSubject string
	// Audience is the one that callers' tokens must name.
	Audience string
}

type service struct {
	pb.UnimplementedGatewayInterceptorServer
	Config
	births        births
	auditWarnings rate.Sometimes
}

// Register adds the interceptor to a server that admits only the gateway.
func Register(server grpc.ServiceRegistrar, config Config) {
	pb.RegisterGatewayInterceptorServer(server, &service{Config: config, auditWarnings: rate.Sometimes{Interval: 10 * time.Second}})
}

// call is one phase of one call to the gateway.
type call struct {
	*service
	ctx context.Context
	// revision serves both the verdict and its record.
	revision *govern.Revision
	now      time.Time
	caller   principal
	// operation is the request or, after the commit, the response.
	operation, currentState object
	// What is learnt on the way goes into the record.
	record  audit.Event
	patches []*pb.JsonPatch
	// claims are those of the token that was signed or verified, if any.
	claims *provenance.Claims
}

// Evaluate never returns an error, which an operator's fail_open would turn into consent.
func (s *service) Evaluate(ctx context.Context, request *pb.InterceptorEvaluation) (*pb.InterceptorResult, error) {
	c := &call{service: s, ctx: ctx, revision: s.Current(), now: time.Now(), caller: request.GetPrincipal()}
	phase := c.readPhase(request)
	b := bindingOf(request, phase)
	c.begin(b, request.GetMethod())

	v := bundleExpired
	if phase == postCommit || !s.HasExpired(c.revision.Snapshot, c.now) {
		v = b.judge(c)
	}
	if err := c.finish(v); err != nil {
		s.auditWarnings.Do(func() { slog.Error("refusing admissions until the audit log can be written", "error", err) })
		if phase != postCommit { // when it is too late to refuse
			v = auditUnavailable
		}
	}
	return c.result(b, v), nil
}

func (c *call) readPhase(request *pb.InterceptorEvaluation) pb.GatewayInterceptorPhase {
	switch phase := request.GetPhase().(type) {
	case *pb.InterceptorEvaluation_ModifyOperation:
		c.operation = phase.ModifyOperation.GetProposedOperation().GetFields()
		return modify
	case *pb.InterceptorEvaluation_Validate:
		c.operation, c.currentState = phase.Validate.GetProposedOperation().GetFields(), phase.Validate.GetCurrentState().GetFields()
		return validate
	case *pb.InterceptorEvaluation_PostCommit:
		c.operation = phase.PostCommit.GetCommittedResponse().GetFields()
		return postCommit
	}
	return pb.GatewayInterceptorPhase_GATEWAY_INTERCEPTOR_PHASE_UNSPECIFIED
}

// SnapshotProviderProfiles answers even under an expired bundle, since running sandboxes depend on it.
func (s *service) SnapshotProviderProfiles(context.Context, *pb.ProviderProfileSnapshotRequest) (*pb.ProviderProfileSnapshot, error) {
	snapshot := &pb.ProviderProfileSnapshot{Profiles: s.Current().Projections.Profiles()}
	snapshot.Revision = "sha256:" + projection.Digest(snapshot)
	return snapshot, nil
}
