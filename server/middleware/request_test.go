package middleware_test

import (
	"bytes"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/keepalive"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/sluice/sluice/internal/wire/extensionv1"
	pb "github.com/sluice/sluice/internal/wire/middlewarev1"
	"github.com/sluice/sluice/server/pool"
)

// checkDenied sends bytes as an HTTP request's evaluation.
func (r *rig) checkDenied(body []byte, stall bool, code string) {
	r.t.Helper()
	answers, result := r.raw(pb.SupervisorMiddleware_EvaluateHttpRequest_FullMethodName, body, stall), new(pb.HttpRequestResult)
	if len(answers) != 1 || proto.Unmarshal(answers[0], result) != nil || result.GetDecision() != deny || result.GetReasonCode() != code {
		r.t.Errorf("got %d answers, %v; want one denial with %s", len(answers), result, code)
	}
}

func (r *rig) checkAllows(body string) {
	r.t.Helper()
	if result, err := r.EvaluateHttpRequest(r.t.Context(), evaluation(body)); result.GetDecision() != allow {
		r.t.Errorf("an ordinary request got %v, %v", result, err)
	}
}

func TestMalformedRequestsAreDenied(t *testing.T) {
	good, big := encode(evaluation("{}")), encode(evaluation(large))
	with := func(more *pb.HttpRequestEvaluation) []byte { return frame(good, encode(more)) }
	configured := encode(&pb.HttpRequestEvaluation{Config: config(map[string]any{"agent": "a"})})
	for name, c := range map[string]struct {
		body []byte
		code string
	}{
		"no message":            {nil, "invalid_request"},
		"an empty message":      {frame(), "invalid_phase"},
		"a header cut short":    {frame(good)[:3], "invalid_request"},
		"only a header":         {header(9), "invalid_request"},
		"a message cut short":   {frame(good)[:20], "invalid_request"},
		"a large one cut short": {frame(big)[:len(big)/2], "invalid_request"},
		"two messages":          {slices.Concat(frame(good), frame(good)), "invalid_request"},
		"two large messages":    {slices.Concat(frame(big), frame(big)), "invalid_request"},
		"a stray byte":          {append(frame(good), 0), "invalid_request"},
		"the compressed flag":   {append([]byte{1}, frame(good)[1:]...), "invalid_request"},
		"the greatest length":   {append([]byte{0, 255, 255, 255, 255}, big...), "body_too_large"},
		"a length and no more":  {header(6 << 20), "invalid_request"},
		"a body over 4 MiB":     {with(&pb.HttpRequestEvaluation{Body: make([]byte, 4<<20+1)}), "body_too_large"},
		"garbage":               {frame([]byte("\xff\xfe not protobuf")), "invalid_request"},
		"large garbage":         {frame(bytes.Repeat([]byte{0xff}, 1<<20)), "invalid_request"},
		"nested groups":         {frame(bytes.Repeat([]byte{0x7b}, 1<<20)), "invalid_request"},
		"a host not in UTF-8":   {frame(bytes.Replace(good, []byte("api"), []byte("a\xffi"), 1)), "invalid_request"},
		"no target":             {frame(encode(&pb.HttpRequestEvaluation{Phase: preCredentials})), "missing_target"},
		"another phase":         {with(&pb.HttpRequestEvaluation{Phase: 2}), "invalid_phase"},
		"two configs":           {frame(good, configured, configured), "invalid_request"},
		"an unknown config key": {with(&pb.HttpRequestEvaluation{Config: config(map[string]any{"mode": "x"})}), "invalid_config"},
		"a large config":        {with(&pb.HttpRequestEvaluation{Config: config(map[string]any{"agent": large})}), "invalid_config"},
		"a huge config":         {with(&pb.HttpRequestEvaluation{Config: config(map[string]any{"agent": strings.Repeat(large, 9)})}), "invalid_request"},
		"a deep config":         {with(&pb.HttpRequestEvaluation{Config: nested(2000)}), "invalid_config"},
		"thousands of headers":  {with(&pb.HttpRequestEvaluation{Headers: slices.Repeat([]*pb.HttpHeader{{Name: "a"}}, 5000)}), "invalid_request"},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r, start := newRig(t, pool.Config{}), time.Now()
				r.checkDenied(c.body, false, c.code)
				if records := r.records(); len(records) != 1 || records[0].Get("reason_code") != "middleware."+c.code || time.Since(start) > 0 {
					t.Errorf("after %v the records are %v", time.Since(start), records)
				}
				r.checkAllows("{}")
				synctest.Wait()
				r.checkIdle()
			})
		})
	}
}

func checkPatience(t *testing.T, start time.Time) {
	t.Helper()
	if waited := time.Since(start); waited < 10*time.Second || waited > 11*time.Second {
		t.Errorf("the stall lasted %v", waited)
	}
}

