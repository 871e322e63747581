package pip

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sluice/sluice/pip/piptest"
)

const ms = time.Millisecond

// crowd makes requests at once, and counts their outcomes by first word.
type crowd struct {
	group    sync.WaitGroup
	mu       sync.Mutex
	outcomes map[string]int
}

func (c *crowd) send(stage *Stage, sandbox, key string) {
	c.group.Go(func() {
		got := enrich(stage, Subject{SandboxID: sandbox}, id(key))
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.outcomes == nil {
			c.outcomes = map[string]int{}
		}
		c.outcomes[strings.Fields(got.String())[0]]++
	})
}

func (c *crowd) expect(t *testing.T, want map[string]int) {
	t.Helper()
	if c.group.Wait(); !maps.Equal(c.outcomes, want) {
		t.Errorf("got %v, want %v", c.outcomes, want)
	}
}

// slowIfNamedSo takes 10 ms, and hangs for an id that starts with "slow".
func slowIfNamedSo(ctx context.Context, id string) *answer {
	if strings.HasPrefix(id, "slow") {
		return echo(ctx, id, time.Hour)
	}
	return echo(ctx, id, 10*ms)
}

func TestIdenticalLookupsAreMerged(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var lookups atomic.Int32
		stage := scripted(t, closed, func(ctx context.Context, id string) *answer {
			lookups.Add(1)
			return echo(ctx, id, 10*ms)
		})
		var c crowd
		for i := range 300 {
			c.send(stage, fmt.Sprint(i%3), "same")
		}
		if c.expect(t, map[string]int{"found": 300}); lookups.Load() != 1 {
			t.Errorf("%d lookups", lookups.Load())
		}
		if enrich(stage, Subject{}, id("same")); lookups.Load() != 2 {
			t.Error("an answer was kept without a cache")
		}
	})
}

func TestLookupsWaitForASlot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stage := scripted(t, closed, slowIfNamedSo)
		var c crowd
		for i := range 100 {
			c.send(stage, "box", fmt.Sprint(i))
		}
		c.expect(t, map[string]int{"found": 100})
	})
}

func TestAFloodIsDeniedAndSparesOthers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stage := scripted(t, degraded, slowIfNamedSo)
		var flood, others crowd
		for i := range 500 {
			flood.send(stage, "flood", fmt.Sprint("slow", i))
		}
		synctest.Wait()
		time.Sleep(ms)
		// This one waits behind the flood's own, until another sandbox asks the same.
		var shared crowd
		shared.send(stage, "flood", "shared")
		synctest.Wait()
		others.send(stage, "other", "shared")
		for i := range 10 {
			others.send(stage, fmt.Sprint("other", i), fmt.Sprint(i))
		}
		began := time.Now()
		if others.expect(t, map[string]int{"found": 11}); time.Since(began) != 10*ms {
			t.Errorf("the others waited %v", time.Since(began))
		}
		shared.expect(t, map[string]int{"found": 1})
		flood.expect(t, map[string]int{"timeout": slots / 2, "pip_capacity:p": 500 - slots/2})
		time.Sleep(time.Second)
	})
}

func TestAProviderThatOthersKeepBusyDegrades(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stage := scripted(t, degraded, func(context.Context, string) *answer {
			time.Sleep(time.Second)
			return timedOut
		})
		var c crowd
		for i := range slots {
			c.send(stage, fmt.Sprint(i), fmt.Sprint(i))
		}
		synctest.Wait()
		expect(t, enrich(stage, Subject{SandboxID: "late"}, id("x")), "capacity degraded")
		c.expect(t, map[string]int{"timeout": slots})
		time.Sleep(time.Second)
	})
}

func TestOneCallerLeavingFailsNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := scripted(t, closed, slowIfNamedSo).providers[0]
		question := lookup{provider: p, question: "/a a"}
		first, leave := context.WithCancel(t.Context())
		go p.flights.await(first, question)
		synctest.Wait()
		time.AfterFunc(ms, leave)
		if a := p.flights.await(t.Context(), question); a.status != Found {
			t.Errorf("got %v", a.status)
		}
	})
}

