// Package stress sends one server the costliest input that it can be sent, from
// several sandboxes at once, and checks its answers and its peak memory.
package stress

import (
	"context"
	"flag"
	"fmt"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/sluice/sluice/e2e"
	pb "github.com/sluice/sluice/internal/wire/middlewarev1"
	"github.com/sluice/sluice/loadtest/process"
)

var full = flag.Bool("full", false, "use more sandboxes, and wait for the server to end stalled calls")

const mib = 1 << 20

func TestMain(m *testing.M) { e2e.Main(m) }

// crowd returns the sandboxes that misbehave, each once for every call that it has under way.
func crowd() (sandboxes []string) {
	count, calls := 2, 1
	if *full {
		count, calls = 6, 4
	}
	for i := range count * calls {
		sandboxes = append(sandboxes, fmt.Sprint("rough-", i%count))
	}
	return sandboxes
}

func TestCostlyBodies(t *testing.T) {
	s := serve(t)
	conn := s.dial()
	for _, body := range costlyBodies(t) {
		start := time.Now()
		var calls sync.WaitGroup
		for _, sandbox := range crowd() {
			calls.Go(func() {
				if got := evaluate(t.Context(), conn, sandbox, body.coding, body.data); got != body.want {
					t.Errorf("%s: got %s, want %s", body.name, got, body.want)
				}
			})
		}
		calls.Wait()
		t.Logf("%s: %d calls in %v, peak %d MiB", body.name, len(crowd()), time.Since(start).Round(time.Millisecond), s.peak()/mib)
	}
}

// server is a sluice that also answers an ordinary sandbox until the test ends.
type server struct {
	*process.Process
	t    *testing.T
	addr string
}

func serve(t *testing.T) *server {
	addr, err := process.FreeAddr()
	must(t, err)
	s := &server{t: t, addr: addr}
	s.Process, err = process.Start(t.Context(), e2e.Command(context.Background(), "serve",
		"--bundle-path", e2e.Path("examples", "starter"), "--unsigned", "--audit-log-dir", t.TempDir(),
		"--openshell-middleware-addr", addr, "--openshell-middleware-allow-insecure-transport"), addr)
	must(t, err)
	t.Cleanup(func() { must(t, s.Stop()) })
	conn := s.dial()
	var ordinary sync.WaitGroup
	ordinary.Go(func() { s.keepAsking(conn, "small", "allow", call("read_file", `{"path":"/workspace/a"}`)) })
	ordinary.Go(func() { s.keepAsking(conn, "denied", "policy_denied", call("erase", "{}")) })
	ordinary.Go(func() { s.keepAsking(conn, "large", "allow", []byte(strings.Repeat("lorem ipsum ", 10_000))) })
	t.Cleanup(func() {
		ordinary.Wait()
		if t.Logf("peak %d MiB", s.peak()/mib); s.peak() > memoryCap() {
			t.Errorf("that is over %d MiB", memoryCap()/mib)
		}
	})
	return s
}

// memoryCap allows for the race detector, which takes up to ten times the memory.
func memoryCap() int64 {
	const limit = 512 * mib
	if info, _ := debug.ReadBuildInfo(); slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return 10 * limit
	}
	return limit
}

func (s *server) keepAsking(conn *grpc.ClientConn, name, want string, body []byte) {
	var slowest time.Duration
	calls := 0
	for ; calls == 0 || s.t.Context().Err() == nil; calls++ {
		start := time.Now()
		if got := evaluate(context.Background(), conn, "ordinary", "identity", body); got != want {
			s.t.Errorf("an ordinary %s request got %s, want %s", name, got, want)
			return
		}
		slowest = max(slowest, time.Since(start))
		time.Sleep(20 * time.Millisecond)
	}
	s.t.Logf("%d ordinary %s requests, the slowest in %v", calls, name, slowest.Round(time.Millisecond))
}

func (s *server) peak() int64 {
	usage, err := s.Usage()
	must(s.t, err)
	return usage.PeakRSS
}

func (s *server) dial(options ...grpc.DialOption) *grpc.ClientConn {
	conn, err := grpc.NewClient("passthrough:///"+s.addr, append(options, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())...)
	must(s.t, err)
	s.t.Cleanup(func() { conn.Close() })
	return conn
}

func evaluate(ctx context.Context, conn *grpc.ClientConn, sandbox, coding string, body []byte) string {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	return outcome(pb.NewSupervisorMiddlewareClient(conn).EvaluateHttpRequest(ctx, &pb.HttpRequestEvaluation{
		Phase:   pb.SupervisorMiddlewarePhase_SUPERVISOR_MIDDLEWARE_PHASE_PRE_CREDENTIALS,
		Context: &pb.RequestContext{SandboxId: sandbox},
		Target:  &pb.HttpRequestTarget{Scheme: "https", Host: "mcp.example", Port: 443, Method: "POST", Path: "/mcp"},
		Headers: []*pb.HttpHeader{{Name: "content-encoding", Value: coding}},
		Body:    body,
	}))
}

// outcome is an error's text, "allow" or the reason code.
func outcome(result *pb.HttpRequestResult, err error) string {
	switch {
	case err != nil:
		return err.Error()
	case result.GetDecision() == pb.Decision_DECISION_ALLOW:
		return "allow"
	default:
		return result.GetReasonCode()
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
