// Package pool shares a server's capacity fairly between sandboxes.
//
// Every request takes a Ticket, which holds its sandbox to a number in flight and
// to a rate. That is all for a small request, which so never waits behind a large
// one. A large body also queues for memory before it is received, and for a worker
// before it is read. Each queue serves the sandboxes in turn.
package pool

import (
	"cmp"
	"math"
	"runtime"
	"strings"
	"sync/atomic"
	"time"

	"github.com/puzpuzpuz/xsync/v4"
	"golang.org/x/time/rate"
)

const (
	// MaxInFlight is how many requests one sandbox may have under way.
	MaxInFlight = 1024
	// DefaultMemory is the default of Config.Memory.
	DefaultMemory = 128 << 20
	// MinMemory leaves room for the largest body, sent and decompressed.
	MinMemory = 32 << 20
	// maxIDBytes bounds what a caller's choice of id can make the pool remember.
	maxIDBytes = 256
)

// Config sizes a Pool. The zero Config has the defaults.
type Config struct {
	// Memory is the bytes that large bodies may take: half as sent, half decompressed.
	Memory int
	// Workers is how many large bodies are read at once. The default is one a core.
	Workers int
	// SandboxRate limits each sandbox's requests a second, with bursts of one
	// second's worth. Zero is no limit.
	SandboxRate float64
}

// Pool is safe for concurrent use.
type Pool struct {
	sandboxRate                float64
	sandboxes                  *xsync.Map[string, *sandbox]
	received, decoded, workers queue
}

type sandbox struct {
	id string
	// inFlight is negative once Sweep has retired the entry.
	inFlight atomic.Int64
	limiter  *rate.Limiter
	// shares holds the sandbox's place in each queue, under that queue's lock.
	received, decoded, workers share
}

const retired = math.MinInt64 / 2

// New returns an idle pool.
func New(config Config) *Pool {
	p := &Pool{sandboxRate: config.SandboxRate, sandboxes: xsync.NewMap[string, *sandbox]()}
	half := max(cmp.Or(config.Memory, DefaultMemory), MinMemory) / 2
	workers := cmp.Or(config.Workers, runtime.GOMAXPROCS(0))
	// A sandbox that stalls in mid-body keeps its memory for a while, so none may have it all.
	p.received.free, p.received.perSandbox = half, half/4
	p.decoded.free, p.decoded.perSandbox = half, half/2
	p.workers.free, p.workers.perSandbox = workers, workers
	return p
}

// Ticket is one request's claim on the pool. It is reused from one request to
// the next, and must not be copied while in use.
type Ticket struct {
	// Received and Decoded count bytes of the body, and Workers counts workers.
	Received, Decoded, Workers Claim
	sandbox                    *sandbox
}

// Admit starts a request, and reports whether its sandbox is within its limits.
// Either way the ticket must be returned.
func (p *Pool) Admit(t *Ticket, sandboxID string) bool {
	id := sandboxID[:min(len(sandboxID), maxIDBytes)]
	for {
		s, known := p.sandboxes.Load(id)
		if !known {
			s = p.newSandbox(id)
			s, _ = p.sandboxes.LoadOrStore(s.id, s)
		}
		inFlight := s.inFlight.Add(1)
		if inFlight < 0 {
			runtime.Gosched() // Sweep is about to delete it
			continue
		}
		*t = Ticket{Claim{&p.received, &s.received, 0}, Claim{&p.decoded, &s.decoded, 0}, Claim{&p.workers, &s.workers, 0}, s}
		return inFlight <= MaxInFlight && (s.limiter == nil || s.limiter.Allow())
	}
}

func (p *Pool) newSandbox(id string) *sandbox {
	s := &sandbox{id: strings.Clone(id)}
	if p.sandboxRate > 0 {
		s.limiter = rate.NewLimiter(rate.Limit(p.sandboxRate), int(math.Ceil(min(p.sandboxRate, math.MaxInt32))))
	}
	return s
}

// SandboxID returns the id by which the pool knows the request's sandbox.
func (t *Ticket) SandboxID() string { return t.sandbox.id }

// Linger counts something that the request opened as one more in flight, until leave is called.
func (t *Ticket) Linger() (leave func()) {
	s := t.sandbox
	s.inFlight.Add(1)
	return func() { s.inFlight.Add(-1) }
}

// Return ends the request, and gives back all that it holds.
func (t *Ticket) Return() {
	if t.sandbox == nil {
		return
	}
	t.Workers.ReleaseAll()
	t.Decoded.ReleaseAll()
	t.Received.ReleaseAll()
	t.sandbox.inFlight.Add(-1)
	t.sandbox = nil
}

// Sweep forgets the sandboxes that are idle. Call it every second or so.
func (p *Pool) Sweep() {
	now := time.Now()
	for id, s := range p.sandboxes.Range {
		rested := s.limiter == nil || s.limiter.TokensAt(now) >= float64(s.limiter.Burst())
		if rested && s.inFlight.CompareAndSwap(0, retired) {
			p.sandboxes.Delete(id)
		}
	}
}

// Load describes the pool at one moment.
type Load struct {
	// Waiting counts the requests in a queue, and BodyBytes the memory that large bodies hold.
	Waiting, BodyBytes int
}

// Load returns the pool's present load.
func (p *Pool) Load() (load Load) {
	for _, q := range []*queue{&p.received, &p.decoded, &p.workers} {
		q.mu.Lock()
		if load.Waiting += q.waiting; q != &p.workers {
			load.BodyBytes += q.held
		}
		q.mu.Unlock()
	}
	return load
}
