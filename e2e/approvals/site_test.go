package approvals

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc"

	"github.com/sluice/sluice/author/cases"
	"github.com/sluice/sluice/e2e"
	"github.com/sluice/sluice/internal/audit/audittest"
	pb "github.com/sluice/sluice/internal/wire/middlewarev1"
	"github.com/sluice/sluice/server/approvals"
)

func TestMain(m *testing.M) { e2e.Main(m) }

const (
	allow    = "allow"
	required = "approval_required"
)

var policy = slices.Concat([]string{"--bundle-path", "testdata/bundle", "--unsigned"}, e2e.InsecureMiddleware)

// node is a server with a state directory, and an admin of it.
type node struct {
	*e2e.Server
	t               *testing.T
	conn            *grpc.ClientConn
	stateDir, admin string
}

func start(t *testing.T, stateDir string, flags ...string) *node {
	t.Helper()
	server := e2e.Serve(t, slices.Concat(policy, []string{"--state-dir", stateDir}, flags)...)
	n := &node{Server: server, t: t, conn: server.Dial(t, "middleware"), stateDir: stateDir}
	n.admin = n.token("ann", "admin", "")
	return n
}

func (n *node) token(user, role, namespace string) string {
	issued := e2e.Run(n.t, "token", "person", "--state-dir", n.stateDir, "--user", user, "--role", role, "--namespace", namespace)
	return strings.TrimSpace(issued.Stdout)
}

func (n *node) cli(token string, args ...string) e2e.Result {
	return e2e.Run(n.t, slices.Concat([]string{"approvals"}, args, []string{"--url", "http://" + n.Addr("http"), "--token", token})...)
}

// decide wants success or, if one is given, that refusal.
func (n *node) decide(token, verb, id, refusal string) {
	n.t.Helper()
	if got := n.cli(token, verb, id); (got.Status == 0) != (refusal == "") || !strings.Contains(got.Stderr, refusal) {
		n.t.Fatalf("%s: got %+v, want refusal %q", verb, got, refusal)
	}
}

func (n *node) pending(token string, want int) (views []approvals.View) {
	n.t.Helper()
	listed := n.cli(token, "list", "--json")
	if err := json.Unmarshal([]byte(listed.Stdout), &views); err != nil || len(views) != want {
		n.t.Fatalf("got %+v (%v), want %d approvals", listed, err, want)
	}
	return views
}

func (n *node) approveThePending() string {
	n.t.Helper()
	id := n.pending(n.admin, 1)[0].ID
	n.decide(n.admin, "approve", id, "")
	return id
}

func (n *node) outcome(request cases.Request) string {
	result := e2e.Evaluate(n.t, n.conn, request)
	if result.GetDecision() == pb.Decision_DECISION_ALLOW {
		return allow
	}
	return result.GetReasonCode()
}

func (n *node) want(request cases.Request, want string) {
	n.t.Helper()
	if got := n.outcome(request); got != want {
		n.t.Fatalf("got %s, want %s\n%s", got, want, n.Log())
	}
}

// reviews returns the statuses that the audit log has for an approval.
func (n *node) reviews(id string) string {
	var statuses []string
	for _, record := range audittest.ReadDir(n.t, n.AuditDir) {
		if record.Get("review_ref.review_id") == id {
			statuses = append(statuses, record.Get("review_ref.status").(string))
		}
	}
	return strings.Join(statuses, " ")
}

var lastID atomic.Int64

// call has a new JSON-RPC id each time, as a retry does.
func call(tool, path string) cases.Request {
	return cases.Request{
		URL: "https://disk.example/mcp", Config: cases.JSON(`{"namespace":"lab","agent":"builder","version":3}`),
		Body: fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":%q,"arguments":{"path":%q}}}`, lastID.Add(1), tool, path),
	}
}
