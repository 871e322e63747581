// Package middleware is the entrance for OpenShell: its supervisor middleware
// service, for generations A and B at once.
//
// Every refusal is a DENY result and never a gRPC error, which a sandbox policy
// with on_error: fail_open would let through. The one exception is a caller whose
// token does not hold.
package middleware

import (
	"context"
	"hash/maphash"
	"slices"
	"sync"
	"time"

	"golang.org/x/time/rate"
	"google.golang.org/grpc"

	pb "github.com/sluice/sluice/internal/wire/middlewarev1"
	"github.com/sluice/sluice/server/auth"
	"github.com/sluice/sluice/server/desk"
)

// Service answers OpenShell's gateway and supervisors.
type Service struct {
	pb.UnimplementedSupervisorMiddlewareServer
	pb.UnimplementedHttpResponsePreReturnServer
	desk     *desk.Desk
	configs  configCache
	calls    sync.Pool
	watchdog watchdog

	questions    questions
	listWarnings rate.Sometimes

	stopping    context.Context
	endSessions context.CancelFunc
}

// Register adds the service to a server that uses wire.Codec. Call Run while it serves.
func Register(server grpc.ServiceRegistrar, d *desk.Desk) *Service {
	s := &Service{desk: d, configs: newConfigCache(), listWarnings: rate.Sometimes{Interval: time.Minute}}
	s.questions.seed = maphash.MakeSeed()
	s.calls.New = func() any { return &call{service: s, expired: make(chan struct{}, 1)} }
	s.stopping, s.endSessions = context.WithCancel(context.Background())
	// A generated handler reads a whole message before it can refuse it, so each
	// kind of evaluation gets a handler that does its own reading. The wire is the same.
	const evaluate = "EvaluateHttpRequest"
	description := pb.SupervisorMiddleware_ServiceDesc
	description.Methods = slices.DeleteFunc(slices.Clone(description.Methods), func(m grpc.MethodDesc) bool { return m.MethodName == evaluate })
	description.Streams = []grpc.StreamDesc{
		{StreamName: evaluate, Handler: s.evaluate},
		{StreamName: "EvaluateWebSocketSession", Handler: s.followSession, ClientStreams: true, ServerStreams: true},
	}
	server.RegisterService(&description, s)
	responses := pb.HttpResponsePreReturn_ServiceDesc
	responses.Streams = []grpc.StreamDesc{{StreamName: "Evaluate", Handler: s.followResponse, ClientStreams: true, ServerStreams: true}}
	server.RegisterService(&responses, s)
	return s
}

// Run ends the calls whose senders stall, until ctx ends.
func (s *Service) Run(ctx context.Context) { s.watchdog.run(ctx) }

// EndSessions ends each WebSocket session and event stream once its present message
// is answered. A graceful stop would otherwise wait for the sandboxes to hang up.
func (s *Service) EndSessions() { s.endSessions() }

// Admits reports whether that kind of caller has any business calling a method.
func Admits(kind auth.Kind, method string) bool {
	switch method {
	case pb.SupervisorMiddleware_ValidateConfig_FullMethodName:
		return kind == auth.Gateway
	case pb.SupervisorMiddleware_EvaluateHttpRequest_FullMethodName, pb.SupervisorMiddleware_EvaluateWebSocketSession_FullMethodName,
		pb.HttpResponsePreReturn_Evaluate_FullMethodName:
		return kind == auth.Supervisor
	}
	return true // both call Describe, and gRPC refuses anything else
}
