package middleware

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"syscall"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/sluice/sluice/e2e"
	"github.com/sluice/sluice/internal/audit/audittest"
	pb "github.com/sluice/sluice/internal/wire/middlewarev1"
	"github.com/sluice/sluice/server/auth/authtest"
)

func TestMain(m *testing.M) { e2e.Main(m) }

const preCredentials = pb.SupervisorMiddlewarePhase_SUPERVISOR_MIDDLEWARE_PHASE_PRE_CREDENTIALS

var (
	bundle = []string{"--bundle-path", e2e.Path("examples", "starter"), "--unsigned"}
	target = &pb.HttpRequestTarget{Scheme: "https", Host: "api.example", Port: 443, Method: "POST", Path: "/"}
	large  = strings.Repeat("a ", 2<<20)
)

// secured is a server with TLS and tokens on one listener.
type secured struct {
	*e2e.Server
	*authtest.Deployment
	t        *testing.T
	listener string
}

func deploy(t *testing.T) *authtest.Deployment {
	t.Helper()
	d, err := authtest.New(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func serve(t *testing.T, listener string, flags ...string) secured {
	t.Helper()
	d := deploy(t)
	server := e2e.Serve(t, slices.Concat(bundle, []string{"--openshell-" + listener + "-addr", "127.0.0.1:0"}, d.Flags(listener), flags)...)
	return secured{server, d, t, listener}
}

func (s secured) dial(token string) *grpc.ClientConn {
	return s.Dial(s.t, s.listener, s.DialOptions(token)...)
}

func (s secured) as(token authtest.Token) pb.SupervisorMiddlewareClient {
	return pb.NewSupervisorMiddlewareClient(s.dial(token.Sign()))
}

func evaluation(sandboxID, body string) *pb.HttpRequestEvaluation {
	return &pb.HttpRequestEvaluation{Phase: preCredentials, Context: &pb.RequestContext{SandboxId: sandboxID}, Target: target, Body: []byte(body)}
}

// outcome is the gRPC status if that is not OK, else "allow" or the reason code.
func outcome(ctx context.Context, client pb.SupervisorMiddlewareClient, request *pb.HttpRequestEvaluation) string {
	switch result, err := client.EvaluateHttpRequest(ctx, request); {
	case err != nil:
		return status.Code(err).String()
	case result.GetDecision() == pb.Decision_DECISION_ALLOW:
		return "allow"
	default:
		return result.GetReasonCode()
	}
}

type session = pb.SupervisorMiddleware_EvaluateWebSocketSessionClient

func exchange(s session, event *pb.WebSocketSessionEvent) (*pb.WebSocketSessionEventResult, error) {
	if err := s.Send(event); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return s.Recv()
}

func open(ctx context.Context, client pb.SupervisorMiddlewareClient, sandboxID string) (session, error) {
	s, err := client.EvaluateWebSocketSession(ctx)
	if err == nil {
		_, err = exchange(s, &pb.WebSocketSessionEvent{Event: &pb.WebSocketSessionEvent_Preflight{Preflight: &pb.WebSocketPreflight{
			Phase: preCredentials, Context: &pb.RequestContext{SandboxId: sandboxID}, Target: target,
		}}})
	}
	return s, err
}

// respond shows the response hook the head of a response.
func respond(ctx context.Context, conn *grpc.ClientConn, sandboxID string) error {
	stream, err := pb.NewHttpResponsePreReturnClient(conn).Evaluate(ctx)
	if err != nil {
		return err
	}
	head := &pb.HttpResponsePreflight{Context: &pb.RequestContext{SandboxId: sandboxID}, Target: target, StatusCode: 200}
	_ = stream.Send(&pb.HttpResponseEvent{Event: &pb.HttpResponseEvent_Preflight{Preflight: head}}) // Recv has the status
	_, err = stream.Recv()
	return err
}

func TestWhoMayCallWhat(t *testing.T) {
	s := serve(t, "middleware")
	const ok, denied, unknown = codes.OK, codes.PermissionDenied, codes.Unauthenticated
	for name, c := range map[string]struct {
		token string
		// Describe, ValidateConfig, EvaluateHttpRequest, EvaluateWebSocketSession and the response hook
		want [5]codes.Code
	}{
		"the gateway":        {s.GatewayToken().Sign(), [5]codes.Code{ok, ok, denied, denied, denied}},
		"the supervisor":     {s.SupervisorToken("box").Sign(), [5]codes.Code{ok, denied, ok, ok, ok}},
		"another supervisor": {s.SupervisorToken("other").Sign(), [5]codes.Code{ok, denied, denied, denied, denied}},
		"a stranger":         {authtest.NewGateway().SupervisorToken("box").Sign(), [5]codes.Code{unknown, unknown, unknown, unknown, unknown}},
		"nobody":             {"", [5]codes.Code{unknown, unknown, unknown, unknown, unknown}},
	} {
		client := pb.NewSupervisorMiddlewareClient(s.dial(c.token))
		manifest, described := client.Describe(t.Context(), new(pb.MiddlewareDescribeRequest))
		_, validated := client.ValidateConfig(t.Context(), new(pb.ValidateConfigRequest))
		_, evaluated := client.EvaluateHttpRequest(t.Context(), evaluation("box", large))
		_, opened := open(t.Context(), client, "box")
		responded := respond(t.Context(), s.dial(c.token), "box")
		if got := [5]codes.Code{status.Code(described), status.Code(validated), status.Code(evaluated), status.Code(opened), status.Code(responded)}; got != c.want {
			t.Errorf("%s got %v, want %v", name, got, c.want)
		}
		if described == nil && manifest.GetExpectedAudience() != authtest.Audience {
			t.Errorf("the audience is %q", manifest.GetExpectedAudience())
		}
	}
	if got := outcome(t.Context(), pb.NewSupervisorMiddlewareClient(s.Dial(t, "middleware")), evaluation("box", "")); got != "Unavailable" {
		t.Errorf("plaintext got %s", got)
	}
	recorded := map[string]int{}
	for _, record := range audittest.ReadDir(t, s.AuditDir) {
		recorded[record.Get("reason_code").(string)]++
	}
	_, metrics := s.Get(t, "/metrics")
	for code, want := range map[string]int{"caller_unauthenticated": 5, "credential_invalid": 5, "caller_not_allowed": 5, "sandbox_binding_mismatch": 3} {
		if recorded["extension_auth."+code] != want || !strings.Contains(metrics, `sluice_callers_refused_total{code="`+code+`",entrance="middleware"}`) {
			t.Errorf("%s is not accounted for: %v", code, recorded)
		}
	}
	if strings.Contains(s.Log(), "eyJ") {
		t.Errorf("a token is in the log:\n%s", s.Log())
	}
}

// appended returns an evaluation whose message goes on to name a sandbox, which
// overrides any at its head.
func appended(t *testing.T, request *pb.HttpRequestEvaluation, sandboxID string) *pb.HttpRequestEvaluation {
	t.Helper()
	tail, err := proto.Marshal(&pb.HttpRequestEvaluation{Context: &pb.RequestContext{SandboxId: sandboxID}})
	if err != nil {
		t.Fatal(err)
	}
	request.ProtoReflect().SetUnknown(tail)
	return request
}

func TestASupervisorSpeaksOnlyForItsSandbox(t *testing.T) {
	s := serve(t, "middleware")
	client := s.as(s.SupervisorToken("box"))
	for i, c := range []struct {
		request *pb.HttpRequestEvaluation
		want    string
	}{
		{evaluation("box", ""), "allow"},
		{evaluation("other", ""), "PermissionDenied"},
		{evaluation("", ""), "invalid_request"},
		{appended(t, evaluation("box", ""), "other"), "PermissionDenied"},
		{appended(t, evaluation("", large), "other"), "PermissionDenied"},
		// Were the body read first, it would be too large.
		{evaluation("other", large+large), "PermissionDenied"},
	} {
		if got := outcome(t.Context(), client, c.request); got != c.want {
			t.Errorf("request %d got %s, want %s", i, got, c.want)
		}
	}
}

func TestTheTokenSaysWhoseRateIsSpent(t *testing.T) {
	s := serve(t, "middleware", "--sandbox-rate", "0.001")
	noisy, quiet := s.as(s.SupervisorToken("noisy")), s.as(s.SupervisorToken("quiet"))
	got := []string{
		outcome(t.Context(), noisy, evaluation("quiet", "")), outcome(t.Context(), noisy, evaluation("", "")),
		outcome(t.Context(), noisy, evaluation("noisy", large)), outcome(t.Context(), quiet, evaluation("quiet", "")),
	}
	if want := []string{"PermissionDenied", "invalid_request", "capacity_exceeded", "allow"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestTheInterceptorAdmitsOnlyTheGateway(t *testing.T) {
	s := serve(t, "interceptor", "--state-dir", t.TempDir())
	call := func(token, method string) codes.Code {
		return status.Code(s.dial(token).Invoke(t.Context(), "/openshell.gateway_interceptor.v1.GatewayInterceptor/"+method, new(emptypb.Empty), new(emptypb.Empty)))
	}
	for _, method := range []string{"Describe", "Evaluate", "SnapshotProviderProfiles", "Unheard"} {
		gateway, supervisor, nobody := call(s.GatewayToken().Sign(), method), call(s.SupervisorToken("box").Sign(), method), call("", method)
		if slices.Contains([]codes.Code{codes.Unauthenticated, codes.PermissionDenied, codes.Unavailable}, gateway) ||
			supervisor != codes.PermissionDenied || nobody != codes.Unauthenticated {
			t.Errorf("%s: the gateway got %v, a supervisor %v and nobody %v", method, gateway, supervisor, nobody)
		}
	}
}

func TestCertificateAndTrustFileReload(t *testing.T) {
	s := serve(t, "middleware")
	old := s.as(s.SupervisorToken("box"))
	if got := outcome(t.Context(), old, evaluation("box", "")); got != "allow" {
		t.Fatalf("got %s", got)
	}
	s.CA, s.Gateway = authtest.NewCA(), authtest.NewGateway()
	cert, key := s.Issue()
	if err := errors.Join(authtest.Replace(s.CertFile, cert), authtest.Replace(s.KeyFile, key), authtest.Replace(s.TrustFile, s.Trust())); err != nil {
		t.Fatal(err)
	}
	e2e.Eventually(t, "the old key to be withdrawn", func() bool { return outcome(t.Context(), old, evaluation("box", "")) == "Unauthenticated" })
	e2e.Eventually(t, "the new files to serve", func() bool {
		return outcome(t.Context(), s.as(s.SupervisorToken("box")), evaluation("box", "")) == "allow"
	})
}

func TestStoppingEndsOpenSessions(t *testing.T) {
	s := serve(t, "middleware")
	session, err := open(t.Context(), s.as(s.SupervisorToken("box")), "box")
	if err != nil {
		t.Fatal(err)
	}
	result, err := exchange(session, &pb.WebSocketSessionEvent{Event: &pb.WebSocketSessionEvent_Message{Message: &pb.WebSocketMessage{
		Sequence: 1, Payload: &pb.WebSocketMessage_Text{Text: "AKIA" + strings.Repeat("A", 16)},
	}}})
	if result.GetMessageResult().GetReasonCode() != "secret_in_request" {
		t.Errorf("got %v, %v", result, err)
	}
	exit := s.Stop(syscall.SIGTERM)
	// A stop that had to force the session would only have dropped its connection.
	if _, err := session.Recv(); exit != 0 || status.Convert(err).Message() != "the server is stopping" {
		t.Errorf("exit status %d, and the session ended with %v", exit, err)
	}
}

func TestTransportFlagsMustAgree(t *testing.T) {
	d := deploy(t)
	files := d.Flags("middleware")
	for want, flags := range map[string][]string{
		"has no TLS":     nil,
		"give all of":    files[:4],
		"cannot go with": slices.Concat(files, []string{"--openshell-middleware-allow-insecure-transport"}),
		"ca.pem: line 1": slices.Concat(files[:5], []string{d.CAFile}),
	} {
		got := e2e.Run(t, slices.Concat([]string{"serve", "--audit-log-dir", t.TempDir(), "--openshell-middleware-addr", "127.0.0.1:0"}, bundle, flags)...)
		if got.Status != 2 || !strings.Contains(got.Stderr, want) {
			t.Errorf("got status %d and %q, want %q", got.Status, got.Stderr, want)
		}
	}
}
