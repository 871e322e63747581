// Package middleware is the entrance for OpenShell: its supervisor middleware
// service, for generations A and B at once.
//
// Every refusal is a DENY result and never a gRPC error, which a sandbox policy
// with on_error: fail_open would let through.
package middleware

import (
	"context"
	"errors"
	"sync"

	"google.golang.org/grpc"

	"github.com/sluice/sluice/internal/bufpool"
	pb "github.com/sluice/sluice/internal/wire/middlewarev1"
	"github.com/sluice/sluice/pipeline"
	"github.com/sluice/sluice/server/desk"
)

// service answers OpenShell's gateway and supervisors.
type service struct {
	pb.UnimplementedSupervisorMiddlewareServer
	desk    *desk.Desk
	configs configCache
	calls   sync.Pool
}

// Register adds the service to a server that uses wire.Codec.
func Register(server *grpc.Server, d *desk.Desk) {
	s := &service{desk: d, configs: newConfigCache(), calls: sync.Pool{New: func() any { return new(call) }}}
	// A generated unary handler reads a whole message before it can refuse it, so
	// evaluations get a stream handler. The wire is the same.
	const evaluate = "EvaluateHttpRequest"
	description := pb.SupervisorMiddleware_ServiceDesc
	description.Methods = nil
	for _, method := range pb.SupervisorMiddleware_ServiceDesc.Methods {
		if method.MethodName != evaluate {
			description.Methods = append(description.Methods, method)
		}
	}
	description.Streams = append([]grpc.StreamDesc{{StreamName: evaluate, Handler: s.evaluate}}, description.Streams...)
	server.RegisterService(&description, s)
}

// call is the working memory of one evaluation.
type call struct {
	desk.Call
	header     [messageHeaderBytes]byte
	buffer     *[]byte
	evaluation pb.HttpRequestEvaluation
	result     pb.HttpRequestResult
}

func (s *service) evaluate(_ any, stream grpc.ServerStream) error {
	c := s.calls.Get().(*call)
	defer s.recycle(c)
	message, err := s.receive(c, stream)
	var decision *pipeline.Decision
	if refusal, refused := errors.AsType[refusal](err); refused {
		decision = c.refuse(pipeline.Code(refusal))
	} else if errors.Is(err, errAnswered) {
		return nil
	} else if err != nil {
		return err // the caller has gone
	} else {
		decision = s.decide(stream.Context(), c, message)
	}
	return c.answer(stream, decision)
}

func (s *service) decide(ctx context.Context, c *call, message []byte) *pipeline.Decision {
	code := s.decode(message, &c.evaluation)
	if refusal := ToRequest(&c.evaluation, &c.Request); code == "" {
		code = refusal
	}
	if code != "" {
		return c.Refuse(code)
	}
	return c.Decide(ctx)
}

func (c *call) refuse(code pipeline.Code) *pipeline.Decision {
	if code == pipeline.CapacityExceeded {
		return c.Shed()
	}
	return c.Refuse(code)
}

func (c *call) answer(stream grpc.ServerStream, decision *pipeline.Decision) error {
	ToResult(decision, &c.result)
	return stream.SendMsg(&c.result)
}

func (s *service) recycle(c *call) {
	c.Close()
	c.evaluation.Body = nil // ResetVT would keep it, and with it the buffer
	c.evaluation.ResetVT()
	c.result.Body, c.result.Reason = nil, ""
	if c.buffer != nil {
		bufpool.Put(c.buffer)
		c.buffer = nil
	}
	s.calls.Put(c)
}
