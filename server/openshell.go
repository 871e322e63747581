package server

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/grpc"

	"github.com/sluice/sluice/internal/audit"
	"github.com/sluice/sluice/server/auth"
	"github.com/sluice/sluice/server/middleware"
)

// Endpoint is a listener that OpenShell calls.
type Endpoint struct {
	Addr string
	// Files are needed unless it is Insecure.
	Files auth.Files
	// Insecure serves it without TLS or a check of the caller.
	Insecure bool
}

// extension is a bound Endpoint.
type extension struct {
	server *grpc.Server
	log    *audit.Log
	// audience is the one that callers' tokens must name at the start, or empty without tokens.
	audience string
}

// openExtension binds an endpoint. Every call to it has had its caller checked.
func (s *Server) openExtension(name string, endpoint Endpoint, component audit.Component) (e extension, err error) {
	if e.log, err = s.log(component); err != nil {
		return extension{}, err
	}
	var options []grpc.ServerOption
	if endpoint.Insecure {
		slog.Warn("serving without TLS or a check of the caller", "for", name)
	} else {
		guard, err := s.guard(name, endpoint.Files, e.log)
		if err != nil {
			return extension{}, fmt.Errorf("%s listener: %w", name, err)
		}
		options, e.audience = guard.ServerOptions(), guard.Audience()
		s.tasks = append(s.tasks, guard.Run)
	}
	listener, err := listenTCP(name, endpoint.Addr)
	if err != nil {
		return extension{}, err
	}
	e.server = s.addGRPC(name, listener, options...)
	return e, nil
}

// guard admits only the gateway, except to the middleware.
func (s *Server) guard(name string, files auth.Files, log *audit.Log) (*auth.Guard, error) {
	config := auth.Config{
		Files: files, Admits: auth.GatewayOnly, Log: log,
		Metrics: prometheus.WrapRegistererWith(prometheus.Labels{"entrance": name}, s.office.Metrics),
	}
	if name == Middleware {
		config.Admits = middleware.Admits
	}
	return auth.NewGuard(config)
}

func (s *Server) openMiddleware() error {
	if s.config.Middleware.Addr == "" {
		return nil
	}
	e, err := s.openExtension(Middleware, s.config.Middleware, audit.Middleware)
	if err != nil {
		return err
	}
	service := middleware.Register(e.server, s.office.Desk(Middleware, e.log))
	s.tasks = append(s.tasks, service.Run)
	listener := &s.Listeners[len(s.Listeners)-1]
	drain := listener.stop
	listener.stop = func(ctx context.Context) {
		service.EndSessions()
		drain(ctx)
	}
	return nil
}
