// Package soak keeps one server under steady, checked load while all that surrounds it changes.
package soak

import (
	"context"
	"flag"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sluice/sluice/e2e"
)

var duration = flag.Duration("duration", 4*time.Second, "how long the load lasts")

const (
	mib     = 1 << 20
	clients = 8
	// spareGoroutines are those that the server starts on first use, such as a connection pool's cleaner.
	spareGoroutines = 4
)

// allowedGrowth is by how much each gauge's floor may rise. The collector's goal is
// twice the live heap, and unlike the heap's size does not swing between collections.
var allowedGrowth = map[string]float64{"go_memstats_next_gc_bytes": 24 * mib, "process_resident_memory_bytes": 96 * mib}

func TestMain(m *testing.M) { e2e.Main(m) }

func TestSoak(t *testing.T) {
	t.Setenv("GOGC", "100") // frequent collections keep the gauges current
	s := newSite(t)
	idle := s.gauge("go_goroutines")

	ctx, stop := context.WithCancel(t.Context())
	var load sync.WaitGroup
	defer load.Wait()
	defer stop()
	for i := range clients {
		load.Go(func() { s.runClient(ctx, fmt.Sprint("box-", i)) })
	}
	load.Go(func() { every(ctx, 700*time.Millisecond, s.publish) })
	load.Go(func() { every(ctx, 900*time.Millisecond, func() { s.providerTurns.Add(1) }) })

	e2e.Eventually(t, "every kind of traffic and fault", func() bool { return t.Failed() || s.isWarm() })
	samples := s.sample()
	stop()
	load.Wait()

	t.Logf("%v; %v swaps, %d rotated audit files", s.tally, s.gauge("sluice_bundle_swaps_total"), s.rotations())
	if t.Failed() {
		return
	}
	for name, allowed := range allowedGrowth {
		early, late := floors(samples[name])
		if t.Logf("%s: from %.1f to %.1f MiB", name, early/mib, late/mib); late-early > allowed {
			t.Errorf("%s grew by over %v MiB", name, allowed/mib)
		}
	}
	defer func() { t.Logf("goroutines: %v before, %v after", idle, s.gauge("go_goroutines")) }()
	e2e.Eventually(t, "the goroutines to end", func() bool { return s.gauge("go_goroutines") <= idle+spareGoroutines })
}

func every(ctx context.Context, interval time.Duration, do func()) {
	for ticks := time.Tick(interval); ctx.Err() == nil; <-ticks {
		do()
	}
}

func (s *site) isWarm() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.tally[reconnect] >= 2*clients && s.tally[factGranted] > 0 && s.tally[factMissed] > 0 && s.newest > 2 && s.rotations() > 0
}

func (s *site) rotations() int {
	files, _ := filepath.Glob(filepath.Join(s.AuditDir, "*.zst")) // the pattern is sound
	return len(files)
}

// sample reads the memory gauges at even intervals over the duration.
func (s *site) sample() map[string][]float64 {
	const count = 120
	samples := map[string][]float64{}
	for i, ticks := 0, time.Tick(*duration/count); i < count && !s.t.Failed(); i++ {
		<-ticks
		page := s.metrics()
		for name := range allowedGrowth {
			samples[name] = append(samples[name], s.read(page, name))
		}
	}
	return samples
}

// floors returns the least of the second quarter of the samples, and of the last.
// Bodies in flight come and go, but a leak raises the floor.
func floors(samples []float64) (early, late float64) {
	quarter := len(samples) / 4
	return slices.Min(samples[quarter : 2*quarter]), slices.Min(samples[3*quarter:])
}

func (s *site) gauge(name string) float64 { return s.read(s.metrics(), name) }

func (s *site) metrics() string {
	_, page := s.Get(s.t, "/metrics")
	return page
}

func (s *site) read(page, name string) (value float64) {
	_, rest, _ := strings.Cut(page, "\n"+name+" ")
	if _, err := fmt.Sscan(rest, &value); err != nil {
		s.t.Fatalf("no metric %s: %v", name, err)
	}
	return value
}
