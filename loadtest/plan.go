package loadtest

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net"
	"os"
	"strings"
	"time"

	"github.com/sluice/sluice/loadtest/process"
)

// sweepShares are the parts of the top rate at which a sweep measures latency.
var sweepShares = []float64{0.1, 0.25, 0.5, 0.65, 0.8, 0.9}

// Plan is a load test from start to finish.
type Plan struct {
	// Options shape each measurement. The Plan sets Cases, Progress and OnMeasure,
	// and with no Target starts a server of its own.
	Options Options
	Traffic *Traffic
	// Sweep follows the first measurement with open loops at parts of its throughput.
	Sweep bool
}

// Validate reports an option that is malformed or out of bounds.
func (p *Plan) Validate() error {
	if target := p.Options.Target; target != "" {
		if _, _, err := net.SplitHostPort(target); err != nil || strings.Contains(target, "/") {
			return fmt.Errorf("target must be HOST:PORT with no scheme, such as 127.0.0.1:50051, not %q", target)
		}
	}
	return p.Options.validate()
}

// Run carries out the plan, showing how far it is on status. Wrong answers and
// failed requests end a sweep early, and are told by [Report.Err].
func (p *Plan) Run(ctx context.Context, status *Status) (*Report, error) {
	defer status.clear()
	if p.Options.Target != "" {
		return p.measure(ctx, p.Options.Target, nil, status)
	}
	scratch, err := os.MkdirTemp("", "sluice-loadtest-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	addr, err := process.FreeAddr()
	if err != nil {
		return nil, err
	}
	status.say("starting a server")
	server, err := startServer(ctx, p.Traffic, scratch, addr)
	if err != nil {
		return nil, err
	}
	report, err := p.measure(ctx, addr, server, status)
	// A server that died explains any other failure, unless both got the same Ctrl-C.
	if stopErr := server.Stop(); stopErr != nil && ctx.Err() == nil {
		return nil, retold(stopErr)
	}
	return report, err
}

func (p *Plan) measure(ctx context.Context, target string, server *process.Process, status *Status) (*Report, error) {
	status.say("preparing requests")
	o := p.Options
	o.Target, o.Cases = target, p.Traffic.cases()
	steps := 1
	if p.Sweep {
		steps += len(sweepShares)
	}
	report := &Report{plan: *p, began: time.Now()}
	for i := range steps {
		if i > 0 {
			top := report.steps[0].Throughput
			if top == 0 || report.steps[i-1].failed() {
				break
			}
			o.Rate = min(math.Ceil(top*sweepShares[i-1]), MaxRate)
		}
		o.Progress = status.following(i+1, steps)
		s, err := measureStep(ctx, o, server)
		if err != nil {
			return nil, err
		}
		report.steps = append(report.steps, s)
	}
	return report, nil
}

// step is one measurement of a plan.
type step struct {
	rate float64
	Result
	server *serverCost // nil unless the server is the plan's own and the system tells
}

func (s *step) failed() bool { return s.Wrong+s.Errors > 0 }

type serverCost struct {
	cpuPerDecision time.Duration
	peakRSS        int64
}

func measureStep(ctx context.Context, o Options, server *process.Process) (step, error) {
	var before, after process.Usage
	var errBefore, errAfter error
	if server != nil {
		o.OnMeasure = func(started bool) {
			if started {
				before, errBefore = server.Usage()
			} else {
				after, errAfter = server.Usage()
			}
		}
	}
	result, err := Run(ctx, o)
	if err != nil {
		return step{}, err
	}
	s := step{rate: o.Rate, Result: result}
	switch err := errors.Join(errBefore, errAfter); {
	case server == nil, errors.Is(err, errors.ErrUnsupported):
	case err != nil:
		return step{}, fmt.Errorf("reading the server's usage: %w", err)
	case result.Requests > result.Shed:
		decisions := time.Duration(result.Requests - result.Shed)
		s.server = &serverCost{cpuPerDecision: (after.CPU - before.CPU) / decisions, peakRSS: after.PeakRSS}
	}
	return s, nil
}
