package main

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"uuid"

	"github.com/sluice/sluice/pipeline"
	"github.com/sluice/sluice/server"
	"github.com/sluice/sluice/server/pool"
	"github.com/sluice/sluice/server/stdio"
)

type mcpCmd struct {
	Server  string   `required:"" placeholder:"NAME" help:"The Server in the bundle that the command is."`
	Command []string `arg:"" help:"The server's program and its arguments, after --."`
	MaxBody byteSize `default:"32MiB" placeholder:"SIZE" help:"The longest message in either direction (${default})."`

	Namespace string `group:"Run" placeholder:"NAME" help:"The agent's namespace."`
	Agent     string `group:"Run" placeholder:"NAME" help:"The agent's name."`
	Version   uint32 `group:"Run" placeholder:"N" help:"The agent's version."`
	Act       string `group:"Run" placeholder:"USER" help:"Who started the run."`
	RunName   string `group:"Run" name:"run" placeholder:"NAME" help:"The run's name. The default is a new one for each process."`

	Policy    policyFlags   `embed:"" group:"Policy"`
	Audit     auditFlags    `embed:"" group:"Audit"`
	Providers providerFlags `embed:"" group:"Providers"`
	Approvals approvalFlags `embed:"" group:"Approvals"`
	HTTPAddr  string        `group:"Approvals" name:"http-addr" placeholder:"HOST:PORT" help:"Serve the approvals API, health and metrics."`
}

func (c *mcpCmd) Help() string {
	return `Put this command in place of the server's own in an MCP client's configuration. It decides each message to the server, and hides the tools that could not be called. Several may share an audit directory and a state directory, which approvals need.

Example:

	sluice mcp --server files --bundle-path /etc/sluice/policy --unsigned \
	  --audit-log-dir /var/log/sluice -- files-server /srv`
}

func (c *mcpCmd) config() (config server.Config, err error) {
	config.HTTPAddr, config.ExpiryGrace = c.HTTPAddr, c.Policy.ExpiryGrace
	config.Pool.Memory = max(pool.DefaultMemory, 4*int(c.MaxBody))
	config.Stdio = &stdio.Config{
		Command: c.Command, Server: c.Server, MaxLine: int(c.MaxBody),
		RunName: cmp.Or(c.RunName, uuid.New().String()),
		Run:     pipeline.Run{Namespace: c.Namespace, Agent: c.Agent, Version: int64(c.Version), Act: c.Act},
		In:      os.Stdin, Out: os.Stdout, Log: os.Stderr,
	}
	if c.MaxBody < 1<<10 || c.MaxBody > 1<<30 {
		return config, errors.New("--max-body must be from 1KiB to 1GiB")
	}
	return config, errors.Join(c.Policy.check(), c.Audit.apply(&config), c.Providers.apply(&config), c.Approvals.apply(&config))
}

func (c *mcpCmd) Run(ctx context.Context) error {
	config, err := c.config()
	if err != nil {
		return usageError{err}
	}
	// A client that has closed its end of stdout would otherwise kill sluice, and leave the server running.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	if config.Keeper, err = c.Policy.keeper(); err != nil {
		return usageError{err}
	}
	s, err := server.New(config)
	if err != nil {
		return usageError{err}
	}
	if addr := s.Addr(server.HTTP); addr != "" {
		slog.Info("listening", "for", server.HTTP, "addr", addr)
	}
	return s.Serve(ctx)
}
