// Package evaluation is the entrance for programs on the same machine: APF's
// EvaluationService, on a Unix socket that admits one user.
//
// Every refusal is a DENY and never a gRPC error.
package evaluation

import (
	"context"
	"sync"

	"google.golang.org/grpc"

	"github.com/sluice/sluice/internal/bufpool"
	"github.com/sluice/sluice/internal/wire"
	"github.com/sluice/sluice/internal/wire/pdpv1"
	"github.com/sluice/sluice/pipeline"
	"github.com/sluice/sluice/server/desk"
	"github.com/sluice/sluice/server/pool"
)

type service struct {
	desk  *desk.Desk
	calls sync.Pool
}

// Register adds the service to a server that uses wire.Codec.
func Register(server grpc.ServiceRegistrar, d *desk.Desk) {
	s := &service{desk: d, calls: sync.Pool{New: func() any { return new(call) }}}
	// A generated handler would answer a message that it cannot read with an error,
	// so this one does its own reading. The wire is the same.
	server.RegisterService(&grpc.ServiceDesc{
		ServiceName: pdpv1.EvaluationService_ServiceDesc.ServiceName,
		Streams:     []grpc.StreamDesc{{StreamName: "Evaluate", Handler: s.evaluate}},
	}, nil)
}

// call is the working memory of one evaluation.
type call struct {
	desk.Call
	direct pipeline.Direct
	// memory pays for a large message, whose sandbox is unknown until it has been read.
	memory   pool.Ticket
	frames   wire.Frames
	message  *[]byte
	response pdpv1.EvaluateResponse
}

func (s *service) evaluate(_ any, stream grpc.ServerStream) error {
	c := s.calls.Get().(*call)
	defer s.recycle(c)
	c.Request.Direct = &c.direct
	err := c.receive(stream.Context(), s.desk.Pool)
	if err == nil {
		err = decode(*c.message, &c.Request)
	}
	code, isRefusal := desk.CodeOf(err)
	if err != nil && !isRefusal {
		return err // the caller went before it had asked
	}
	var decision *pipeline.Decision
	switch {
	case !s.desk.Admit(&c.Call, c.Request.SandboxID) || code == pipeline.CapacityExceeded:
		decision = c.Shed()
	case isRefusal:
		decision = c.Refuse(code)
	default:
		// The caller may hang up and act regardless, so its decision is recorded all the same.
		decision = c.Decide(context.Background())
	}
	toResponse(decision, c.Snapshot(), &c.response)
	return stream.SendMsg(&c.response)
}

func (s *service) recycle(c *call) {
	c.Close()
	c.memory.Return()
	clear(c.direct.Arguments)
	c.direct = pipeline.Direct{Arguments: c.direct.Arguments[:0]}
	c.response.Reason, c.frames = "", wire.Frames{}
	if c.message != nil {
		bufpool.Put(c.message)
		c.message = nil
	}
	s.calls.Put(c)
}
