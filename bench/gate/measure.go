package main

import (
	"context"
	"fmt"
	"log"
	"maps"
	"path"
	"slices"
	"strings"

	"golang.org/x/perf/benchfmt"
)

// samples are the figures from one benchmark's runs.
type samples struct{ seconds, allocations []float64 }

// results holds samples by benchmark name.
type results map[string]samples

// measure runs each benchmark of both trees back to back, round after round.
// They take turns to go first, so that a drift in the machine favours neither.
func measure(ctx context.Context, base, head suite, p plan) (before, after results, err error) {
	before, after = results{}, results{}
	runBase := func(key string) error {
		if err := base.run(ctx, key, p, before); err != nil && ctx.Err() == nil {
			log.Printf("%s fails in the base, and is passed over: %v", key, err)
			delete(base, key)
		}
		return ctx.Err()
	}
	runHead := func(key string) error { return head.run(ctx, key, p, after) }
	sides := []func(string) error{runBase, runHead}

	both := maps.Clone(head)
	maps.Copy(both, base)
	for range p.rounds {
		for _, key := range slices.Sorted(maps.Keys(both)) {
			for _, run := range sides {
				if err := run(key); err != nil {
					return nil, nil, err
				}
			}
		}
		slices.Reverse(sides)
	}
	return before, after, nil
}

// run runs one benchmark once, if the suite has it.
func (s suite) run(ctx context.Context, key string, p plan, into results) error {
	b, ok := s[key]
	if !ok {
		return nil
	}
	text, err := output(ctx, b.dir, b.binary, "-test.run=^$", "-test.bench=^"+b.function+"$",
		"-test.benchtime="+p.benchtime, "-test.benchmem", "-test.cpu=1")
	if err != nil {
		return err
	}
	if err := into.read(text); err != nil {
		return fmt.Errorf("%s: %w", b.function, err)
	}
	return nil
}

// read adds the results in the output of a test binary, which must have some.
func (r results) read(text string) error {
	found := false
	for reader := benchfmt.NewReader(strings.NewReader(text), "output"); reader.Scan(); {
		result, ok := reader.Result().(*benchfmt.Result)
		if !ok {
			continue
		}
		seconds, timed := result.Value("sec/op")
		allocations, counted := result.Value("allocs/op")
		if !timed || !counted {
			continue
		}
		name := path.Base(result.GetConfig("pkg")) + "." + result.Name.String()
		r[name] = samples{append(r[name].seconds, seconds), append(r[name].allocations, allocations)}
		found = true
	}
	if !found {
		return fmt.Errorf("no result with time and allocations in:\n%s", text)
	}
	return nil
}
