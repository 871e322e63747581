package providers

import (
	"context"
	"fmt"
	"net/http"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/sluice/sluice/e2e"
	"github.com/sluice/sluice/internal/audit/audittest"
	"github.com/sluice/sluice/internal/wire/middlewarev1"
	"github.com/sluice/sluice/internal/wire/pdpv1"
	"github.com/sluice/sluice/pip/piptest"
	"github.com/sluice/sluice/pipeline"
	"github.com/sluice/sluice/server/evaluation"
)

func TestMain(m *testing.M) { e2e.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func rule(definition string) string {
	return fmt.Sprintf("{kind: PolicyRule, metadata: {name: r}, spec: {language: cedar, definition: %q}}", definition)
}

var permitAll = rule("permit (principal, action, resource);")

// server is a sluice with both entrances.
type server struct {
	*e2e.Server
	socket             string
	direct, middleware *grpc.ClientConn
}

func serveDir(t *testing.T, bundle string, flags ...string) *server {
	t.Helper()
	s := &server{socket: filepath.Join(piptest.Dir(t), "sluice.sock")}
	s.Server = e2e.Serve(t, slices.Concat([]string{"--bundle-path", bundle, "--unsigned", "--socket", s.socket}, e2e.InsecureMiddleware, flags)...)
	s.direct, s.middleware = dial(t, s.socket), s.Dial(t, "middleware")
	return s
}

func bundleOf(t *testing.T, documents ...string) string {
	return e2e.Files(t, map[string]string{"policy.yaml": strings.Join(documents, "\n---\n")})
}

// serve gives providers so long that only one with its own timeout_ms meets a timeout.
func serve(t *testing.T, policy string, providers ...string) *server {
	t.Helper()
	return serveDir(t, bundleOf(t, policy), "--pip-config", piptest.Registration(t, providers...), "--pip-stage-budget-ms", "30000")
}

func call(tool string) *pdpv1.EvaluateRequest {
	return evaluation.Message(&pipeline.Request{SandboxID: "box", Direct: &pipeline.Direct{HasResource: true, Class: tool}})
}

func (s *server) ask(ctx context.Context, request *pdpv1.EvaluateRequest) (*pdpv1.EvaluateResponse, error) {
	return pdpv1.NewEvaluationServiceClient(s.direct).Evaluate(ctx, request)
}

// egress sends an MCP call through the middleware.
func (s *server) egress(ctx context.Context, requestID, tool string) (*middlewarev1.HttpRequestResult, error) {
	return middlewarev1.NewSupervisorMiddlewareClient(s.middleware).EvaluateHttpRequest(ctx, &middlewarev1.HttpRequestEvaluation{
		Phase:   middlewarev1.SupervisorMiddlewarePhase_SUPERVISOR_MIDDLEWARE_PHASE_PRE_CREDENTIALS,
		Context: &middlewarev1.RequestContext{RequestId: requestID, SandboxId: "box"},
		Target:  &middlewarev1.HttpRequestTarget{Scheme: "https", Host: "mcp.example", Method: http.MethodPost, Path: "/mcp"},
		Body:    fmt.Appendf(nil, `{"method":"tools/call","params":{"name":%q}}`, tool),
	})
}

func (s *server) decisions(t *testing.T) []audittest.Record {
	t.Helper()
	return slices.DeleteFunc(audittest.ReadDir(t, s.AuditDir), func(r audittest.Record) bool { return r.Get("event_type") != "authorization" })
}

func (s *server) expectMetric(t *testing.T, line string) {
	t.Helper()
	if _, metrics := s.Get(t, "/metrics"); !strings.Contains(metrics, line+"\n") {
		t.Errorf("the metrics lack %s", line)
	}
}

// Each provider is named after the status that it brings about, and applies to the
// tool of that name. Package pip injects the panic behind the status internal.
func TestEveryStatusUnderBothModes(t *testing.T) {
	overHTTP := func(handler http.HandlerFunc) string { return piptest.HTTPEntry(piptest.HTTP(t, handler), "tool") }
	failing := func(code codes.Code) string {
		return piptest.GRPCEntry(piptest.GRPC(t, piptest.Fail(status.Error(code, "no"))))
	}
	providers := map[string]string{
		"found":          overHTTP(piptest.Reply(200, `{"state":"ok"}`)),
		"no_data":        overHTTP(piptest.Reply(404, "")),
		"not_applicable": "hosts: [elsewhere.example], " + overHTTP(piptest.Hang),
		"timeout":        "timeout_ms: 20, " + overHTTP(piptest.Hang),
		"unavailable":    overHTTP(piptest.Reply(503, "")),
		"invalid_output": overHTTP(piptest.Reply(200, "7")),
		"misconfigured":  overHTTP(piptest.Reply(401, "")),
		"capacity":       failing(codes.ResourceExhausted),
		"unauthorized":   failing(codes.PermissionDenied),
		"invalid_input":  failing(codes.InvalidArgument),
	}
	for _, mode := range []string{"fail_closed", "degrade"} {
		t.Run(mode, func(t *testing.T) {
			var entries []string
			var policy strings.Builder
			for name, entry := range providers {
				entries = append(entries, fmt.Sprintf("name: %s, context: %[1]s, applies_to: [%[1]s], on_failure: %s, %s", name, mode, entry))
				fmt.Fprintf(&policy, `permit (principal, action == APF::Action::%q, resource) when { context.%[1]s._meta.status == %[1]q };`, name)
			}
			s := serve(t, rule(policy.String()), entries...)
			for name := range providers {
				failed := !slices.Contains([]string{"found", "no_data", "not_applicable"}, name)
				var reason, code string
				if failed && (mode == "fail_closed" || name == "invalid_input") {
					reason, code = "pip_"+name+":"+name, "policy_denied"
				}
				response, err := s.ask(t.Context(), call(name))
				must(t, err)
				result, err := s.egress(t.Context(), name, name)
				must(t, err)
				if response.GetReason() != reason || (response.GetDecision() == pdpv1.Decision_DECISION_ALLOW) != (reason == "") ||
					result.GetReason() != reason || result.GetReasonCode() != code {
					t.Errorf("%s: got %v and %v, want the reason %q", name, response, result, reason)
				}
				if entry := s.recorded(t, name); entry["status"] != name || entry["degraded"] != (failed && reason == "") {
					t.Errorf("%s: recorded %v", name, entry)
				}
				if name != "not_applicable" {
					s.expectMetric(t, fmt.Sprintf(`sluice_provider_results_total{provider=%q,status=%[1]q} 2`, name))
				}
			}
		})
	}
}

// recorded returns what the provider gave the last request that had its name for an id.
func (s *server) recorded(t *testing.T, provider string) (last map[string]any) {
	for _, record := range s.decisions(t) {
		entries, _ := record.Get("extensions.x_apf_pip.providers").([]any)
		for _, entry := range entries {
			if entry := entry.(map[string]any); record.Get("correlation_id") == provider && entry["provider"] == provider {
				last = entry
			}
		}
	}
	return last
}

func TestACachedFactIsRecordedAsOne(t *testing.T) {
	url := piptest.GRPC(t, piptest.Answer(t, `{"status":1,"context_attributes":{"d":{}},"evidence_ref":"E1"}`))
	s := serve(t, permitAll, "name: p, context: d, on_failure: fail_closed, cache: {ttl: 1h}, "+piptest.GRPCEntry(url))
	for range 2 {
		_, err := s.egress(t.Context(), "p", "t")
		must(t, err)
	}
	got := s.recorded(t, "p")
	delete(got, "age_seconds")
	want := map[string]any{"domain": "d", "provider": "p", "status": "found", "degraded": false, "cached": true, "evidence_ref": "E1", "latency_ms": 0.0}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("recorded %v", got)
	}
	s.expectMetric(t, `sluice_provider_cache_hits_total{provider="p"} 1`)
	s.expectMetric(t, `sluice_provider_wait_seconds_count{provider="p"} 1`)
}

