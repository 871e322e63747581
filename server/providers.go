package server

import (
	"context"
	"time"

	"github.com/sluice/sluice/pip"
)

// ProviderConfig says where providers are registered. Without a file there are none.
type ProviderConfig struct {
	File string
	// Budget is the longest that a request waits for providers. Zero is the default.
	Budget time.Duration
}

func (s *Server) openProviders() error {
	config := s.config.Providers
	if config.File == "" {
		return nil
	}
	stage, err := pip.Open(pip.Config{File: config.File, Budget: config.Budget, OwnSocket: s.config.Evaluation.Socket})
	if err != nil {
		return err
	}
	s.office.Providers = stage
	s.office.Metrics.AddProviders(stage)
	s.tasks = append(s.tasks, func(ctx context.Context) {
		<-ctx.Done()
		stage.Close()
	})
	return nil
}
