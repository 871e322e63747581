// Command noop is the transport's floor: it receives each request whole and
// allows it, without decoding it or writing a record.
package main

import (
	"context"
	"flag"
	"log"
	"net"

	"google.golang.org/grpc"
	"google.golang.org/grpc/mem"

	"github.com/sluice/sluice/internal/wire/middlewarev1"
	"github.com/sluice/sluice/server"
)

const maxMessageBytes = 4_493_376

func main() {
	tuned := flag.Bool("tuned", false, "use sluice's own transport and runtime settings")
	flag.Parse()
	if flag.NArg() != 1 {
		log.Fatal("usage: noop [-tuned] ADDR")
	}
	allow, err := (&middlewarev1.HttpRequestResult{Decision: middlewarev1.Decision_DECISION_ALLOW}).MarshalVT()
	if err != nil {
		log.Fatal(err)
	}
	listener, err := net.Listen("tcp", flag.Arg(0))
	if err != nil {
		log.Fatal(err)
	}
	s := grpc.NewServer(append(transport(*tuned), grpc.ForceServerCodecV2(rawCodec{mem.SliceBuffer(allow)}))...)
	s.RegisterService(&grpc.ServiceDesc{
		ServiceName: middlewarev1.SupervisorMiddleware_ServiceDesc.ServiceName,
		Methods:     []grpc.MethodDesc{{MethodName: "EvaluateHttpRequest", Handler: evaluate}},
	}, nil)
	log.Fatal(s.Serve(listener))
}

func transport(tuned bool) []grpc.ServerOption {
	if tuned {
		server.TuneRuntime()
		return server.TransportOptions()
	}
	return []grpc.ServerOption{
		grpc.NumStreamWorkers(64),
		grpc.StaticStreamWindowSize(8 << 20),
		grpc.StaticConnWindowSize(16 << 20),
		grpc.MaxRecvMsgSize(maxMessageBytes),
	}
}

func evaluate(_ any, _ context.Context, receive func(any) error, _ grpc.UnaryServerInterceptor) (any, error) { //nolint:revive // gRPC fixes the order.
	return struct{}{}, receive(struct{}{})
}

// rawCodec drops what it reads, and always writes the same answer.
type rawCodec struct{ answer mem.Buffer }

func (rawCodec) Name() string                           { return "proto" }
func (c rawCodec) Marshal(any) (mem.BufferSlice, error) { return mem.BufferSlice{c.answer}, nil }
func (rawCodec) Unmarshal(mem.BufferSlice, any) error   { return nil }