func TestIdenticalCallsShareLookups(t *testing.T) {
	var lookups atomic.Int32
	url := piptest.HTTP(t, func(w http.ResponseWriter, _ *http.Request) {
		lookups.Add(1)
		time.Sleep(200 * time.Millisecond)
		fmt.Fprint(w, `{"state":"ok"}`)
	})
	s := serve(t, rule(`permit (principal, action, resource) when { context.d.state == "ok" };`),
		"name: p, context: d, on_failure: fail_closed, "+piptest.HTTPEntry(url, "tool"))
	var calls sync.WaitGroup
	for i := range 300 {
		calls.Go(func() {
			if result, err := s.egress(t.Context(), fmt.Sprint(i), "t"); result.GetDecision() != middlewarev1.Decision_DECISION_ALLOW {
				t.Error(result, err)
			}
		})
	}
	calls.Wait()
	if t.Log(lookups.Load(), "lookups"); lookups.Load() > 10 {
		t.Error("that is over 10")
	}
}

func TestAWaitHoldsUpNobodyAndOutlivesItsCaller(t *testing.T) {
	asked, release := make(chan bool), make(chan bool)
	url := piptest.HTTP(t, func(w http.ResponseWriter, _ *http.Request) {
		close(asked)
		<-release
		fmt.Fprint(w, "{}")
	})
	s := serve(t, permitAll, "name: p, context: d, on_failure: fail_closed, applies_to: [slow], "+piptest.HTTPEntry(url, "tool"))
	ctx, hangUp := context.WithCancel(t.Context())
	go func() {
		<-asked
		hangUp()
	}()
	if _, err := s.ask(ctx, call("slow")); status.Code(err) != codes.Canceled {
		t.Error(err)
	}
	if response, err := s.ask(t.Context(), call("quick")); response.GetDecision() != pdpv1.Decision_DECISION_ALLOW {
		t.Error(response, err)
	}
	close(release)
	e2e.Eventually(t, "the record of the caller who left", func() bool { return len(s.decisions(t)) == 2 })
	if record := s.decisions(t)[1]; record.Get("resource.type") != "slow" || record.Get("decision") != "allow" {
		t.Error(record)
	}
}

func TestBadSettingsStopTheServer(t *testing.T) {
	for want, flags := range map[string][]string{
		`provider "p": "timeout_ms" is over the stage budget of 100 ms`: {
			"--pip-stage-budget-ms", "100",
			"--pip-config", piptest.Registration(t, "name: p, context: d, on_failure: degrade, timeout_ms: 101, "+piptest.GRPCEntry("http://localhost")),
		},
		"--pip-stage-budget-ms must be from 1 to 30000": {"--pip-stage-budget-ms", "0"},
		"--allowed-uid needs --socket":                  {"--allowed-uid", "0"},
	} {
		expectRefusal(t, want, slices.Concat(flags, e2e.InsecureMiddleware)...)
	}
}

func expectRefusal(t *testing.T, want string, flags ...string) {
	t.Helper()
	result := e2e.Run(t, append([]string{"serve", "--bundle-path", bundleOf(t, permitAll), "--unsigned", "--audit-log-dir", t.TempDir()}, flags...)...)
	if result.Status != 2 || !strings.Contains(result.Stderr, want) {
		t.Errorf("got %+v, want %q", result, want)
	}
}
