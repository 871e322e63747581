package main

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/sluice/sluice/compile"
	"github.com/sluice/sluice/compile/bundle"
	"github.com/sluice/sluice/govern"
	"github.com/sluice/sluice/govern/state"
	"github.com/sluice/sluice/server"
)

type serveCmd struct {
	BundlePath   string `group:"Policy" apf:"" required:"" placeholder:"PATH" help:"The bundle's directory or manifest."`
	TrustRootDir string `group:"Policy" apf:"" placeholder:"DIR" help:"Public keys, one of which must have signed the bundle."`
	Unsigned     bool   `group:"Policy" help:"Load the bundle without checking a signature."`
	StateDir     string `group:"Policy" placeholder:"DIR" help:"Where keys are kept."`

	Audit       auditFlags      `embed:"" group:"Audit"`
	Middleware  endpointFlags   `embed:"" group:"OpenShell middleware" prefix:"openshell-middleware-"`
	Interceptor endpointFlags   `embed:"" group:"OpenShell interceptor" prefix:"openshell-interceptor-"`
	Admission   admissionFlags  `embed:"" group:"Admission"`
	Evaluation  evaluationFlags `embed:"" group:"EvaluationService"`
	Providers   providerFlags   `embed:"" group:"Providers"`
	HTTPAddr    string          `group:"HTTP" apf:"" name:"http-addr" placeholder:"HOST:PORT" help:"Serve /healthz, /readyz and /metrics."`
	Capacity    capacityFlags   `embed:"" group:"Capacity"`
}

func (c *serveCmd) Help() string {
	return `A listener is off unless its address is given. The server listens only once the bundle has loaded, and stops gracefully on SIGINT or SIGTERM.

Example:

	sluice serve --bundle-path examples/starter --unsigned --audit-log-dir audit \
	  --openshell-middleware-addr 127.0.0.1:50051 \
	  --openshell-middleware-allow-insecure-transport --http-addr 127.0.0.1:9090`
}

func (c *serveCmd) config() (config server.Config, err error) {
	config.HTTPAddr = c.HTTPAddr
	err = errors.Join(
		c.Audit.apply(&config),
		c.Middleware.apply(&config.Middleware, server.Middleware),
		c.Interceptor.apply(&config.Interceptor, server.Interceptor),
		c.Admission.apply(&config),
		c.Evaluation.apply(&config),
		c.Providers.apply(&config),
		c.Capacity.apply(&config),
	)
	switch {
	case err != nil:
	case c.Unsigned == (c.TrustRootDir != ""):
		err = errors.New("give one of --trust-root-dir and --unsigned")
	case config.Middleware.Addr+config.Interceptor.Addr+config.Evaluation.Socket+config.HTTPAddr == "":
		err = errors.New("nothing to serve\nhint: give --openshell-middleware-addr")
	}
	return config, err
}

func (c *serveCmd) load() (*compile.Snapshot, error) {
	if c.Unsigned {
		return compile.Open(c.BundlePath, nil, time.Now())
	}
	trust, err := bundle.LoadTrustRoots(c.TrustRootDir)
	if err != nil {
		return nil, err
	}
	return compile.Open(c.BundlePath, trust, time.Now())
}

func (c *serveCmd) Run(ctx context.Context) error {
	config, err := c.config()
	if err != nil {
		return usageError{err}
	}
	server.TuneRuntime()
	snapshot, err := c.load()
	if err != nil {
		return usageError{err}
	}
	var dir *state.Dir
	if c.StateDir != "" {
		if dir, err = state.Open(c.StateDir); err != nil {
			return usageError{err}
		}
	}
	config.Keeper = govern.Fixed(&govern.Revision{Snapshot: snapshot}, dir)
	s, err := server.New(config)
	if err != nil {
		return usageError{err}
	}
	slog.Info("bundle loaded", "id", snapshot.ID, "revision", snapshot.Revision, "statements", len(snapshot.Statements))
	for _, listener := range s.Listeners {
		slog.Info("listening", "for", listener.Name, "addr", listener.Addr().String())
	}
	return s.Serve(ctx)
}
