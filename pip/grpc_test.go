package pip

import (
	"context"
	"crypto/tls"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/sluice/sluice/internal/unixsock"
	"github.com/sluice/sluice/internal/wire/pipv1"
	"github.com/sluice/sluice/pip/piptest"
	"github.com/sluice/sluice/server/auth/authtest"
)

func found(claims string) string { return `{"status":1,"context_attributes":{"d":` + claims + `}}` }

func TestGRPCAnswers(t *testing.T) {
	const invalid = "pip_invalid_output:p"
	for _, c := range [][2]string{
		{`{"status":1,"context_attributes":{"d":{"a":"x","n":2.0,"s":[1,{"k":true}]}},"evidence_ref":"E1","age_seconds":4}`, "found a=x n=2 s age:4 ref:E1"},
		{found(`{}`), "found"},
		{found(`{"n":9007199254740991}`), "found n=9007199254740991"},
		{`{"status":1,"evidence_ref":"E1","age_seconds":4}`, "no_data"},
		{`{"status":2}`, "no_data"},
		{`{}`, invalid},
		{`{"status":9}`, invalid},
		{`{"status":2,"ttl_seconds":1}`, invalid},
		{`{"status":2,"context_attributes":{"d":{}}}`, invalid},
		{`{"status":1,"context_attributes":{"args":{}}}`, invalid},
		{`{"status":1,"context_attributes":{"d":{},"e":{}}}`, invalid},
		{`{"status":1,"context_attributes":{"d":{}},"evidence_ref":"a\n"}`, invalid},
		{`{"status":1,"context_attributes":{"d":{}},"evidence_ref":"` + strings.Repeat("é", 129) + `"}`, invalid},
		{found(`"text"`), invalid},
		{found(`{"n":0.5}`), invalid},
		{found(`{"n":1e300}`), invalid},
		{found(`{"n":null}`), invalid},
		{found(`{"_meta":{}}`), invalid},
		{found(`{"__x":1}`), invalid},
		{found(`{"` + strings.Repeat("k", 129) + `":1}`), invalid},
		{found(`{"a":"` + strings.Repeat("x", maxMessageBytes) + `"}`), invalid},
	} {
		t.Run(fmt.Sprintf("%.60s", c[0]), func(t *testing.T) {
			stage := open(t, closed+piptest.GRPCEntry(piptest.GRPC(t, piptest.Answer(t, c[0]))))
			expect(t, enrich(stage, Subject{}, nil), c[1])
		})
	}
}

func TestGRPCErrors(t *testing.T) {
	for code, want := range map[codes.Code]Status{
		codes.DeadlineExceeded: Timeout, codes.Canceled: Timeout, codes.ResourceExhausted: Capacity, codes.InvalidArgument: InvalidInput,
		codes.Unauthenticated: Unauthorized, codes.PermissionDenied: Unauthorized, codes.OutOfRange: InvalidOutput,
		codes.Unimplemented: Misconfigured, codes.FailedPrecondition: Misconfigured, codes.NotFound: Unavailable, codes.Internal: Unavailable,
	} {
		stage := open(t, closed+piptest.GRPCEntry(piptest.GRPC(t, piptest.Fail(status.Error(code, "no")))))
		expect(t, enrich(stage, Subject{}, nil), fmt.Sprintf("pip_%s:p", want))
	}
}

