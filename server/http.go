package server

import (
	"context"
	"errors"
	"time"

	"github.com/sluice/sluice/internal/audit"
	"github.com/sluice/sluice/server/httpapi"
	"github.com/sluice/sluice/server/token"
)

func (s *Server) openHTTP() error {
	if s.config.HTTPAddr == "" {
		return nil
	}
	api, err := s.httpAPI()
	if err != nil {
		return err
	}
	listener, err := listenTCP(HTTP, s.config.HTTPAddr)
	if err != nil {
		return err
	}
	server := api.Server()
	s.Listeners = append(s.Listeners, Listener{HTTP, listener, server.Serve, func(ctx context.Context) {
		// Probes and scrapes take no time, so a connection still open is only idle.
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		defer cancel()
		_ = server.ShutdownWithContext(ctx)
	}})
	return nil
}

func (s *Server) httpAPI() (*httpapi.API, error) {
	log, err := s.log(audit.Service)
	api := &httpapi.API{Metrics: s.office.Metrics, Ready: s.ready, JWKS: s.jwks, Keeper: s.config.Keeper, Log: log, Approvals: s.office.Approvals}
	if dir := s.config.Keeper.State(); err == nil && dir != nil {
		api.People, err = token.OpenPeople(dir)
	}
	return api, err
}

func (s *Server) ready() error {
	if s.stopping.Load() {
		return errors.New("shutting down")
	}
	return s.policyFault()
}
