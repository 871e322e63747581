// Package demo serves the starter bundle and shows what it decides.
package demo

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/sluice/sluice/author/cases"
	"github.com/sluice/sluice/compile/bundle"
	"github.com/sluice/sluice/examples"
	"github.com/sluice/sluice/govern"
	pb "github.com/sluice/sluice/internal/wire/middlewarev1"
	"github.com/sluice/sluice/server"
)

const freePort = "127.0.0.1:0"

// Run sends the starter bundle its sample requests, and prints each decision.
// Unless once is set, it then serves until ctx ends.
func Run(ctx context.Context, out io.Writer, once bool) error {
	starter, err := fs.Sub(examples.FS, "starter")
	if err != nil {
		return err
	}
	revision, err := govern.Compile(bundle.ReadDir(starter, "examples/starter"))
	if err != nil {
		return err
	}
	samples, err := cases.LoadFS(starter, "starter.cases.yaml")
	if err != nil {
		return err
	}
	auditDir, err := os.MkdirTemp("", "sluice-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(auditDir)
	s, err := server.New(server.Config{
		Keeper:     govern.Fixed(revision, nil),
		Audit:      server.AuditConfig{Dir: auditDir},
		Middleware: server.Endpoint{Addr: freePort, Insecure: true},
		HTTPAddr:   freePort,
	})
	if err != nil {
		return err
	}
	serving, stop := context.WithCancel(ctx)
	defer stop()
	served := make(chan error, 1)
	go func() { served <- s.Serve(serving) }()

	fmt.Fprintf(out, "Serving the starter bundle (%d Cedar statements), and asking it over gRPC as OpenShell would.\n\n", revision.Size())
	if err = send(ctx, out, s.Addr(server.Middleware), samples.Cases); err != nil || once {
		stop()
	} else {
		fmt.Fprintf(out, nextSteps, s.Addr(server.Middleware), s.Addr(server.HTTP), auditDir)
	}
	return errors.Join(err, <-served)
}

const nextSteps = `
Still serving; press Ctrl-C to stop.
  middleware  %s
  metrics     http://%s/metrics
  audit log   %s (deleted on exit)

To make the policy your own, copy examples/starter and see: sluice serve --help
`

func send(ctx context.Context, out io.Writer, addr string, samples []cases.Case) error {
	conn, err := grpc.NewClient(addr, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy())
	if err != nil {
		return err
	}
	defer conn.Close()
	client := pb.NewSupervisorMiddlewareClient(conn)
	var unexpected []error
	for i, sample := range samples {
		evaluation, err := sample.Request.Evaluation("demo-sandbox", fmt.Sprint("demo-", i+1))
		if err != nil {
			return err
		}
		result, err := client.EvaluateHttpRequest(ctx, evaluation)
		if err != nil {
			return err
		}
		show(out, sample.Name, result)
		if err := sample.Want.Check(result); err != nil {
			unexpected = append(unexpected, fmt.Errorf("%s: %w", sample.Name, err))
		}
	}
	return errors.Join(unexpected...)
}

func show(out io.Writer, name string, result *pb.HttpRequestResult) {
	switch {
	case result.GetDecision() != pb.Decision_DECISION_ALLOW:
		fmt.Fprintf(out, "deny     %s\n           %s: %s\n", name, result.GetReasonCode(), result.GetReason())
	case result.GetHasBody():
		fmt.Fprintf(out, "rewrite  %s\n           %s\n", name, result.GetBody())
	default:
		fmt.Fprintf(out, "allow    %s\n", name)
	}
}
