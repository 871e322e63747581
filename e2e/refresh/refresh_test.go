package refresh

import (
	"context"
	"encoding/json/v2"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/sluice/sluice/compile/bundle/bundletest"
	"github.com/sluice/sluice/e2e"
	"github.com/sluice/sluice/govern/provenance"
	"github.com/sluice/sluice/govern/refresh/gatewaytest"
	"github.com/sluice/sluice/internal/audit/audittest"
	"github.com/sluice/sluice/internal/wire/interceptorv1"
	pb "github.com/sluice/sluice/internal/wire/openshellv1"
)

var sandboxes = flag.Int("sandboxes", 200, "how many sandboxes go through the real interceptor")

func TestMain(m *testing.M) { e2e.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// team gives the users who have a role a policy of their own, which reaches a host named for the revision.
const team = `
apiVersion: nvidia.agent-policy-fabric.sandbox/v1alpha1
kind: SandboxPolicy
metadata: {name: %[1]s}
spec:
  network_policies:
    api:
      binaries: [{path: /usr/bin/curl}]
      endpoints: [{host: r%[2]d.%[1]s.example, port: 443}]
---
apiVersion: sluice/v1
kind: SandboxBinding
metadata: {name: %[1]s}
spec: {match: {role: %[1]s}, sandbox_policy: %[1]s}
---
`

const provider = `
apiVersion: nvidia.agent-policy-fabric.policy/v1alpha1
kind: Provider
metadata: {name: tracker, description: revision %d}
spec: {type: data}
`

func publish(t *testing.T, key bundletest.Key, dir string, revision uint64) {
	policy := fmt.Sprintf(team, "red", revision) + fmt.Sprintf(team, "blue", revision) + fmt.Sprintf(provider, revision)
	must(t, os.WriteFile(filepath.Join(dir, "policy.yaml"), []byte(policy), 0o600))
	key.SignDir(t, dir, bundletest.Manifest{ID: "fleet", Revision: revision})
}

// interceptor calls a server as OpenShell's gateway would.
type interceptor struct {
	conn atomic.Pointer[grpc.ClientConn]
}

func (i *interceptor) evaluate(ctx context.Context, method, role string, operation []byte, modify bool) ([]*interceptorv1.JsonPatch, error) {
	conn, proposed := i.conn.Load(), new(structpb.Struct)
	if err := protojson.Unmarshal(operation, proposed); err != nil || conn == nil {
		return nil, status.Errorf(codes.Unavailable, "no interceptor yet, or %v", err)
	}
	evaluation := &interceptorv1.InterceptorEvaluation{
		Service: "openshell.v1.OpenShell", Method: method, Principal: map[string]string{"kind": "user", "subject": "a-" + role, "roles": role},
		Phase: &interceptorv1.InterceptorEvaluation_Validate{Validate: &interceptorv1.ValidateEvaluation{ProposedOperation: proposed}},
	}
	if modify {
		evaluation.Phase = &interceptorv1.InterceptorEvaluation_ModifyOperation{ModifyOperation: &interceptorv1.ModifyOperationEvaluation{ProposedOperation: proposed}}
	}
	result, err := interceptorv1.NewGatewayInterceptorClient(conn).Evaluate(ctx, evaluation)
	if err == nil && !result.Allowed {
		err = status.Error(codes.PermissionDenied, result.Reason)
	}
	return result.GetPatches(), err
}

// admit takes an operation through both phases, and returns it patched.
func (i *interceptor) admit(ctx context.Context, method, role string, operation []byte) ([]byte, error) {
	patches, err := i.evaluate(ctx, method, role, operation, true)
	if err != nil {
		return nil, err
	}
	var steps []string
	for _, patch := range patches {
		steps = append(steps, protojson.Format(patch))
	}
	patch, err := jsonpatch.DecodePatch([]byte("[" + strings.Join(steps, ",") + "]"))
	if err == nil {
		operation, err = patch.Apply(operation)
	}
	if err == nil {
		_, err = i.evaluate(ctx, method, role, operation, false)
	}
	return operation, err
}

func (i *interceptor) create(t *testing.T, g *gatewaytest.Gateway, workspace, name, role string) {
	created, err := i.admit(t.Context(), "CreateSandbox", role, fmt.Appendf(nil, `{"name":%q,"workspaceScope":{"workspace":%q},"spec":{}}`, name, workspace))
	must(t, err)
	var request struct {
		Annotations map[string]string `json:"annotations"`
	}
	must(t, json.Unmarshal(created, &request))
	g.Add(workspace, name, pb.SandboxPhase_SANDBOX_PHASE_READY, request.Annotations)
}

// checkCall passes a call to change profiles through the validate phase.
func (i *interceptor) checkCall(ctx context.Context, request any, info *grpc.UnaryServerInfo, next grpc.UnaryHandler) (any, error) {
	if method := filepath.Base(info.FullMethod); strings.HasSuffix(method, "ProviderProfiles") {
		if _, err := i.evaluate(ctx, method, "admin", []byte(protojson.Format(request.(proto.Message))), false); err != nil {
			return nil, err
		}
	}
	return next(ctx, request)
}

func TestTwoServersBringAFleetToANewRevision(t *testing.T) {
	var intercept interceptor
	gateway := &gatewaytest.Gateway{ConflictEvery: 23, Intercept: func(ctx context.Context, r *pb.UpdateConfigRequest) error {
		patched, err := intercept.admit(ctx, "UpdateConfig", "admin", []byte(protojson.Format(r)))
		if err == nil {
			err = protojson.Unmarshal(patched, r)
		}
		role, _, _ := strings.Cut(r.Sandbox, "-")
		host := "r" + r.Annotations[provenance.AnnotationPolicyVersion] + "." + role + ".example"
		if err == nil && r.Policy.GetNetworkPolicies()["api"].GetEndpoints()[0].Host != host {
			t.Errorf("%s was given %v", r.Sandbox, r.Policy)
		}
		return err
	}}
	url := "http://" + gateway.Serve(t, grpc.UnaryInterceptor(intercept.checkCall))
	key, dir := bundletest.NewEd25519(t, "fleet"), t.TempDir()
	publish(t, key, dir, 1)
	flags := []string{"--bundle-path", dir, "--trust-root-dir", key.TrustDir, "--openshell-gateway-url", url}
	servers := []*e2e.Server{
		e2e.Serve(t, append(flags, "--state-dir", t.TempDir(), "--openshell-interceptor-addr", "127.0.0.1:0", "--openshell-interceptor-allow-insecure-transport")...),
	}
	intercept.conn.Store(servers[0].Dial(t, "interceptor"))
	for n := range *sandboxes {
		role := []string{"red", "blue"}[n%2]
		intercept.create(t, gateway, []string{"default", "lab", "web"}[n%3], fmt.Sprint(role, "-", n/6), role)
	}
	e2e.Eventually(t, "the profile's import", func() bool { return gateway.Profile("tracker").GetDescription() == "revision 1" })

	// The gateway calls only the first server, which may take up the new bundle after the second.
	servers = append(servers, e2e.Serve(t, append(flags, "--state-dir", t.TempDir())...))
	publish(t, key, dir, 2)
	e2e.Eventually(t, "the new revision everywhere", func() bool {
		return maps.Equal(gateway.Tally().Revisions, map[int]int{2: *sandboxes}) && gateway.Profile("tracker").GetDescription() == "revision 2"
	})
	if tally := gateway.Tally(); tally.Lowered > 0 || tally.Aborted == 0 {
		t.Errorf("%+v", tally)
	}
	t.Logf("%+v", gateway.Tally())
	for _, server := range servers {
		e2e.Eventually(t, "a clean pass", func() bool {
			_, metrics := server.Get(t, "/metrics")
			return strings.Contains(metrics, "sluice_refresh_stale{kind=\"sandbox\"} 0\n")
		})
		server.Stop(syscall.SIGTERM)
		audittest.ReadDir(t, server.AuditDir)
	}
}

func TestBadUsage(t *testing.T) {
	for want, flags := range map[string]string{
		"must have the form":           "--openshell-gateway-url 127.0.0.1:1",
		"need --openshell-gateway-url": "--openshell-gateway-token-file token",
		"give both":                    "--openshell-gateway-url https://localhost --openshell-gateway-tls-key-file key",
		"at least 1":                   "--bundle-refresh-interval-secs 0",
		"0, or at least 4":             "--document-ttl-secs 1",
	} {
		args := []string{"serve", "--bundle-path", e2e.Path("examples", "starter"), "--unsigned", "--audit-log-dir", t.TempDir(), "--http-addr", "127.0.0.1:0"}
		if result := e2e.Run(t, append(args, strings.Fields(flags)...)...); result.Status != 2 || !strings.Contains(result.Stderr, want) {
			t.Errorf("%s exits with %d: %s", flags, result.Status, result.Stderr)
		}
	}
}

func TestTokensAreRenewedWithinARevision(t *testing.T) {
	t.Parallel()
	var intercept interceptor
	var renewals atomic.Int32
	gateway := &gatewaytest.Gateway{Intercept: func(ctx context.Context, r *pb.UpdateConfigRequest) error {
		if !provenance.IsDueForRenewal(r.Annotations[provenance.AnnotationToken], time.Now()) {
			t.Error("a token was renewed early")
		}
		patched, err := intercept.admit(ctx, "UpdateConfig", "admin", []byte(protojson.Format(r)))
		if err != nil {
			return err
		}
		renewals.Add(1)
		return protojson.Unmarshal(patched, r)
	}}
	key, dir := bundletest.NewEd25519(t, "fleet"), t.TempDir()
	publish(t, key, dir, 1)
	server := e2e.Serve(t, "--bundle-path", dir, "--trust-root-dir", key.TrustDir, "--document-ttl-secs", "4",
		"--openshell-gateway-url", "http://"+gateway.Serve(t),
		"--openshell-interceptor-addr", "127.0.0.1:0", "--openshell-interceptor-allow-insecure-transport")
	intercept.conn.Store(server.Dial(t, "interceptor"))
	intercept.create(t, gateway, "default", "red-1", "red")
	e2e.Eventually(t, "two renewals", func() bool { return renewals.Load() >= 2 })
}
