package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/sluice/sluice/loadtest"
	"github.com/sluice/sluice/loadtest/workload"
)

type loadtestCmd struct {
	Workload   string         `group:"Traffic" xor:"workload" placeholder:"NAME" help:"Built-in workload to send. The default is small."`
	Seed       uint64         `group:"Traffic" xor:"seed" placeholder:"N" help:"Seed for the workload's bundle and requests."`
	Statements *int           `group:"Traffic" xor:"statements" placeholder:"N" help:"Override the workload's number of Cedar statements."`
	Detectors  *int           `group:"Traffic" xor:"detectors" placeholder:"N" help:"Override the workload's number of detectors."`
	BodySize   *loadtest.Size `group:"Traffic" xor:"size" placeholder:"SIZE" help:"Override the workload's body size, as in 600 or 200KiB."`
	Cases      string         `group:"Traffic" xor:"workload,seed,statements,detectors,size,bundle" placeholder:"FILE" help:"Send a case file's requests instead of a workload."`

	Target    string        `group:"Load" placeholder:"HOST:PORT" help:"Plaintext middleware to load. Without it, a server is started for the test."`
	Sandboxes int           `group:"Load" default:"64" help:"Sandboxes to act as, with a connection each."`
	InFlight  int           `group:"Load" default:"1" help:"Most requests that one sandbox has outstanding, up to 32."`
	Rate      float64       `group:"Load" xor:"rate" placeholder:"N" help:"Requests a second in all. Without it, each answer prompts the next request."`
	Duration  time.Duration `group:"Load" default:"10s" help:"How long to measure each load."`
	Warmup    time.Duration `group:"Load" default:"2s" help:"How long to run each load before measuring."`

	JSON        bool   `group:"Output" name:"json" help:"Print the results as JSON."`
	HTML        string `group:"Output" name:"html" xor:"rate" placeholder:"FILE" help:"Sweep the load and write a report of latency against it."`
	WriteBundle string `group:"Output" xor:"bundle" placeholder:"DIR" help:"Write the workload's bundle for a --target to serve, and send nothing."`
}

func (c *loadtestCmd) Help() string {
	return `Acts as many OpenShell supervisors, checks every answer, and reports throughput and latency. It exits with 1 if any answer is wrong or missing.

Workloads: ` + strings.Join(workload.Names(), ", ") + `.

Examples:

	sluice loadtest
	sluice loadtest --workload chat --sandboxes 200 --rate 500
	sluice loadtest --cases my.cases.yaml --html report.html
	sluice loadtest --workload wide --write-bundle wide
	sluice loadtest --workload wide --target 127.0.0.1:50051`
}

func (c *loadtestCmd) Run(ctx context.Context) error {
	if c.WriteBundle != "" {
		return c.writeBundle()
	}
	plan, err := c.plan()
	if err != nil {
		return usageError{err}
	}
	report, err := plan.Run(ctx, loadtest.NewStatus(os.Stderr))
	if errors.Is(err, loadtest.ErrNoBundle) {
		return usageError{err}
	} else if err != nil {
		return err
	}
	write := report.WriteText
	if c.JSON {
		write = report.WriteJSON
	}
	err = write(os.Stdout)
	if c.HTML != "" {
		err = errors.Join(err, report.SaveHTML(c.HTML))
	}
	return errors.Join(err, report.Err())
}

func (c *loadtestCmd) writeBundle() error {
	if err := c.workload().WriteBundle(c.WriteBundle); err != nil {
		return usageError{err}
	}
	fmt.Printf("Wrote the bundle to %s. Serve it with --bundle-path and --unsigned.\n", c.WriteBundle)
	return nil
}

func (c *loadtestCmd) workload() loadtest.WorkloadChoice {
	return loadtest.WorkloadChoice{
		Name: cmp.Or(c.Workload, "small"), Seed: c.Seed,
		Statements: c.Statements, Detectors: c.Detectors, BodySize: c.BodySize,
	}
}

func (c *loadtestCmd) plan() (*loadtest.Plan, error) {
	plan := &loadtest.Plan{Sweep: c.HTML != "", Options: loadtest.Options{
		Target: c.Target, Sandboxes: c.Sandboxes, InFlight: c.InFlight,
		Rate: c.Rate, Duration: c.Duration, Warmup: c.Warmup,
	}}
	err := plan.Validate()
	if c.HTML != "" {
		err = errors.Join(err, loadtest.CheckHTMLPath(c.HTML))
	}
	if err != nil {
		return nil, err
	}
	if c.Cases != "" {
		plan.Traffic, err = loadtest.TrafficFromFile(c.Cases)
	} else {
		plan.Traffic, err = c.workload().Traffic()
	}
	return plan, err
}
