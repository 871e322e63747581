package approvals

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/sluice/sluice/author/cases"
	"github.com/sluice/sluice/e2e"
	"github.com/sluice/sluice/internal/approval/approvaltest"
	"github.com/sluice/sluice/internal/audit/audittest"
	"github.com/sluice/sluice/internal/wire/pdpv1"
	"github.com/sluice/sluice/pipeline"
	"github.com/sluice/sluice/server/evaluation"
)

func TestApprovalSurvivesACrashAndIsUsedOnce(t *testing.T) {
	t.Parallel()
	first := start(t, t.TempDir())
	if _, err := os.Stat(filepath.Join(first.stateDir, "approvals.db")); err == nil {
		t.Error("the store was opened before it was needed")
	}
	first.want(call("remove", "/secret"), required)
	first.want(call("remove", "/secret"), required)
	first.Stop(syscall.SIGKILL)

	n := start(t, first.stateDir)
	listed := n.cli(n.admin, "list").Stdout
	for _, want := range []string{"ask-to-remove", "lab", "box", "builder@3", "disk", `{"path":"/secret"}`} {
		if !strings.Contains(listed, " "+want+"\n") {
			t.Errorf("no %s in:\n%s", want, listed)
		}
	}
	id := n.approveThePending()
	otherRun := call("remove", "/secret")
	otherRun.Config = cases.JSON(`{"namespace":"lab","agent":"builder","version":4}`)
	n.want(otherRun, required)
	n.want(call("remove", "/other"), required)
	n.want(call("remove", "/secret"), allow)
	n.want(call("remove", "/secret"), required)

	if got := first.reviews(id) + ", " + n.reviews(id); got != "requested, approved" {
		t.Errorf("recorded %s", got)
	}
	var allows []string
	for _, record := range audittest.ReadDir(t, n.AuditDir) {
		if strings.Contains(fmt.Sprint(record), "/secret") {
			t.Errorf("arguments in %v", record)
		}
		if record["decision"] == allow {
			allows = append(allows, fmt.Sprint(record["decision_id"], record.Get("extensions.x_sluice.approvals"), record.Get("review_ref.reviewer_id")))
		}
	}
	decisionID := "dec_" + strings.ReplaceAll(id[:36], "-", "")
	if want := []string{decisionID + "[" + id + "] <nil>", decisionID + "<nil>ann"}; !slices.Equal(allows, want) {
		t.Errorf("recorded %q, want %q", allows, want)
	}
	if _, metrics := n.Get(t, "/metrics"); !strings.Contains(metrics, `sluice_approvals_total{state="used"} 1`) {
		t.Error("the use was not counted")
	}
}

func TestRejectionAndExpiry(t *testing.T) {
	t.Parallel()
	n := start(t, t.TempDir())
	n.want(call("remove", "/a"), required)
	id := n.pending(n.admin, 1)[0].ID
	n.decide(n.admin, "reject", id, "")
	n.want(call("remove", "/a"), "approval_rejected")
	n.decide(n.admin, "approve", id, "it is rejected")
	if got := n.reviews(id); got != "requested denied" {
		t.Errorf("recorded %s", got)
	}

	reason := strings.Fields(e2e.Evaluate(t, n.conn, call("format", "/")).GetReason())
	id = reason[len(reason)-1]
	e2e.Eventually(t, "the expiry to be recorded", func() bool { return n.reviews(id) == "requested expired" })
	n.decide(n.admin, "approve", id, "it is expired")
	n.want(call("format", "/"), required)
}

func TestEachRuleHasItsApprovers(t *testing.T) {
	t.Parallel()
	n := start(t, t.TempDir())
	n.want(call("remove", "/live/db"), required)
	ids := map[string]string{}
	for _, view := range n.pending(n.admin, 2) {
		ids[view.Rule] = view.ID
	}
	outsider, ops := n.token("ops", "admin", "bank"), n.token("ops", "viewer", "lab")
	n.pending(outsider, 0)
	n.decide("forged", "approve", ids["ask-to-remove"], "invalid bearer token")
	n.decide(outsider, "approve", ids["ask-before-live"], "no such approval")
	n.decide(n.admin, "approve", ids["ask-before-live"], "user:ops")
	n.decide(ops, "approve", ids["ask-to-remove"], "role:editor")
	n.decide(ops, "approve", ids["ask-before-live"], "")
	n.want(call("remove", "/live/db"), required)
	n.decide(n.token("bob", "editor", "lab"), "approve", ids["ask-to-remove"], "")
	n.want(call("remove", "/live/db"), allow)
}

func TestPolicyRule(t *testing.T) {
	t.Parallel()
	n := start(t, t.TempDir())
	deploy := func(url string) cases.Request { return cases.Request{URL: url, Body: call("deploy", "/app").Body} }
	n.want(deploy("https://staging.example/mcp"), required)
	n.approveThePending()
	n.want(deploy("https://production.example/mcp"), required)
	n.want(deploy("https://staging.example/mcp"), allow)
}

