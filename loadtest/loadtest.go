// Package loadtest loads a decision server as a node full of OpenShell
// supervisors would, checks every answer, and measures throughput and latency.
//
// [Run] makes one measurement over gRPC, and [Drive] the same over any transport.
// A [Plan] is what the command line asks for: it can start a server of its own,
// sweep the load, and return a [Report].
package loadtest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/sluice/sluice/author/cases"
	"github.com/sluice/sluice/internal/wire/middlewarev1"
)

// Limits on [Options].
const (
	MaxInFlight  = 32 // as many evaluations as a supervisor runs at once
	MaxSandboxes = 20_000
	MaxRate      = 1_000_000
)

// ballastBytes pads the heap with untouched memory. On a small heap the collector
// would run dozens of times a second, and its pauses would pass for the server's.
const ballastBytes = 32 << 20

// Options describe one measurement.
type Options struct {
	// Target is the server's HOST:PORT. It is spoken to in plaintext.
	Target string
	// Cases are sent in turn, over and over.
	Cases []cases.Case
	// Sandboxes is the number of connections.
	Sandboxes int
	// InFlight is the most requests that one sandbox has outstanding.
	InFlight int
	// Rate is the requests a second of all sandboxes together. They fall due at even
	// intervals however the server is doing (an open loop), and latency runs from
	// that moment, sent or not. With 0, each answer prompts the next request (a
	// closed loop).
	Rate float64
	// Duration is the length of the measured window, which follows Warmup.
	Duration, Warmup time.Duration
	// SandboxPrefix and a number make each sandbox's id. The default is "loadtest-".
	SandboxPrefix string
	// Progress, if set, is called a few times a second.
	Progress func(Progress)
	// OnMeasure, if set, is called as the measured window opens and as it closes.
	OnMeasure func(started bool)
}

func (o *Options) validate() error {
	switch {
	case o.Sandboxes < 1 || o.Sandboxes > MaxSandboxes:
		return fmt.Errorf("sandboxes must be from 1 to %d, not %d", MaxSandboxes, o.Sandboxes)
	case o.InFlight < 1 || o.InFlight > MaxInFlight:
		return fmt.Errorf("in-flight must be from 1 to %d, a supervisor's limit, not %d", MaxInFlight, o.InFlight)
	case !(o.Rate >= 0 && o.Rate <= MaxRate):
		return fmt.Errorf("rate must be from 0 to %d requests a second, not %v", MaxRate, o.Rate)
	case o.Duration <= 0:
		return fmt.Errorf("duration must be above zero, not %v", o.Duration)
	case o.Warmup < 0:
		return fmt.Errorf("warmup must be zero or more, not %v", o.Warmup)
	}
	return nil
}

// SandboxID returns the id of a sandbox, counting from zero.
func (o *Options) SandboxID(number int) string {
	return fmt.Sprint(cmp.Or(o.SandboxPrefix, "loadtest-"), number)
}

// Progress is the state of a measurement under way.
type Progress struct {
	// Rate is Options.Rate.
	Rate float64
	// Elapsed and Total include the warm-up.
	Elapsed, Total time.Duration
	WarmingUp      bool
	// Finished and Failed count requests since the start. A failed one got a wrong
	// answer or none.
	Finished, Failed int64
}

// Result is the outcome of a measurement.
type Result struct {
	// Requests is how many requests finished inside the measured window: the number
	// by which to divide what the server spent in it.
	Requests int64
	// Shed is how many of those were refused with capacity_exceeded.
	Shed int64
	// Throughput is Requests a second, less those that were shed or got no answer.
	Throughput float64
	// Wrong counts answers other than the wanted one, and Errors requests that got
	// no answer. Both cover the whole run, warm-up included.
	Wrong, Errors int64
	// Unsent counts requests of an open loop that fell due but never had their turn.
	Unsent int64
	// The latency of every request that was outstanding during the window and not
	// shed. One that was never sent or answered counts for as long as it waited.
	P50, P90, P99, P999, Max time.Duration
	// LagP99 is how late the generator itself let an open loop's requests go. The
	// latencies include it.
	LagP99 time.Duration
	// Mismatches describes the first few wrong answers and errors.
	Mismatches []string
}

// A Sender is one sandbox's connection to a server.
type Sender interface {
	// Send sends the request of Options.Cases[index] under a fresh id. It either
	// passes the answer to read, which does not keep it, or returns an error. It is
	// called concurrently, and must give up when ctx ends.
	Send(ctx context.Context, index int, read func(*middlewarev1.HttpRequestResult)) error
	Close() error
}

// A Dialer connects one sandbox. It is called concurrently.
type Dialer func(ctx context.Context, sandboxID string) (Sender, error)

// Run measures the supervisor middleware at o.Target. Wrong answers and failed
// requests are part of the Result; an error means that there is no measurement.
func Run(ctx context.Context, o Options) (Result, error) {
	dial, err := Supervisors(Plaintext(o.Target), o.Cases)
	if err != nil {
		return Result{}, err
	}
	return Drive(ctx, dial, o)
}

// Drive is [Run] over the connections that dial makes. It ignores o.Target.
func Drive(ctx context.Context, dial Dialer, o Options) (Result, error) {
	if err := o.validate(); err != nil {
		return Result{}, err
	}
	if len(o.Cases) == 0 {
		return Result{}, errors.New("there are no requests to send")
	}
	alarm, err := newAlarm()
	if err != nil {
		return Result{}, err
	}
	defer alarm.close()
	defer runtime.KeepAlive(make([]byte, ballastBytes))
	return drive(ctx, dial, o, alarm.sleep)
}
