package decide

import (
	"net"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/sluice/sluice/author/cases"
	"github.com/sluice/sluice/e2e"
	pb "github.com/sluice/sluice/internal/wire/middlewarev1"
)

var starter = e2e.Path("examples", "starter")

func TestDemo(t *testing.T) {
	result := e2e.Run(t, "demo", "--once")
	for _, want := range []string{"allow    a git push", "no grant for delete_repository", "secret_in_request", "Write to [redacted]"} {
		if result.Status != 0 || !strings.Contains(result.Stdout, want) {
			t.Fatalf("want %q in %+v", want, result)
		}
	}
}

func TestBadUsageExitsWith2(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()
	broken := e2e.Files(t, map[string]string{
		"a.yaml": "kind: PolicyRul\nmetadata: {name: a}\nspec: {}\n",
		"b.yaml": "kind: PolicyRule\nmetadata: {name: b}\nspec:\n  language: cedar\n  definition: |\n    permit (principal);\n",
	})
	listen := strings.Join(e2e.InsecureMiddleware, " ")
	for flags, wants := range map[string][]string{
		starter + " --unsigned": {"nothing to serve"},
		starter + " " + listen:  {"--trust-root-dir", "--unsigned"},
		starter + " --unsigned --openshell-middleware-addr 127.0.0.1:0":             {"allow-insecure-transport"},
		starter + " --unsigned --memory-budget 1MiB " + listen:                      {"at least 32 MiB"},
		starter + " --unsigned " + listen + " --http-addr " + taken.Addr().String(): {"address already in use"},
		broken + " --unsigned " + listen:                                            {"a.yaml:1:7:", `did you mean "PolicyRule"`, "b.yaml:6:22: invalid Cedar"},
	} {
		result := e2e.Run(t, append([]string{"serve", "--audit-log-dir", t.TempDir(), "--bundle-path"}, strings.Fields(flags)...)...)
		for _, want := range wants {
			if result.Status != 2 || !strings.Contains(result.Stderr, want) {
				t.Errorf("%s: want status 2 and %q, got %+v", flags, want, result)
			}
		}
	}
}

func TestFlagsComeFromTheEnvironment(t *testing.T) {
	cmd := e2e.Command(t.Context(), "serve")
	cmd.Env = append(cmd.Env, "APF_BUNDLE_PATH="+starter, "SLUICE_UNSIGNED=true", "SLUICE_AUDIT_LOG_DIR="+t.TempDir(),
		"APF_OPENSHELL_MIDDLEWARE_ADDR=127.0.0.1:0", "APF_OPENSHELL_MIDDLEWARE_ALLOW_INSECURE_TRANSPORT=true")
	if server := e2e.Start(t, cmd); server.Addr("middleware") == "" {
		t.Error(server.Log())
	}
}

func TestRecordAndMetricsTellWhatWasDecided(t *testing.T) {
	server := serve(t, starter)
	conn := server.Dial(t, "middleware")
	e2e.Evaluate(t, conn, cases.Request{
		URL: "https://Tools.example/mcp/?key=hunter2", Config: `{"namespace":"lab"}`,
		Body: []byte(`{"method":"tools/call","params":{"name":"write_file","arguments":{"path":"/etc/hunter2"}}}`),
	})
	e2e.Evaluate(t, conn, cases.Request{Body: []byte("ana@corp.example")})
	records := decisionRecords(t, server)
	for i, wants := range []map[string]string{{
		"decision": "deny", "reason_code": "middleware.write_only_in_workspace", "error.message": "tools/stay-in-workspace",
		"verb": "tool.write_file", "resource.id": "tools.example", "session_id": "box", "correlation_id": "request-1",
		"extensions.x_sluice.path": "/mcp/", "extensions.x_sluice.run.namespace": "lab",
	}, {
		"decision": "allow", "reason_code": "middleware.allowed_with_findings", "verb": "http.post",
	}} {
		for path, want := range wants {
			if got := records[i].Get(path); got != want {
				t.Errorf("record %d has %s = %v, want %s", i, path, got, want)
			}
		}
	}
	for path, wants := range map[string][]string{
		"/healthz": {`"status":"ok"`},
		"/readyz":  {`"status":"ok"`},
		"/metrics": {
			`sluice_decisions_total{code="write_only_in_workspace",decision="deny",entrance="middleware"} 1`,
			`sluice_decisions_total{code="",decision="rewrite",entrance="middleware"} 1`,
			`sluice_decision_duration_seconds_count{entrance="middleware"} 2`,
			"sluice_index_always_checked_statements 0",
		},
	} {
		status, body := server.Get(t, path)
		for _, want := range wants {
			if status != http.StatusOK || !strings.Contains(body, want) {
				t.Errorf("%s: status %d, and no %s in:\n%s", path, status, want, body)
			}
		}
	}
}

func TestStoppingUnderLoadRecordsEveryAnswer(t *testing.T) {
	server := serve(t, starter)
	client := pb.NewSupervisorMiddlewareClient(server.Dial(t, "middleware"))
	evaluation, err := (&cases.Request{Body: slices.Repeat([]byte("text "), 20000)}).Evaluation("box", "")
	if err != nil {
		t.Fatal(err)
	}
	var answered atomic.Int64
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			for _, err := client.EvaluateHttpRequest(t.Context(), evaluation); err == nil; _, err = client.EvaluateHttpRequest(t.Context(), evaluation) {
				answered.Add(1)
			}
		})
	}
	e2e.Eventually(t, "some answers", func() bool { return answered.Load() > 50 })
	status := server.Stop(syscall.SIGTERM)
	callers.Wait()
	if records := len(decisionRecords(t, server)); status != 0 || int64(records) != answered.Load() {
		t.Errorf("status %d, %d answers, %d records\n%s", status, answered.Load(), records, server.Log())
	}
}

func TestShedRequestsAreRecordedAsCounts(t *testing.T) {
	server := serve(t, starter, "--sandbox-rate", "0.01")
	conn := server.Dial(t, "middleware")
	for i := range 10 {
		if code := e2e.Evaluate(t, conn, cases.Request{}).GetReasonCode(); (code == "capacity_exceeded") != (i > 0) {
			t.Errorf("request %d has the code %q", i, code)
		}
	}
	server.Stop(syscall.SIGTERM)
	shed := 0.0
	for _, record := range decisionRecords(t, server)[1:] {
		count, _ := record.Get("extensions.x_sluice.count").(float64)
		shed += count
	}
	if shed != 9 {
		t.Errorf("%v denials are on record, want 9", shed)
	}
}
