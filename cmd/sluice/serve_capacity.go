package main

import (
	"errors"
	"fmt"
	"math"

	"github.com/sluice/sluice/loadtest"
	"github.com/sluice/sluice/server"
	"github.com/sluice/sluice/server/pool"
)

type capacityFlags struct {
	MemoryBudget loadtest.Size `default:"128MiB" placeholder:"SIZE" help:"Memory for large bodies, beyond which they queue (${default})."`
	Workers      uint16        `placeholder:"N" help:"Large bodies to read at once. The default is one a core."`
	SandboxRate  float64       `placeholder:"N" help:"Requests a second that one sandbox may make. The default is no limit."`
}

func (f *capacityFlags) apply(config *server.Config) error {
	switch {
	case f.MemoryBudget < pool.MinMemory:
		return fmt.Errorf("--memory-budget must be at least %d MiB", pool.MinMemory>>20)
	case f.SandboxRate < 0 || math.IsNaN(f.SandboxRate):
		return errors.New("--sandbox-rate must be 0 or more")
	}
	config.Pool = pool.Config{Memory: int(f.MemoryBudget), Workers: int(f.Workers), SandboxRate: f.SandboxRate}
	return nil
}
