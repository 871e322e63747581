package server

import (
	"google.golang.org/grpc"

	"github.com/sluice/sluice/internal/audit"
	"github.com/sluice/sluice/server/middleware"
)

// Endpoint is a listener that OpenShell calls.
type Endpoint struct {
	Addr string
	// Insecure serves it without TLS or a check of the caller.
	Insecure bool
}

// extension is a bound Endpoint.
type extension struct {
	server *grpc.Server
	log    *audit.Log
	// audience is the one that callers' tokens must name, or empty without tokens.
	audience string
}

// openExtension binds an endpoint. Every call to it has had its caller checked.
func (s *Server) openExtension(name string, endpoint Endpoint, component audit.Component) (extension, error) {
	log, err := s.log(component)
	if err != nil {
		return extension{}, err
	}
	listener, err := listenTCP(name, endpoint.Addr)
	if err != nil {
		return extension{}, err
	}
	return extension{server: s.addGRPC(name, listener), log: log}, nil
}

func (s *Server) openMiddleware() error {
	if s.config.Middleware.Addr == "" {
		return nil
	}
	e, err := s.openExtension(Middleware, s.config.Middleware, audit.Middleware)
	if err != nil {
		return err
	}
	middleware.Register(e.server, s.office.Desk(Middleware, e.log))
	return nil
}
