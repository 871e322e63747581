// Command gate fails if this tree is slower, or allocates more, than a base commit.
//
// It builds the root module's BenchmarkGate functions for both, runs them in
// alternation, and compares them as benchstat does. Time fails the gate when it
// is over 10% worse at p < 0.01. Allocations fail it when every run of this tree
// makes more than every run of the base.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
)

// plan says how much to run.
type plan struct {
	rounds    int
	benchtime string
	timed     bool
}

var (
	fullPlan  = plan{rounds: 15, benchtime: "200ms", timed: true}
	quickPlan = plan{rounds: 2, benchtime: "2x"}
)

var errRegressed = errors.New("this tree has regressed")

func main() {
	log.SetFlags(0)
	log.SetPrefix("gate: ")
	base := flag.String("base", "", "the `commit` to compare with (default: HEAD if the tree has changes, else HEAD~1)")
	quick := flag.Bool("quick", false, "compare only allocations, which a busy machine cannot disturb")
	flag.Parse()
	if flag.NArg() > 0 {
		flag.Usage()
		os.Exit(2)
	}
	p := fullPlan
	if *quick {
		p = quickPlan
	}
	if err := run(*base, p); err != nil {
		log.Fatal(err)
	}
}

func run(revision string, p plan) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	scratch, err := os.MkdirTemp("", "sluice-gate-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)

	root, err := output(ctx, ".", "git", "rev-parse", "--show-toplevel")
	if err != nil {
		return err
	}
	base, err := buildBase(ctx, root, revision, filepath.Join(scratch, "base"))
	if err != nil {
		return err
	}
	head, err := build(ctx, root, filepath.Join(scratch, "head"))
	if err != nil {
		return err
	}
	if len(head) == 0 {
		return fmt.Errorf("this tree has no %s functions", gatePrefix)
	}
	before, after, err := measure(ctx, base, head, p)
	if err != nil {
		return err
	}
	if !report(os.Stdout, compare(before, after, p.timed)) {
		return errRegressed
	}
	return nil
}
