package providers

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/e2e"
	"github.com/sluice/sluice/internal/wire/pdpv1"
	"github.com/sluice/sluice/pip/piptest"
	"github.com/sluice/sluice/pipeline"
	"github.com/sluice/sluice/server/evaluation"
)

func dial(t *testing.T, socket string) *grpc.ClientConn {
	t.Helper()
	conn, err := grpc.NewClient("unix://"+socket, grpc.WithTransportCredentials(insecure.NewCredentials()))
	must(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn
}

func TestDecisionsAndTheirRecords(t *testing.T) {
	s := serveDir(t, bundleOf(t,
		rule(`@apf_effect("stamp") permit (principal == APF::User::"ana", action == APF::Action::"repo::push", resource) when { context.args.branch == "dev" };`),
		`{kind: PolicyEffect, metadata: {name: stamp}, spec: {verdict: warn, finding: {type: push, severity: low},
		  headers: [{name: x-openshell-middleware-a, action: set, value: b}, {name: x-debug, action: remove}]}}`,
	))
	var responses []*pdpv1.EvaluateResponse
	for _, user := range []string{"ana", "ben"} {
		response, err := s.ask(t.Context(), evaluation.Message(&pipeline.Request{ID: "c-1", SandboxID: "box", Direct: &pipeline.Direct{
			Subject: user, AgentType: "coder", HasResource: true, Class: "repo", Verb: "push", ResourceID: "site",
			Arguments: []pipeline.Argument{{Name: "branch", Value: "dev"}},
		}}))
		must(t, err)
		responses = append(responses, response)
	}
	records := s.decisions(t)
	digest := records[0].Get("bundle_digest").(string)
	for i, want := range []*pdpv1.EvaluateResponse{
		{Decision: pdpv1.Decision_DECISION_ALLOW, PolicyDigestHex: digest, Obligations: []*pdpv1.Obligation{
			{Kind: "set_header", Params: map[string]string{"name": "x-openshell-middleware-a", "value": "b"}},
			{Kind: "remove_header", Params: map[string]string{"name": "x-debug"}},
		}},
		{Decision: pdpv1.Decision_DECISION_DENY, PolicyDigestHex: digest, Reason: "no grant for repo::push"},
	} {
		if !proto.Equal(responses[i], want) {
			t.Errorf("got %v, want %v", responses[i], want)
		}
	}
	const common = "apf-policy-gateway:pdp c-1 box coder repo site push 0 <nil> "
	for i, want := range []string{
		common + "ana allow policy.request_allowed warn <nil> [map[kind:push label: severity:low]]",
		common + "ben deny policy.request_denied allow no grant for repo::push <nil>",
	} {
		var got []string
		for path := range strings.FieldsSeq(`enforcement_point_id correlation_id session_id agent_id resource.type resource.id verb
			policy_revision effects user_id decision reason_code verdict error.message findings`) {
			got = append(got, fmt.Sprint(records[i].Get(path)))
		}
		if got := strings.Join(got, " "); got != want {
			t.Errorf("recorded %s\nwant     %s", got, want)
		}
	}
}

func TestEveryRefusalIsADenial(t *testing.T) {
	s := serveDir(t, bundleOf(t, permitAll))
	raw := func(encoded string) []*pdpv1.EvaluateRequest {
		request := new(pdpv1.EvaluateRequest)
		request.ProtoReflect().SetUnknown([]byte(encoded))
		return []*pdpv1.EvaluateRequest{request}
	}
	withArgs := func(count, size int) []*pdpv1.EvaluateRequest {
		request := call("t")
		for i := range count {
			request.Args[fmt.Sprint(i)] = strings.Repeat("x", size)
		}
		return []*pdpv1.EvaluateRequest{request}
	}
	const invalid = "request cannot be decoded"
	cases := map[string]struct {
		messages []*pdpv1.EvaluateRequest
		want     string
	}{
		"empty":          {raw(""), ""},
		"large":          {withArgs(1024, 4000), ""},
		"too large":      {withArgs(1, 6<<20), "request body exceeds middleware limit"},
		"too many":       {withArgs(1025, 1), invalid},
		"cut short":      {raw("\x0a\x05ab"), invalid},
		"not UTF-8":      {raw("\x0a\x01\xff"), invalid},
		"no message":     {nil, invalid},
		"second message": {[]*pdpv1.EvaluateRequest{call("t"), call("t")}, invalid},
	}
	for name, c := range cases {
		stream, err := s.direct.NewStream(t.Context(), &grpc.StreamDesc{ClientStreams: true}, pdpv1.EvaluationService_Evaluate_FullMethodName)
		must(t, err)
		for _, message := range c.messages {
			_ = stream.SendMsg(message) // the answer may come first
		}
		must(t, stream.CloseSend())
		response := new(pdpv1.EvaluateResponse)
		if err := stream.RecvMsg(response); err != nil || response.GetReason() != c.want || (response.GetDecision() == pdpv1.Decision_DECISION_DENY) != (c.want != "") {
			t.Errorf("%s: got %v, %v", name, response, err)
		}
	}
	if records := s.decisions(t); len(records) != len(cases) {
		t.Errorf("%d records of %d decisions", len(records), len(cases))
	}
}

func TestASandboxOverItsRateIsDenied(t *testing.T) {
	s := serveDir(t, bundleOf(t, permitAll), "--sandbox-rate", "0.001")
	for _, want := range []string{"", "the policy server is at capacity; try again later"} {
		if response, err := s.ask(t.Context(), call("t")); err != nil || response.GetReason() != want {
			t.Error(response, err)
		}
	}
	s.Stop(syscall.SIGTERM)
	if records := s.decisions(t); len(records) != 2 || records[1].Get("reason_code") != "policy.request_denied" {
		t.Error(records)
	}
}

func TestTheSocketFile(t *testing.T) {
	bundle := bundleOf(t, permitAll)
	first := serveDir(t, bundle)
	if info, err := os.Stat(first.socket); err != nil || info.Mode() != fs.ModeSocket|0o600 {
		t.Errorf("got %v, %v", info, err)
	}
	expectRefusal(t, "is in use by another server", "--socket", first.socket)
	_, err := first.ask(t.Context(), call("t"))
	must(t, err)

	first.Stop(syscall.SIGKILL) // which leaves the file behind
	second := e2e.Serve(t, "--bundle-path", bundle, "--unsigned", "--socket", first.socket)
	_, err = pdpv1.NewEvaluationServiceClient(dial(t, first.socket)).Evaluate(t.Context(), call("t"))
	must(t, err)
	if second.Stop(syscall.SIGTERM); fileExists(first.socket) {
		t.Error("a clean stop left the socket")
	}

	file := piptest.File(t, "precious")
	if expectRefusal(t, "exists and is not a socket", "--socket", file); !fileExists(file) {
		t.Error("the file is gone")
	}
}

func fileExists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func TestAnotherUserIsTurnedAway(t *testing.T) {
	socket := filepath.Join(piptest.Dir(t), "sluice.sock")
	cmd := e2e.Command(context.Background(), "serve", "--bundle-path", bundleOf(t, permitAll), "--unsigned", "--audit-log-dir", t.TempDir())
	cmd.Env = append(cmd.Env, "APF_GATEWAY_SOCKET="+socket, fmt.Sprint("APF_GATEWAY_ALLOWED_UID=", os.Geteuid()+1))
	s := e2e.Start(t, cmd)
	if _, err := pdpv1.NewEvaluationServiceClient(dial(t, socket)).Evaluate(t.Context(), call("t")); status.Code(err) != codes.Unavailable {
		t.Error(err)
	}
	e2e.Eventually(t, "a warning", func() bool { return strings.Contains(s.Log(), fmt.Sprint("the peer runs as user ", os.Geteuid())) })
}