func TestWhatAGRPCProviderIsTold(t *testing.T) {
	told := make(chan *pipv1.GetAttributesRequest, 1)
	reply := piptest.Answer(t, found("{}"))
	stage := open(t, degraded+"cache: {ttl: 1m}, "+piptest.GRPCEntry(piptest.GRPC(t,
		func(ctx context.Context, request *pipv1.GetAttributesRequest) (*pipv1.GetAttributesResponse, error) {
			told <- request
			return reply(ctx, request)
		})))
	const none, box = `"user_subject_attestation":"none"`, `,"runtime":{"platform":"openshell","instance_id":"box",`
	for subject, want := range map[Subject]string{
		{Action: "invoke", Host: "h", Path: "/p"}: `"action":"invoke",` + none,
		{SandboxID: "box", Attested: true}:        none + box + `"attestation":"openshell-supervisor-jwt"}`,
		{SandboxID: "box"}:                        none + box + `"attestation":"caller"}`,
		{SandboxID: "box", AgentType: "a"}:        none + box + `"agent_type":"a","attestation":"caller"}`,
		{User: "ab", Tool: "c", Capability: "v"}:  `"user_subject":"ab","tool":"c","capability":"v","user_subject_attestation":"caller"`,
		{User: "a", Tool: "bc", Capability: "v"}:  `"user_subject":"a","tool":"bc","capability":"v","user_subject_attestation":"caller"`,
	} {
		subject.CorrelationID = "first"
		if got := enrich(stage, subject, id("never sent")); got.String() != "found" {
			t.Fatalf("%+v: %v", subject, got)
		}
		wanted := new(pipv1.GetAttributesRequest)
		must(t, protojson.Unmarshal([]byte(`{"domains":["d"],"correlation_id":"first","subject":{`+want+`}}`), wanted))
		if got := <-told; !proto.Equal(got, wanted) {
			t.Errorf("told %v, want %v", got, wanted)
		}
		subject.CorrelationID = strings.Repeat("x", maxCorrelationID)
		expect(t, enrich(stage, subject, nil), "found cached")
	}
	for _, subject := range []Subject{
		{CorrelationID: strings.Repeat("x", maxCorrelationID+1)}, {CorrelationID: "\xff"}, {Tool: strings.Repeat("x", maxMessageBytes-5)}, {SandboxID: "\xff"},
	} {
		expect(t, enrich(stage, subject, nil), "pip_invalid_input:p")
	}
}

func TestGRPCOverMutualTLS(t *testing.T) {
	ca, stranger, listener := authtest.NewCA(), authtest.NewCA(), piptest.Loopback(t)
	piptest.ServeGRPC(t, listener, piptest.Answer(t, found("{}")), grpc.Creds(credentials.NewTLS(serverTLS(t, ca, tls.RequireAndVerifyClientCert))))
	entry := func(settings string) string {
		return closed + fmt.Sprintf(`type: grpc, endpoint: {url: "https://%s", %s}`, listener.Addr(), settings)
	}
	expect(t, enrich(open(t, entry(clientTLS(t, ca, ca))), Subject{}, nil), "found verified")
	expect(t, enrich(open(t, entry(clientTLS(t, stranger, ca))), Subject{}, nil), "pip_unavailable:p")

	certPEM, keyPEM := stranger.Issue()
	cert, key := piptest.File(t, certPEM), piptest.File(t, keyPEM)
	stage := open(t, entry(fmt.Sprintf("tls: {ca_file: %q, client_cert_file: %q, client_key_file: %q}", piptest.File(t, ca.PEM), cert, key)))
	expect(t, enrich(stage, Subject{}, nil), "pip_unavailable:p")
	certPEM, keyPEM = ca.Issue()
	must(t, authtest.Replace(cert, certPEM))
	must(t, authtest.Replace(key, keyPEM))
	expect(t, enrich(stage, Subject{}, nil), "found verified")
}

func TestASocketIsCheckedOnEachConnection(t *testing.T) {
	dir := piptest.Dir(t)
	path := filepath.Join(dir, "pip.sock")
	reply := piptest.Answer(t, `{"status":2}`)
	server := piptest.ServeGRPC(t, piptest.Socket(t, path), reply)
	stage := open(t, closed+piptest.GRPCEntry("unix://"+path))
	source := stage.providers[0].source.(*grpcSource)
	reconnect := func(want string) {
		t.Helper()
		stage.Close()
		expect(t, enrich(stage, Subject{}, nil), want)
	}
	reconnect("no_data verified")

	must(t, os.Chmod(path, 0o666))
	reconnect("pip_misconfigured:p")
	must(t, os.Chmod(path, 0o660))
	must(t, os.Chmod(dir, 0o770))
	reconnect("pip_misconfigured:p")
	must(t, os.Chmod(dir, 0o755))
	source.socket.peerUID = unixsock.OwnUID() + 1
	reconnect("pip_unauthorized:p")
	source.socket.peerUID = unixsock.OwnUID()

	server.Stop()
	reconnect("pip_unavailable:p")
	// A provider that is back is used at once.
	piptest.ServeGRPC(t, piptest.Socket(t, path), reply)
	expect(t, enrich(stage, Subject{}, nil), "no_data verified")

	_, err := Open(Config{File: piptest.Registration(t, closed+piptest.GRPCEntry("unix://"+path)), OwnSocket: dir + "/./pip.sock"})
	if err == nil || !strings.Contains(err.Error(), "own socket") {
		t.Errorf("registering the server's own socket: %v", err)
	}
}
