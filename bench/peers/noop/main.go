// Command noop is the transport's floor: it receives each request whole and
// allows it, without decoding it or writing a record.
package main

import (
	"context"
	"flag"
	"log"
	"net"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/mem"

	"github.com/sluice/sluice/internal/wire/middlewarev1"
	"github.com/sluice/sluice/internal/wire/pdpv1"
	"github.com/sluice/sluice/server"
)

const maxMessageBytes = 4_493_376

func main() {
	tuned := flag.Bool("tuned", false, "use sluice's own transport and runtime settings")
	certFile := flag.String("cert", "", "serve TLS with this certificate")
	keyFile := flag.String("key", "", "the certificate's key")
	flag.Parse()
	if flag.NArg() != 1 {
		log.Fatal("usage: noop [-tuned] [-cert FILE -key FILE] HOST:PORT|unix:PATH")
	}
	// An EvaluateResponse that allows has the same bytes.
	allow, err := (&middlewarev1.HttpRequestResult{Decision: middlewarev1.Decision_DECISION_ALLOW}).MarshalVT()
	if err != nil {
		log.Fatal(err)
	}
	listener, err := listen(flag.Arg(0))
	if err != nil {
		log.Fatal(err)
	}
	options := append(transport(*tuned), grpc.ForceServerCodecV2(rawCodec{mem.SliceBuffer(allow)}))
	if *certFile != "" {
		tls, err := credentials.NewServerTLSFromFile(*certFile, *keyFile)
		if err != nil {
			log.Fatal(err)
		}
		options = append(options, grpc.Creds(tls))
	}
	s := grpc.NewServer(options...)
	s.RegisterService(&grpc.ServiceDesc{
		ServiceName: pdpv1.EvaluationService_ServiceDesc.ServiceName,
		Methods:     []grpc.MethodDesc{{MethodName: "Evaluate", Handler: evaluate}},
	}, nil)
	s.RegisterService(&grpc.ServiceDesc{
		ServiceName: middlewarev1.SupervisorMiddleware_ServiceDesc.ServiceName,
		Methods:     []grpc.MethodDesc{{MethodName: "EvaluateHttpRequest", Handler: evaluate}},
	}, nil)
	log.Fatal(s.Serve(listener))
}

func listen(addr string) (net.Listener, error) {
	if path, isSocket := strings.CutPrefix(addr, "unix:"); isSocket {
		return net.Listen("unix", path)
	}
	return net.Listen("tcp", addr)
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
