package main

import (
	"errors"
	"fmt"
	"math"

	"github.com/dustin/go-humanize"

	"github.com/sluice/sluice/server"
	"github.com/sluice/sluice/server/pool"
)

type capacityFlags struct {
	MemoryBudget byteSize `default:"128MiB" placeholder:"SIZE" help:"Memory for large bodies, beyond which they queue (${default})."`
	Workers      uint16   `placeholder:"N" help:"Large bodies to read at once. The default is one a core."`
	SandboxRate  float64  `placeholder:"N" help:"Requests a second that one sandbox may make. The default is no limit."`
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

// byteSize is a flag such as 600, 200KiB or 1GB.
type byteSize int64

func (s *byteSize) UnmarshalText(text []byte) error {
	size, err := humanize.ParseBytes(string(text))
	if err != nil || size > math.MaxInt64 {
		return fmt.Errorf("%q is not a size such as 64MiB", text)
	}
	*s = byteSize(size)
	return nil
}
