package admission

import (
	"encoding/json/v2"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/sluice/sluice/compile/bundle/bundletest"
	"github.com/sluice/sluice/e2e"
	"github.com/sluice/sluice/internal/audit/audittest"
	pb "github.com/sluice/sluice/internal/wire/interceptorv1"
	"github.com/sluice/sluice/internal/wire/sandboxv1"
)

func TestMain(m *testing.M) { e2e.Main(m) }

const (
	prefix   = "apf.nvidia.com/"
	tokenKey = prefix + "provenance-token"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// operation is a request to the gateway, as JSON.
type operation string

// patched applies RFC 6902 patches.
func (o operation) patched(t testing.TB, patches []*pb.JsonPatch) operation {
	t.Helper()
	var texts []string
	for _, patch := range patches {
		texts = append(texts, protojson.Format(patch))
	}
	patch, err := jsonpatch.DecodePatch([]byte("[" + strings.Join(texts, ",") + "]"))
	must(t, err)
	result, err := patch.Apply([]byte(o))
	must(t, err)
	return operation(result)
}

// with applies a merge patch, in which null removes.
func (o operation) with(t testing.TB, changes string) operation {
	t.Helper()
	result, err := jsonpatch.MergePatch([]byte(o), []byte(changes))
	must(t, err)
	return operation(result)
}

func (o operation) toStruct(t testing.TB) *structpb.Struct {
	t.Helper()
	if o == "" {
		return nil
	}
	s := new(structpb.Struct)
	must(t, s.UnmarshalJSON([]byte(o)))
	return s
}

func (o operation) get(t testing.TB, path ...string) *structpb.Value {
	value := structpb.NewStructValue(o.toStruct(t))
	for _, key := range path {
		value = value.GetStructValue().GetFields()[key]
	}
	return value
}

func (o operation) token(t testing.TB) string {
	return o.get(t, "annotations", tokenKey).GetStringValue()
}

// policy decodes the policy at a path strictly, as OpenShell does.
func (o operation) policy(t testing.TB, path ...string) *sandboxv1.SandboxPolicy {
	t.Helper()
	policy := new(sandboxv1.SandboxPolicy)
	must(t, protojson.Unmarshal([]byte(protojson.Format(o.get(t, path...))), policy))
	return policy
}

// gateway calls a running interceptor as OpenShell would, for one caller.
type gateway struct {
	*testing.T
	server *e2e.Server
	client pb.GatewayInterceptorClient
	caller map[string]string
	// state is the current state to send when validating, if any.
	state operation
}

func serve(t *testing.T, flags ...string) gateway {
	server := e2e.Serve(t, append(flags, "--openshell-interceptor-addr", "127.0.0.1:0", "--openshell-interceptor-allow-insecure-transport")...)
	return gateway{T: t, server: server, client: pb.NewGatewayInterceptorClient(server.Dial(t, "interceptor"))}.as("ann", "")
}

func (g gateway) as(subject, roles string) gateway {
	g.caller = map[string]string{"kind": "user", "subject": subject, "roles": roles}
	return g
}

func (g gateway) records() []audittest.Record {
	return slices.DeleteFunc(audittest.ReadDir(g, g.server.AuditDir), func(r audittest.Record) bool {
		return r.Get("component.name") != "apf-policy-gateway-interceptor"
	})
}

// evaluate checks that a call gets one record, with that code, and an answer to match.
func (g gateway) evaluate(request *pb.InterceptorEvaluation, code string) *pb.InterceptorResult {
	g.Helper()
	request.Service, request.Principal = "openshell.v1.OpenShell", g.caller
	before := len(g.records())
	result, err := g.client.Evaluate(g.Context(), request)
	must(g, err)
	records, allowed := g.records()[before:], !strings.Contains(code, "denied")
	if len(records) != 1 || records[0].Get("reason_code") != "interceptor."+code || (records[0].Get("outcome") == "success") != allowed ||
		result.Allowed != allowed || !allowed && (result.Reason == "" || len(result.Patches) > 0) {
		g.Fatalf("%v\ngot %v\nrecorded %v\nwant %s", request, result, records, code)
	}
	return result
}

func (g gateway) modify(method string, op operation, code string) operation {
	g.Helper()
	phase := &pb.InterceptorEvaluation_ModifyOperation{ModifyOperation: &pb.ModifyOperationEvaluation{ProposedOperation: op.toStruct(g)}}
	return op.patched(g, g.evaluate(&pb.InterceptorEvaluation{Method: method, Phase: phase}, code).Patches)
}

func (g gateway) validate(method string, op operation, code string) (reason string) {
	g.Helper()
	phase := &pb.InterceptorEvaluation_Validate{Validate: &pb.ValidateEvaluation{ProposedOperation: op.toStruct(g), CurrentState: g.state.toStruct(g)}}
	return g.evaluate(&pb.InterceptorEvaluation{Method: method, Phase: phase}, code).Reason
}

// admit takes a request through both phases.
func (g gateway) admit(method string, op operation) operation {
	g.Helper()
	op = g.modify(method, op, "policy_injected")
	g.validate(method, op, "validate_allowed")
	return op
}

// create admits a sandbox of the default workspace, and commits it.
func (g gateway) create(op operation) operation {
	g.Helper()
	op = g.admit("CreateSandbox", op)
	response := `{"sandbox":{"metadata":` + op.with(g, `{"id":"id-1","workspace":"default","spec":null}`) + `}}`
	phase := &pb.InterceptorEvaluation_PostCommit{PostCommit: &pb.PostCommitEvaluation{CommittedResponse: response.toStruct(g)}}
	g.evaluate(&pb.InterceptorEvaluation{Method: "CreateSandbox", Phase: phase}, "committed")
	return op
}

// refresh is the bare update that the refresher sends.
func refresh(t testing.TB, name, token string) operation {
	text, err := json.Marshal(map[string]any{
		"sandbox": name, "workspaceScope": map[string]string{"workspace": "default"}, "annotations": map[string]string{tokenKey: token},
	})
	must(t, err)
	return operation(text)
}

// fleet is servers that share a document key.
type fleet struct {
	*testing.T
	signer bundletest.Key
	seed   string
}

func newFleet(t *testing.T) fleet {
	t.Parallel()
	keys := t.TempDir()
	if result := e2e.Run(t, "keygen", "--key-id", "document", "--output-dir", keys); result.Status != 0 {
		t.Fatalf("%+v", result)
	}
	return fleet{t, bundletest.NewEd25519(t, "release"), filepath.Join(keys, "document.seed")}
}

// serve starts a server with the teams' bundle, edited by pairs of old and new text.
func (f fleet) serve(revision uint64, edits []string, flags ...string) gateway {
	text, err := os.ReadFile(filepath.Join("testdata", "teams.yaml"))
	must(f, err)
	dir := e2e.Files(f, map[string]string{"teams.yaml": strings.NewReplacer(edits...).Replace(string(text))})
	manifest := f.signer.SignDir(f, dir, bundletest.Manifest{ID: "acme", Revision: revision})
	return serve(f.T, append(flags, "--bundle-path", manifest, "--trust-root-dir", f.signer.TrustDir, "--state-dir", f.TempDir(), "--document-signing-key", f.seed)...)
}

func rulesOf(policy *sandboxv1.SandboxPolicy) string {
	return strings.Join(slices.Sorted(maps.Keys(policy.NetworkPolicies)), ",")
}
