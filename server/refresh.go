package server

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/sluice/sluice/govern/refresh"
	"github.com/sluice/sluice/internal/audit"
)

// RefreshConfig says how to reach OpenShell's gateway. Without a URL the refresher is off.
type RefreshConfig struct {
	Gateway refresh.Access
	Period  time.Duration
}

func (s *Server) openRefresher() error {
	config := s.config.Admission.Refresh
	if config.Gateway.URL == "" {
		return nil
	}
	log, err := s.log(audit.Service)
	if err != nil {
		return err
	}
	gateway, err := s.dialGateway()
	if err != nil {
		return err
	}
	if ttl := s.config.Admission.TTL; ttl > 0 {
		// A token falls due at half of its life, which leaves two passes to renew it.
		config.Period = min(config.Period, ttl/4)
	}
	refresher := refresh.New(refresh.Config{
		Gateway: gateway, Target: s.refreshTarget, Period: config.Period, Log: log, Metrics: s.office.Metrics,
	})
	// As a task it starts with the listeners, which the gateway will call back.
	s.tasks = append(s.tasks, func(ctx context.Context) {
		defer gateway.Close()
		refresher.Run(ctx)
	})
	return nil
}

func (s *Server) refreshTarget() refresh.Target {
	superseded := s.config.Keeper.Changed()
	current := s.config.Keeper.Current()
	return refresh.Target{Revision: current.Revision, Profiles: current.Projections.Profiles(), Audit: current.Audit, Superseded: superseded}
}

func (s *Server) dialGateway() (*refresh.Gateway, error) {
	gateway, err := refresh.Dial(s.config.Admission.Refresh.Gateway)
	if err != nil {
		return nil, fmt.Errorf("OpenShell gateway: %w", err)
	}
	return gateway, nil
}

// computeDriver asks the gateway for the name of its one compute driver.
func (s *Server) computeDriver(ctx context.Context) (string, error) {
	if s.config.Admission.Refresh.Gateway.URL == "" {
		return "", errors.New("no gateway to ask: give --openshell-gateway-url")
	}
	gateway, err := s.dialGateway()
	if err != nil {
		return "", err
	}
	defer gateway.Close()
	return gateway.ComputeDriver(ctx)
}
