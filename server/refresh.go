package server

import (
	"context"
	"errors"
)

// RefreshConfig says how to reach OpenShell's gateway. Without a URL the refresher is off.
type RefreshConfig struct {
	GatewayURL string
}

func (s *Server) openRefresher() error { return nil }

// computeDriver asks the gateway for the name of its one compute driver.
func (s *Server) computeDriver(context.Context) (string, error) {
	return "", errors.New("no gateway to ask: give --openshell-gateway-url")
}
