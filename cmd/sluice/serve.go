package main

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"syscall"

	"github.com/sluice/sluice/server"
)

type serveCmd struct {
	Policy      policyFlags     `embed:"" group:"Policy"`
	Audit       auditFlags      `embed:"" group:"Audit"`
	Middleware  endpointFlags   `embed:"" group:"OpenShell middleware" prefix:"openshell-middleware-"`
	Interceptor endpointFlags   `embed:"" group:"OpenShell interceptor" prefix:"openshell-interceptor-"`
	Admission   admissionFlags  `embed:"" group:"Admission"`
	Evaluation  evaluationFlags `embed:"" group:"EvaluationService"`
	Providers   providerFlags   `embed:"" group:"Providers"`
	Proxy       proxyFlags      `embed:"" group:"Proxy"`
	Approvals   approvalFlags   `embed:"" group:"Approvals"`
	HTTPAddr    string          `group:"HTTP" apf:"" name:"http-addr" placeholder:"HOST:PORT" help:"Serve /healthz, /readyz, /metrics and POST /v1/refresh."`
	Capacity    capacityFlags   `embed:"" group:"Capacity"`
}

func (c *serveCmd) Help() string {
	return `A listener is off unless its address is given. The server listens only once the bundle has loaded, and swaps in each new one that passes its checks. It polls at once on SIGHUP, and stops gracefully on SIGINT or SIGTERM.

Example:

	sluice serve --bundle-path examples/starter --unsigned --audit-log-dir audit \
	  --openshell-middleware-addr 127.0.0.1:50051 \
	  --openshell-middleware-allow-insecure-transport --http-addr 127.0.0.1:9090`
}

func (c *serveCmd) config() (config server.Config, err error) {
	config.HTTPAddr, config.ExpiryGrace = c.HTTPAddr, c.Policy.ExpiryGrace
	err = errors.Join(
		c.Policy.check(),
		c.Audit.apply(&config),
		c.Middleware.apply(&config.Middleware, server.Middleware),
		c.Interceptor.apply(&config.Interceptor, server.Interceptor),
		c.Admission.apply(&config),
		c.Evaluation.apply(&config),
		c.Providers.apply(&config),
		c.Capacity.apply(&config),
		c.Proxy.apply(&config),
		c.Approvals.apply(&config),
	)
	if err == nil && config.Middleware.Addr+config.Interceptor.Addr+config.Evaluation.Socket+config.Proxy.Addr+config.HTTPAddr == "" {
		err = errors.New("nothing to serve\nhint: give --openshell-middleware-addr or --proxy-addr")
	}
	return config, err
}

func (c *serveCmd) Run(ctx context.Context) error {
	config, err := c.config()
	if err != nil {
		return usageError{err}
	}
	server.TuneRuntime()
	if config.Keeper, err = c.Policy.keeper(); err != nil {
		return usageError{err}
	}
	hangups := make(chan os.Signal, 1)
	signal.Notify(hangups, syscall.SIGHUP)
	config.Hangups = hangups
	s, err := server.New(config)
	if err != nil {
		return usageError{err}
	}
	for _, listener := range s.Listeners {
		slog.Info("listening", "for", listener.Name, "addr", listener.Addr().String())
	}
	return s.Serve(ctx)
}