func TestStalledRequestsAreDenied(t *testing.T) {
	small, big := frame(encode(evaluation("{}"))), frame(encode(evaluation(large)))
	for name, body := range map[string][]byte{
		"before the message": nil, "in the header": small[:2], "in a small message": small[:20], "after a small message": small,
		"in the head of a large message": big[:100], "in a large message": big[:len(big)/2], "after a large message": big,
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r := newRig(t, pool.Config{})
				time.Sleep(300 * time.Millisecond)
				start := time.Now()
				time.AfterFunc(time.Second, func() { r.checkAllows(large) })
				r.checkDenied(body, true, "capacity_exceeded")
				checkPatience(t, start)
				synctest.Wait()
				r.checkIdle()
			})
		})
	}
}

func TestALargeRequestOverTheRateIsDeniedUnread(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, start := newRig(t, pool.Config{SandboxRate: 1}), time.Now()
		r.checkAllows("{}")
		if r.checkDenied(frame(encode(evaluation(large)))[:16<<10], true, "capacity_exceeded"); time.Since(start) > 0 {
			t.Error("the answer waited for the body")
		}
	})
}

func TestAnIdleConnectionMayPing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, pool.Config{})
		r.SupervisorMiddlewareClient = pb.NewSupervisorMiddlewareClient(r.connect(
			grpc.WithKeepaliveParams(keepalive.ClientParameters{Time: 10 * time.Second, Timeout: 20 * time.Second, PermitWithoutStream: true})))
		r.checkAllows("{}")
		time.Sleep(10 * time.Minute)
		if r.checkAllows("{}"); r.dials.Load() != 1 {
			t.Errorf("the client connected %d times", r.dials.Load())
		}
	})
}

func TestDescribe(t *testing.T) {
	const contract = "openshell.supervisor-middleware.contract"
	r := newRig(t, pool.Config{})
	gateway := func(major uint32, required string) *extensionv1.PeerMetadata {
		return &extensionv1.PeerMetadata{
			ProtocolVersion:       &extensionv1.ProtocolVersion{Major: major, Minor: 3},
			SupportedCapabilities: []string{contract, "openshell.supervisor-middleware.http-hooks"}, RequiredCapabilities: []string{required},
		}
	}
	ofA := []*pb.MiddlewareBinding{{Operation: 1, Phase: 1, MaxPayloadBytes: 4194304}, {Operation: 2, Phase: 1, MaxPayloadBytes: 4194304}}
	bindings := map[string][]*pb.MiddlewareBinding{"A": ofA, "B": append(ofA, &pb.MiddlewareBinding{Operation: 3, Phase: 2, MaxPayloadBytes: 4194304})}
	for generation, peer := range map[string]*extensionv1.PeerMetadata{"A": nil, "B": gateway(1, contract)} {
		manifest, err := r.Describe(t.Context(), &pb.MiddlewareDescribeRequest{Gateway: peer})
		extension := manifest.GetExtension()
		if !slices.EqualFunc(manifest.GetBindings(), bindings[generation], func(a, b *pb.MiddlewareBinding) bool { return proto.Equal(a, b) }) ||
			manifest.GetExpectedAudience() != "" || extension.GetProtocolVersion().GetMajor() != 1 ||
			extension.GetImplementationName() == "" || extension.GetImplementationVersion() == "" ||
			!slices.Equal(extension.GetSupportedCapabilities(), []string{contract}) || !slices.Equal(extension.GetRequiredCapabilities(), []string{contract}) {
			t.Errorf("generation %s got %v, %v", generation, manifest, err)
		}
	}
	for _, peer := range []*extensionv1.PeerMetadata{gateway(2, contract), gateway(1, "openshell.some.novelty")} {
		if _, err := r.Describe(t.Context(), &pb.MiddlewareDescribeRequest{Gateway: peer}); status.Code(err) != codes.FailedPrecondition {
			t.Errorf("%v got %v", peer, err)
		}
	}
}

func TestValidateConfig(t *testing.T) {
	r := newRig(t, pool.Config{})
	for fields, reason := range map[*structpb.Struct]string{
		nil: "",
		config(map[string]any{"namespace": "lab", "agent": "a", "version": 3, "act": "user:kim"}): "",

		config(map[string]any{"mode": "redact"}): `unknown config key "mode"`,
		config(map[string]any{"agent": 7}):       `"agent" must be a string`,
		config(map[string]any{"version": 1.5}):   "whole number",
		config(map[string]any{"version": -1}):    "whole number",
		config(map[string]any{"version": "3"}):   "whole number",
		nested(100):                              "unknown config key",
	} {
		got, err := r.ValidateConfig(t.Context(), &pb.ValidateConfigRequest{Config: fields})
		if err != nil || got.GetValid() != (reason == "") || !strings.Contains(got.GetReason(), reason) {
			t.Errorf("%v got %v, %v", fields, got, err)
		}
	}
}

func BenchmarkHTTPRequest(b *testing.B) {
	r, request := newRig(b, pool.Config{}), evaluation(toolCall("read"))
	b.ReportAllocs()
	for b.Loop() {
		if result, err := r.EvaluateHttpRequest(b.Context(), request); result.GetDecision() != allow {
			b.Fatal(result, err)
		}
	}
}
