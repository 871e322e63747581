package main

import (
	"context"
	"os"

	"github.com/sluice/sluice/demo"
)

type demoCmd struct {
	Once bool `help:"Exit after the sample requests, with 1 if a decision is not the expected one."`
}

func (c *demoCmd) Help() string {
	return `Serves the starter bundle on loopback, sends it sample requests over gRPC as OpenShell would, and prints each decision. It then keeps serving until interrupted.

Example:

	sluice demo --once`
}

func (c *demoCmd) Run(ctx context.Context) error { return demo.Run(ctx, os.Stdout, c.Once) }
