package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/sluice/sluice/loadtest/workload"
	"github.com/sluice/sluice/loadtest/workload/inprocess"
	"github.com/sluice/sluice/pip"
)

// ticketRule denies every call that fails a condition on its ticket.
const ticketRule = `
apiVersion: nvidia.agent-policy-fabric.policy/v1alpha1
kind: PolicyRule
metadata: {name: ticket}
spec:
  language: cedar
  role: control
  definition: forbid (principal, action, resource) unless { %s };
`

const ticketProvider = `
providers:
  - name: tickets
    context: change
    type: http
    %s
    on_failure: fail_closed
    cache: {ttl: 1h}
    endpoint: {url: "%s/{ticket}"}
    request: {keys: {ticket: {from: args.ticket, pattern: "^CHG[0-9]{7}$"}}}
    response: {keep: [number]}
`

func (l *lab) measureProviders(ctx context.Context) error {
	var lookups atomic.Int64
	source := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		lookups.Add(1)
		fmt.Fprintf(w, `{"number":%q}`, r.URL.Path[1:])
	}))
	defer source.Close()

	const withoutFact = `context.args.ticket like "CHG*"`
	const none, notApplying, cached = 0, 1, 2
	setups := []struct{ name, registration, condition string }{
		none:        {"none", "", withoutFact},
		notApplying: {"one that does not apply", fmt.Sprintf(ticketProvider, "applies_to: [deploy]", source.URL), withoutFact},
		cached:      {"a cached fact", fmt.Sprintf(ticketProvider, "", source.URL), "context.args.ticket == context.change.number"},
	}
	var probes []probe
	var counts []float64
	for _, setup := range setups {
		providers, err := l.openProviders(setup.registration)
		if err != nil {
			return err
		}
		if providers != nil {
			defer providers.Close()
		}
		d, err := l.ticketDrill(ctx, providers, setup.condition)
		if err != nil {
			return fmt.Errorf("%s: %w", setup.name, err)
		}
		count, err := countAllocations(ctx, d)
		if err != nil {
			return err
		}
		probes, counts = append(probes, l.timeInProcess(d, 1)), append(counts, count)
	}
	tickets := lookups.Load()
	costs, err := medians(ctx, l.rounds, probes...)
	if err != nil {
		return err
	}
	if lookups.Load() != tickets {
		return errors.New("facts were looked up while they should have been cached")
	}

	t := l.report.table(fmt.Sprintf("A 600-byte call in process, about one of %d tickets", tickets), "Provider", "Time", "Allocations")
	for i, setup := range setups {
		t.add(setup.name, span(costs[i]), figure(counts[i]))
	}
	l.report.atMost(providerCost, setups[notApplying].name+", allocations", counts[notApplying]-counts[none], 0, figure)
	l.report.atMost(providerCost, setups[cached].name+", time", (costs[cached] - costs[none]).Seconds(), 1e-6, seconds)
	return nil
}

// openProviders returns nil for an empty registration.
func (l *lab) openProviders(registration string) (*pip.Stage, error) {
	if registration == "" {
		return nil, nil
	}
	file := filepath.Join(l.scratch, "providers.yaml")
	if err := os.WriteFile(file, []byte(registration), 0o600); err != nil {
		return nil, err
	}
	return pip.Open(pip.Config{File: file, Budget: pip.MaxBudget})
}

// ticketDrill adds the ticketRule to one agent's policy. The answers stay as they were
// only if the condition always holds.
func (l *lab) ticketDrill(ctx context.Context, providers *pip.Stage, condition string) (*inprocess.Drill, error) {
	fleet := workload.NewFleet(l.seed, 1)
	dir, err := l.newBundle(func(dir string) error {
		return errors.Join(fleet.WriteRule(dir), addDocument(dir, ticketRule, condition))
	})
	if err != nil {
		return nil, err
	}
	return inprocess.OpenWith(ctx, dir, providers, fleet.RuleCases())
}
