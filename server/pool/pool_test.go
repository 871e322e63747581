package pool

import (
	"context"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func admit(t *testing.T, p *Pool, sandboxID string) *Ticket {
	t.Helper()
	ticket := new(Ticket)
	if !p.Admit(ticket, sandboxID) {
		t.Fatalf("%s is not admitted", sandboxID)
	}
	return ticket
}

func TestInFlightLimitIsPerSandbox(t *testing.T) {
	p := New(Config{})
	var last *Ticket
	for range MaxInFlight {
		last = admit(t, p, "busy")
	}
	var over Ticket
	if p.Admit(&over, "busy") {
		t.Error("one too many is admitted")
	}
	over.Return()
	admit(t, p, "quiet")
	last.Return()
	admit(t, p, "busy")
}

func TestRateSurvivesSweeps(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := New(Config{SandboxRate: 10})
		admitted := 0
		for range 1000 {
			var ticket Ticket
			if p.Admit(&ticket, "box") {
				admitted++
			}
			ticket.Return()
			p.Sweep()
			time.Sleep(10 * time.Millisecond)
		}
		if admitted != 10+99 {
			t.Errorf("%d admitted in 10 seconds, want the burst and 10 a second", admitted)
		}
		time.Sleep(time.Second)
		if p.Sweep(); p.sandboxes.Size() != 0 {
			t.Error("an idle sandbox is remembered")
		}
	})
}

func TestSandboxesAreServedInTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := New(Config{Workers: 1})
		first := admit(t, p, "x")
		first.Workers.Acquire(t.Context(), 1)
		var order strings.Builder
		for _, sandbox := range "aaaabbc" {
			ticket := admit(t, p, string(sandbox))
			go func() {
				defer ticket.Return()
				ticket.Workers.Acquire(t.Context(), 1)
				order.WriteRune(sandbox)
			}()
			synctest.Wait()
		}
		if load := p.Load(); load.Waiting != 7 {
			t.Errorf("%+v", load)
		}
		first.Return()
		if synctest.Wait(); order.String() != "abcabaa" {
			t.Errorf("served in the order %s", &order)
		}
	})
}

func TestAStalledSandboxLeavesMemoryForOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := New(Config{})
		var granted, refused atomic.Int32
		for range 100 {
			ticket := admit(t, p, "stalled")
			go func() {
				if ticket.Received.Acquire(t.Context(), 4<<20) {
					granted.Add(1)
				} else {
					refused.Add(1)
				}
			}()
		}
		synctest.Wait()
		start := time.Now()
		if !admit(t, p, "other").Received.Acquire(t.Context(), 4<<20) || time.Since(start) > 0 {
			t.Error("another sandbox had to wait")
		}
		time.Sleep(maxWait)
		if synctest.Wait(); granted.Load() != 4 || refused.Load() != 96 || p.Load() != (Load{BodyBytes: 20 << 20}) {
			t.Errorf("%d granted, %d refused, %+v", granted.Load(), refused.Load(), p.Load())
		}
	})
}

func TestAFullQueueRefusesOnlyTheFlooders(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := New(Config{Workers: 1})
		admit(t, p, "x").Workers.Acquire(t.Context(), 1)
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		for _, step := range []struct {
			sandbox         string
			callers, queued int
		}{{"flood", MaxInFlight, maxWaiting / 2}, {"second flood", 500, waitingWhenTight}, {"ordinary", 32, 32}} {
			before := p.Load().Waiting
			for range step.callers {
				go admit(t, p, step.sandbox).Workers.Acquire(ctx, 1)
			}
			if synctest.Wait(); p.Load().Waiting-before != step.queued {
				t.Errorf("%s queued %d, want %d", step.sandbox, p.Load().Waiting-before, step.queued)
			}
		}
	})
}

func TestBudgetHoldsUnderCancellationAndSweeps(t *testing.T) {
	p := New(Config{Memory: MinMemory})
	var held atomic.Int64
	var callers sync.WaitGroup
	for seed := range uint64(32) {
		callers.Go(func() {
			random := rand.New(rand.NewPCG(seed, 0))
			for range 300 {
				var ticket Ticket
				p.Admit(&ticket, string(rune('a'+random.IntN(8))))
				ctx, cancel := context.WithTimeout(t.Context(), time.Duration(random.IntN(200))*time.Microsecond)
				if size := 1 + random.IntN(5<<20); ticket.Received.Acquire(ctx, size) {
					if held.Add(int64(size)) > MinMemory/2 {
						t.Error("the budget is exceeded")
					}
					p.Sweep()
					time.Sleep(time.Microsecond)
					held.Add(-int64(size))
				}
				cancel()
				ticket.Return()
			}
		})
	}
	callers.Wait()
	if p.Sweep(); p.Load() != (Load{}) || p.sandboxes.Size() != 0 {
		t.Errorf("left over: %+v, %d sandboxes", p.Load(), p.sandboxes.Size())
	}
}
