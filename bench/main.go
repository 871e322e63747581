// Command bench measures sluice beside its peers, and against its targets.
//
// Run it in this directory, on Linux with two or more cores. It builds the
// servers, pins each to one core and the load generator to another, checks every
// answer, and writes its tables and plots under out/. A wrong answer fails the
// run; a missed target is only reported.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/sluice/sluice/loadtest/workload"
)

// options are what the command line asks for.
type options struct {
	sections, workloads, servers choice
	duration                     time.Duration
	rounds                       int
	seed                         uint64
}

// section is a group of measurements.
type section struct {
	name string
	run  func(*lab, context.Context) error
}

var sections = []section{
	{"cost", (*lab).compareServers},
	{"latency", nil}, // measured within cost, whose results set its rates
	{"decision", (*lab).measureDecision},
	{"text", (*lab).measureTexts},
	{"scale", (*lab).measureScale},
	{"cores", (*lab).measureCores},
	{"memory", (*lab).measureMemory},
	{"flood", (*lab).measureFlood},
	{"providers", (*lab).measureProviders},
	{"evaluation", (*lab).measureEvaluation},
	{"tls", (*lab).measureTLS},
	{"websocket", (*lab).measureWebSocket},
	{"tools", (*lab).measureToolPolicies},
	{"proxy", (*lab).measureProxy},
	{"held", (*lab).measureHeld},
}

func main() {
	log.SetFlags(0)
	log.SetPrefix("bench: ")
	o := parseFlags()
	if err := o.validate(); err != nil {
		log.Print(err)
		os.Exit(2)
	}
	if err := run(o); err != nil {
		log.Fatal(err)
	}
}

func parseFlags() options {
	var sectionNames []string
	for _, s := range sections {
		sectionNames = append(sectionNames, s.name)
	}
	o := options{
		sections:  newChoice(sectionNames...),
		workloads: choice{offered: workload.Names(), picked: []string{"small", "wide", "chat", "huge"}},
		servers:   newChoice(sluice, noop, tunedNoop, rustPeer, opaPeer, plainPeer),
	}
	flag.Var(&o.sections, "sections", "what to measure, as a comma-separated `list`")
	flag.Var(&o.workloads, "workloads", "the `list` of workloads on which servers are compared")
	flag.Var(&o.servers, "servers", "the `list` of servers to compare")
	flag.DurationVar(&o.duration, "duration", time.Second, "the length of one round")
	flag.IntVar(&o.rounds, "rounds", 5, "how many interleaved rounds each median is taken over")
	flag.Uint64Var(&o.seed, "seed", 0, "the seed of the workloads (default: a fresh one)")
	flag.Parse()
	if o.sections.has("latency") && !o.sections.has("cost") {
		o.sections.picked = append(o.sections.picked, "cost") // which finds the best peer
	}
	if o.seed == 0 {
		o.seed = 1 + rand.Uint64N(1e9)
	}
	return o
}

func (o options) validate() error {
	switch {
	case flag.NArg() > 0:
		return fmt.Errorf("unexpected argument %q", flag.Arg(0))
	case o.duration <= 0 || o.rounds < 1:
		return errors.New("-duration and -rounds must be above zero")
	}
	return nil
}

func run(o options) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	log.Printf("seed %d", o.seed)
	l, err := newLab(ctx, o)
	if err != nil {
		return err
	}
	defer os.RemoveAll(l.scratch)

	start := time.Now()
	for _, s := range sections {
		if s.run == nil || !o.sections.has(s.name) {
			continue
		}
		log.Printf("measuring %s (%v so far)", s.name, time.Since(start).Round(time.Second))
		if err := s.run(l, ctx); err != nil {
			return fmt.Errorf("%s: %w", s.name, err)
		}
	}
	log.Printf("measured in %v; writing the results under %s/", time.Since(start).Round(time.Second), outDir)
	return l.report.write(os.Stdout, outDir)
}

// spec returns a built-in workload's spec under this run's seed.
func (o options) spec(name string) workload.Spec {
	spec, _ := workload.Named(name)
	spec.Seed = o.seed
	return spec
}

// choice is a flag that picks some of a fixed list of names.
type choice struct{ offered, picked []string }

func newChoice(offered ...string) choice { return choice{offered, slices.Clone(offered)} }

// has reports whether any of the names is picked.
func (c *choice) has(names ...string) bool {
	return slices.ContainsFunc(names, func(name string) bool { return slices.Contains(c.picked, name) })
}

func (c *choice) drop(name string) {
	c.picked = slices.DeleteFunc(c.picked, func(picked string) bool { return picked == name })
}

func (c *choice) String() string { return strings.Join(c.picked, ",") }

func (c *choice) Set(list string) error {
	c.picked = nil
	for name := range strings.SplitSeq(list, ",") {
		if name = strings.TrimSpace(name); !slices.Contains(c.offered, name) {
			return fmt.Errorf("%q is not one of %s", name, strings.Join(c.offered, ", "))
		}
		if !c.has(name) {
			c.picked = append(c.picked, name)
		}
	}
	return nil
}