// Whatever the traffic, each request gets its own facts or none, in time, the
// provider has no more than its slots to bear, and nothing is left behind.
func TestRandomTraffic(t *testing.T) {
	for seed := range uint64(20) {
		synctest.Test(t, func(t *testing.T) {
			var running atomic.Int32
			start := degraded + []string{"", "cache: {ttl: 50ms, max_entries: 20}, "}[seed%2]
			stage := scripted(t, start, func(ctx context.Context, id string) *answer {
				defer running.Add(-1)
				if running.Add(1) > slots {
					t.Error("too many lookups at once")
				}
				return echo(ctx, id, time.Duration(len(id))*ms)
			})
			random := rand.New(rand.NewPCG(seed, 0))
			var requests sync.WaitGroup
			for range 400 {
				key, sandbox := strings.Repeat("k", 1+random.IntN(130)), fmt.Sprint(random.IntN(1+3*int(seed)))
				time.Sleep(time.Duration(random.IntN(2)) * ms)
				requests.Go(func() {
					got := enrich(stage, Subject{SandboxID: sandbox}, id(key))
					if got.Latency > 100*ms || got.Status == Found && got.answer.claims["state"].Text() != key {
						t.Errorf("%s got %v after %v", key, got, got.Latency)
					}
				})
			}
			requests.Wait()
			time.Sleep(time.Second)
			fs := &stage.providers[0].flights
			fs.mu.Lock()
			defer fs.mu.Unlock()
			if len(fs.byQuestion)+len(fs.shares)+fs.running+fs.turns.Len() > 0 {
				t.Errorf("left over: %d flights, %d shares", len(fs.byQuestion), len(fs.shares))
			}
		})
	}
}

func TestLookupsRunSideBySideUntilOneDenies(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var entries []string
		for _, name := range []string{"failing", "slow", "quick"} {
			entries = append(entries, fmt.Sprintf("name: %s, context: %[1]s, on_failure: fail_closed, %s", name, piptest.GRPCEntry("http://localhost")))
		}
		stage := open(t, entries...)
		for i, delay := range []time.Duration{20 * ms, 30 * ms, 10 * ms} {
			p := stage.providers[i]
			p.source = script{p.source, func(context.Context, string) *answer {
				time.Sleep(delay)
				return []*answer{failure(Unavailable, nil), noRecord, noRecord}[i]
			}}
		}
		var e Enrichment
		e.Begin(stage, &Subject{}, nil)
		e.Wait()
		results, failed := e.Finish()
		var got []string
		for _, r := range results {
			got = append(got, fmt.Sprint(r.Provider, " ", r.Status, " ", r.Latency))
		}
		if want := []string{"quick no_data 10ms", "failing unavailable 20ms"}; !slices.Equal(got, want) || failed.Provider != "failing" {
			t.Errorf("got %q", got)
		}
		time.Sleep(time.Second)
	})
}

func TestCache(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		stage := scripted(t, degraded+"cache: {ttl: 10s, max_entries: 3}, ", func(_ context.Context, id string) *answer {
			return map[string]*answer{
				"a": {status: Found}, "b": {status: Found}, "brief": {status: Found, ttl: 2 * time.Second},
				"old": {status: Found, age: time.Minute, ttl: time.Hour}, "none": noRecord, "down": failure(Unavailable, nil),
			}[id]
		})
		for _, step := range []struct {
			wait      time.Duration
			key, want string
		}{
			{0, "a", "found"}, {0, "a", "found cached"}, {0, "brief", "found"}, {0, "old", "found age:60"},
			{0, "none", "no_data"}, {0, "none", "no_data"}, {0, "down", "unavailable degraded"}, {0, "down", "unavailable degraded"},
			{1999 * ms, "brief", "found cached age:1"}, {ms, "old", "found cached age:62"}, {0, "a", "found cached age:2"},
			{0, "brief", "found"}, {0, "a", "found"}, // the oldest of three made room
			{0, "brief", "found cached"},
			{8*time.Second - ms, "old", "found cached age:69"}, {ms, "old", "found age:60"},
		} {
			time.Sleep(step.wait)
			expect(t, enrich(stage, Subject{}, id(step.key)), step.want)
			if size := stage.providers[0].cache.entries.Size(); size > 3 {
				t.Errorf("%d entries", size)
			}
		}
	})
}
