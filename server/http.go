package server

import (
	"context"
	"errors"
	"time"

	"github.com/sluice/sluice/server/httpapi"
)

func (s *Server) openHTTP() error {
	if s.config.HTTPAddr == "" {
		return nil
	}
	listener, err := listenTCP(HTTP, s.config.HTTPAddr)
	if err != nil {
		return err
	}
	server := (&httpapi.API{Metrics: s.office.Metrics, Ready: s.ready}).Server()
	s.Listeners = append(s.Listeners, Listener{HTTP, listener, server.Serve, func(ctx context.Context) {
		// Probes and scrapes take no time, so a connection still open is only idle.
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_ = server.ShutdownWithContext(ctx)
	}})
	return nil
}

func (s *Server) ready() error {
	if s.stopping.Load() {
		return errors.New("shutting down")
	}
	return nil
}
