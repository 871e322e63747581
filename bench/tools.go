package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/sluice/sluice/author/cases"
	"github.com/sluice/sluice/loadtest/workload"
	"github.com/sluice/sluice/loadtest/workload/inprocess"
)

func (l *lab) measureToolPolicies(ctx context.Context) error {
	one, many := workload.NewFleet(l.seed, 1), workload.NewFleet(l.seed, 1000)
	toolPolicies := func(f *workload.Fleet) func(string) error {
		return func(dir string) error { return f.WriteToolPolicies(dir, cases.DefaultURL) }
	}
	// Each is held to the one before.
	policies := []struct {
		name  string
		write func(dir string) error
		cases []cases.Case
	}{
		{"a PolicyRule", one.WriteRule, one.RuleCases()},
		{"one agent's ToolPolicy", toolPolicies(one), one.ToolPolicyCases()},
		{"1,000 agents' ToolPolicies", toolPolicies(many), many.ToolPolicyCases()},
	}
	var probes []probe
	for _, policy := range policies {
		dir, err := l.newBundle(policy.write)
		if err != nil {
			return err
		}
		d, err := inprocess.Open(ctx, dir, policy.cases)
		if err != nil {
			return fmt.Errorf("%s: %w", policy.name, err)
		}
		probes = append(probes, l.timeInProcess(d, 1))
	}
	costs, err := medians(ctx, l.rounds, probes...)
	if err != nil {
		return err
	}
	t := l.report.table("A 600-byte call in process, in each dialect", "Policy", "Time")
	for i, policy := range policies {
		t.add(policy.name, span(costs[i]))
		if i > 0 {
			l.report.atMost(toolPolicyCost, policy.name+" over "+policies[i-1].name, ratio(costs[i], costs[i-1]), 1.5, times)
		}
	}
	return nil
}

// newBundle returns a directory that write has filled, and that lasts for the run.
func (l *lab) newBundle(write func(dir string) error) (string, error) {
	dir, err := os.MkdirTemp(l.scratch, "bundle")
	if err != nil {
		return "", err
	}
	return dir, write(dir)
}

// addDocument adds one document to a generated bundle.
func addDocument(dir, format string, args ...any) error {
	return os.WriteFile(filepath.Join(dir, "added.yaml"), fmt.Appendf(nil, format, args...), 0o600)
}
