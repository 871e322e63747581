package server

import (
	"context"
	"fmt"
	"net"

	"google.golang.org/grpc"

	"github.com/sluice/sluice/internal/wire"
)

// The names of the listeners.
const (
	Middleware  = "middleware"
	Interceptor = "interceptor"
	Evaluation  = "evaluation"
	HTTP        = "http"
)

// Listener is one bound entrance.
type Listener struct {
	Name string
	net.Listener
	serve func(net.Listener) error
	// stop lets calls finish until its context ends.
	stop func(context.Context)
}

// Addr returns the address of the listener of that name, or "" if it is off.
func (s *Server) Addr(name string) string {
	for _, listener := range s.Listeners {
		if listener.Name == name {
			return listener.Addr().String()
		}
	}
	return ""
}

func listenTCP(name, addr string) (net.Listener, error) {
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		return nil, fmt.Errorf("%s listener: %w", name, err)
	}
	return listener, nil
}

// addGRPC returns the server that will answer on a listener, for services to register with.
func (s *Server) addGRPC(name string, listener net.Listener, options ...grpc.ServerOption) *grpc.Server {
	server := grpc.NewServer(append(append(TransportOptions(), grpc.ForceServerCodecV2(wire.Codec())), options...)...)
	s.Listeners = append(s.Listeners, Listener{name, listener, server.Serve, func(ctx context.Context) {
		defer context.AfterFunc(ctx, server.Stop)()
		server.GracefulStop()
	}})
	return server
}

func (s *Server) stopListeners() {
	s.stopping.Store(true)
	drain, cancel := context.WithTimeout(context.Background(), drainTimeout)
	defer cancel()
	for _, listener := range s.Listeners {
		listener.stop(drain)
		listener.Close() // in case it never began to serve
	}
}
