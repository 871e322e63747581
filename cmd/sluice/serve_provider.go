package main

import (
	"fmt"
	"time"

	"github.com/sluice/sluice/pip"
	"github.com/sluice/sluice/server"
)

type providerFlags struct {
	PipConfig        string `apf:"" placeholder:"FILE" help:"Register providers, whose facts rules read as context.<domain>."`
	PipStageBudgetMs uint32 `apf:"" default:"250" placeholder:"MS" help:"The longest that a request waits for providers (${default}). Keep it under the caller's timeout."`
}

func (f *providerFlags) apply(config *server.Config) error {
	budget := time.Duration(f.PipStageBudgetMs) * time.Millisecond
	if budget == 0 || budget > pip.MaxBudget {
		return fmt.Errorf("--pip-stage-budget-ms must be from 1 to %d", pip.MaxBudget.Milliseconds())
	}
	config.Providers = server.ProviderConfig{File: f.PipConfig, Budget: budget}
	return nil
}