func TestEvaluationService(t *testing.T) {
	t.Parallel()
	socket := filepath.Join(t.TempDir(), "s")
	n := start(t, t.TempDir(), "--socket", socket)
	conn, err := grpc.NewClient("unix://"+socket, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	want := func(service string, decision pdpv1.Decision) {
		t.Helper()
		got, err := pdpv1.NewEvaluationServiceClient(conn).Evaluate(t.Context(), evaluation.Message(&pipeline.Request{
			SandboxID: "box",
			Direct:    &pipeline.Direct{HasResource: true, Class: "deploy", Arguments: []pipeline.Argument{{Name: "service", Value: service}}},
		}))
		if err != nil || got.GetDecision() != decision {
			t.Fatalf("%s: got %v (%v), want %v", service, got, err, decision)
		}
	}
	want("staging", pdpv1.Decision_DECISION_DENY)
	n.approveThePending()
	want("production", pdpv1.Decision_DECISION_DENY)
	want("staging", pdpv1.Decision_DECISION_ALLOW)
	want("staging", pdpv1.Decision_DECISION_DENY)
}

func TestApproverSeesWhatTheReceiverWillRead(t *testing.T) {
	t.Parallel()
	n := start(t, t.TempDir())
	const disguised = `{"method":"tools/call","params":{"name":"ping"},"delete":"all"}`
	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	if _, err := io.WriteString(packer, disguised); err != nil || packer.Close() != nil {
		t.Fatal(err)
	}
	request := cases.Request{
		URL: "https://tracker.example/issues?force=1", Body: packed.Bytes(), Headers: []cases.Header{{Name: "content-encoding", Value: "gzip"}},
	}
	n.want(request, required)
	if view := n.pending(n.admin, 1)[0]; view.Method != http.MethodPost || view.URL != request.URL || view.Body != disguised {
		t.Errorf("shown %+v", view)
	}
	n.approveThePending()
	n.want(request, allow)
}

func TestLimitsAndWebhook(t *testing.T) {
	t.Parallel()
	posts := make(chan string, 10)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		posts <- string(body)
	}))
	defer receiver.Close()
	n := start(t, t.TempDir(), "--max-open-approvals", "1", "--approval-webhook-url", receiver.URL)
	n.want(call("remove", strings.Repeat("x", 1<<20)), "approval_too_large")
	n.want(call("remove", "/secret"), required)
	n.want(call("remove", "/b"), "too_many_approvals")
	if post := <-posts; !strings.Contains(post, n.pending(n.admin, 1)[0].ID) || strings.Contains(post, "/secret") {
		t.Errorf("posted %s", post)
	}
}

func TestWithoutAStore(t *testing.T) {
	t.Parallel()
	result := e2e.Evaluate(t, e2e.Serve(t, policy...).Dial(t, "middleware"), call("remove", "/a"))
	if result.GetReasonCode() != required || !strings.Contains(result.GetReason(), "none can be given") {
		t.Errorf("got %v", result)
	}
}

func TestDatabasePasswordIsNotPrinted(t *testing.T) {
	t.Parallel()
	for _, url := range []string{"postgres://ann:hunter2@/db?host=" + t.TempDir(), "postgres://ann:hun%zz@ter2@localhost:port/db"} {
		got := e2e.Run(t, slices.Concat([]string{"serve", "--audit-log-dir", t.TempDir(), "--database-url", url}, policy)...)
		if got.Status != 2 || !strings.Contains(got.Stderr, "approval store") || strings.Contains(got.Stderr, "ter2") {
			t.Errorf("got %+v", got)
		}
	}
}

func TestOneOfAHundredRacingUsesRuns(t *testing.T) {
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) {
		shared := t.TempDir()
		race(t, start(t, shared), start(t, shared))
	})
	t.Run("postgres", func(t *testing.T) {
		url := approvaltest.DatabaseURL(t)
		file := filepath.Join(e2e.Files(t, map[string]string{"url": url + "\n"}), "url")
		race(t, start(t, t.TempDir(), "--database-url", url), start(t, t.TempDir(), "--database-url-file", file))
	})
}

func race(t *testing.T, nodes ...*node) {
	nodes[0].want(call("remove", "/a"), required)
	// The losers of each round ask for the next round's approval.
	for range 3 {
		nodes[1].approveThePending()
		var racers sync.WaitGroup
		var allowed atomic.Int32
		for i := range 100 {
			racers.Go(func() {
				if outcome := nodes[i%2].outcome(call("remove", "/a")); outcome == allow {
					allowed.Add(1)
				} else if outcome != required {
					t.Errorf("got %s", outcome)
				}
			})
		}
		if racers.Wait(); allowed.Load() != 1 {
			t.Fatalf("%d calls ran", allowed.Load())
		}
	}
}
