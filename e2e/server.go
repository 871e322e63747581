package e2e

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/sluice/sluice/author/cases"
	pb "github.com/sluice/sluice/internal/wire/middlewarev1"
)

// InsecureMiddleware are the flags for a plaintext middleware on a free port.
var InsecureMiddleware = []string{"--openshell-middleware-addr", "127.0.0.1:0", "--openshell-middleware-allow-insecure-transport"}

// Server is a running sluice serve, which ends with the test.
type Server struct {
	*exec.Cmd
	// AuditDir is set by Serve.
	AuditDir string

	mu     sync.Mutex
	log    bytes.Buffer
	exited chan struct{}
}

// Serve starts a server with those flags and a new audit directory.
func Serve(t testing.TB, flags ...string) *Server {
	t.Helper()
	auditDir := t.TempDir()
	s := Start(t, Command(context.Background(), append([]string{"serve", "--audit-log-dir", auditDir}, flags...)...))
	s.AuditDir = auditDir
	return s
}

// Start runs a serve command with an HTTP listener added, and waits until it listens.
func Start(t testing.TB, cmd *exec.Cmd) *Server {
	t.Helper()
	s := &Server{Cmd: cmd, exited: make(chan struct{})}
	cmd.Args, cmd.Stderr = append(cmd.Args, "--http-addr", "127.0.0.1:0"), s
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	go func() {
		_ = cmd.Wait() // ProcessState tells
		close(s.exited)
	}()
	t.Cleanup(func() {
		if s.Stop(syscall.SIGKILL); strings.Contains(s.Log(), "DATA RACE") {
			t.Error(s.Log())
		}
	})
	Eventually(t, "the server to listen", func() bool {
		select {
		case <-s.exited:
			t.Fatalf("the server exited:\n%s", s.Log())
		default:
		}
		return s.Addr("http") != "" // the last to be announced
	})
	return s
}

// Write collects the server's log.
func (s *Server) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log.Write(p)
}

// Log returns what the server has logged.
func (s *Server) Log() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.log.String()
}

// Addr returns the address of the listener of that name.
func (s *Server) Addr(listener string) string {
	if found := regexp.MustCompile(`msg=listening for=` + listener + ` addr=(\S+)\n`).FindStringSubmatch(s.Log()); found != nil {
		return found[1]
	}
	return ""
}

// Stop signals the server, waits for it to exit, and returns its status.
func (s *Server) Stop(signal syscall.Signal) int {
	_ = s.Process.Signal(signal) // it may have exited already
	<-s.exited
	return s.ProcessState.ExitCode()
}

// Get fetches a path from the HTTP listener.
func (s *Server) Get(t testing.TB, path string) (status int, body string) {
	t.Helper()
	response, err := http.Get("http://" + s.Addr("http") + path)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return response.StatusCode, string(content)
}

// Dial connects to a gRPC listener, in plaintext unless the options say otherwise.
func (s *Server) Dial(t testing.TB, listener string, options ...grpc.DialOption) *grpc.ClientConn {
	t.Helper()
	conn, err := grpc.NewClient("passthrough:///"+s.Addr(listener), append([]grpc.DialOption{
		grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithDefaultCallOptions(grpc.MaxCallRecvMsgSize(8 << 20)),
		grpc.WithNoProxy(),
	}, options...)...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { conn.Close() })
	return conn
}

// Evaluate sends one request to the middleware, from the sandbox "box".
func Evaluate(t testing.TB, conn *grpc.ClientConn, request cases.Request) *pb.HttpRequestResult {
	t.Helper()
	evaluation, err := request.Evaluation("box", "request-1")
	if err != nil {
		t.Fatal(err)
	}
	result, err := pb.NewSupervisorMiddlewareClient(conn).EvaluateHttpRequest(t.Context(), evaluation)
	if err != nil {
		t.Fatal(err)
	}
	return result
}
