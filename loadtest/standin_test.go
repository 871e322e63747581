package loadtest

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"testing"

	"google.golang.org/grpc"

	"github.com/sluice/sluice/internal/wire/middlewarev1"
)

// TestMain lets the test binary play "sluice serve" when a Plan starts it so.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "serve" {
		if err := serveAsChild(os.Args[2:]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(unloadableStatus)
		}
		return
	}
	m.Run()
}

func serveAsChild(args []string) error {
	flags := map[string]string{}
	for _, arg := range args {
		name, value, _ := strings.Cut(arg, "=")
		flags[name] = value
	}
	if os.Getenv("SLUICE_HTTP_ADDR") != "" {
		return fmt.Errorf("inherited the operator's settings")
	}
	if entries, _ := os.ReadDir(flags["--bundle-path"]); len(entries) == 0 {
		return fmt.Errorf("no documents in %q", args)
	}
	if err := os.Mkdir(flags["--audit-log-dir"], 0o700); err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	listener, err := net.Listen("tcp", flags["--openshell-middleware-addr"])
	if err != nil {
		return err
	}
	server := newStandIn(func(_ context.Context, request *middlewarev1.HttpRequestEvaluation) *middlewarev1.HttpRequestResult {
		if request.Target.Path == "/crash" {
			panic("asked to crash")
		}
		return allow
	})
	context.AfterFunc(ctx, server.Stop)
	return server.Serve(listener)
}

type decider func(context.Context, *middlewarev1.HttpRequestEvaluation) *middlewarev1.HttpRequestResult

func allowAll(context.Context, *middlewarev1.HttpRequestEvaluation) *middlewarev1.HttpRequestResult {
	return allow
}

// standIn is a middleware on stock grpc-go and protobuf, so that it shares none of
// the generator's shortcuts.
type standIn struct {
	middlewarev1.UnimplementedSupervisorMiddlewareServer
	decide decider
}

//nolint:revive // the schema names the method
func (s standIn) EvaluateHttpRequest(ctx context.Context, request *middlewarev1.HttpRequestEvaluation) (*middlewarev1.HttpRequestResult, error) {
	return s.decide(ctx, request), nil
}

func newStandIn(decide decider) *grpc.Server {
	server := grpc.NewServer(grpc.MaxRecvMsgSize(maxMessageBytes))
	middlewarev1.RegisterSupervisorMiddlewareServer(server, standIn{decide: decide})
	return server
}

// startStandIn serves until the test ends, and returns the address.
func startStandIn(t *testing.T, decide decider) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := newStandIn(decide)
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(server.Stop)
	return listener.Addr().String()
}
