// Command plain is the decision server that a Go engineer would write first:
// grpc-go with its defaults, encoding/json, regexp, a cedar-go policy set for
// each rule, and one audit line for each decision. It knows only as much of the
// bundle format as the benchmark's workloads use.
package main

import (
	"context"
	"log"
	"net"
	"os"
	"time"

	"google.golang.org/grpc"

	"github.com/sluice/sluice/compile/bundle"
	"github.com/sluice/sluice/internal/wire/middlewarev1"
)

func main() {
	if len(os.Args) != 4 {
		log.Fatal("usage: plain ADDR BUNDLE AUDIT-FILE")
	}
	m, err := newMiddleware(os.Args[2], os.Args[3])
	if err != nil {
		log.Fatal(err)
	}
	listener, err := net.Listen("tcp", os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	server := grpc.NewServer()
	middlewarev1.RegisterSupervisorMiddlewareServer(server, m)
	log.Fatal(server.Serve(listener))
}

type middleware struct {
	middlewarev1.UnimplementedSupervisorMiddlewareServer
	annotators annotators
	rules      []rule
	effects    effects
	audit      *os.File
}

func newMiddleware(bundleDir, auditFile string) (*middleware, error) {
	b, err := bundle.Open(bundleDir, nil, time.Now())
	if err != nil {
		return nil, err
	}
	m := &middleware{effects: newEffects(b)}
	if m.annotators, err = newAnnotators(b); err != nil {
		return nil, err
	}
	if m.rules, err = newRules(b); err != nil {
		return nil, err
	}
	m.audit, err = os.OpenFile(auditFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	return m, err
}

// EvaluateHttpRequest decides one request and records the decision.
func (m *middleware) EvaluateHttpRequest( //nolint:revive // The schema fixes the name.
	_ context.Context, request *middlewarev1.HttpRequestEvaluation,
) (*middlewarev1.HttpRequestResult, error) {
	b, err := readBody(request)
	if err != nil {
		return nil, err
	}
	annotations := m.annotators.annotate(b)
	denial, fired := judge(m.rules, newCedarRequest(request.GetTarget(), b.call, annotations), b.call)

	result := &middlewarev1.HttpRequestResult{Decision: middlewarev1.Decision_DECISION_ALLOW}
	if denial != "" {
		result.Decision, result.ReasonCode, result.Reason = middlewarev1.Decision_DECISION_DENY, "policy_denied", denial
	}
	if err := m.effects.apply(fired, b, m.annotators, annotations, result); err != nil {
		return nil, err
	}
	return result, writeRecord(m.audit, request, b.call, result)
}
