// Package stdio is the entrance for an MCP server that runs as a child process. It
// stands between the client's pipes and the server's, decides each message that the
// client sends, and filters the tool lists that come back.
package stdio

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/sluice/sluice/pipeline"
	"github.com/sluice/sluice/server/desk"
)

// Config describes a session.
type Config struct {
	// Command is the server's program and its arguments.
	Command []string
	// Server names the Server that the command is.
	Server string
	// RunName and Run say whose calls these are.
	RunName string
	Run     pipeline.Run
	// MaxLine bounds a message in either direction.
	MaxLine int

	// In and Out lead to the client. Log takes whatever the server writes that is not protocol.
	In       io.Reader
	Out, Log io.Writer
}

// Session is one client's connection to one server.
type Session struct {
	config Config
	desk   *desk.Desk
	// swapped returns a channel that the next change of bundle closes.
	swapped func() <-chan struct{}

	toClient, toServer lineWriter
	holds              holds
	audience           audience
}

// New returns a session that has not started.
func New(config Config, d *desk.Desk, swapped func() <-chan struct{}) *Session {
	return &Session{config: config, desk: d, swapped: swapped, toClient: lineWriter{to: config.Out}}
}

// Run starts the server, and relays messages until it exits. It stops the server
// when the client hangs up or ctx ends, which is then no error.
func (s *Session) Run(ctx context.Context) error {
	server, err := startChild(s.config.Command, s.config.Log)
	if err != nil {
		return fmt.Errorf("start the MCP server: %w", err)
	}
	s.toServer.to = server.stdin

	open, hangUp := context.WithCancel(ctx)
	defer hangUp()
	// Nothing can interrupt a read or write of the client's pipes, so these three
	// may outlive the session.
	relayed := make(chan struct{})
	go s.announceSwaps(open, s.swapped())
	go func() {
		defer hangUp()
		s.relayClient(open)
	}()
	go func() {
		defer hangUp()
		defer close(relayed)
		s.relayServer(context.WithoutCancel(ctx), server.stdout)
	}()

	select {
	case <-server.exited:
	case <-open.Done():
	}
	hangUp()
	s.holds.close()
	err = server.stop()
	closedWithin(relayed, drainPatience)
	return errors.Join(err, server.stdout.Close())
}

// request returns a request to the Server, as yet without a body.
func (s *Session) request() pipeline.Request {
	return pipeline.Request{
		Server: s.config.Server, SandboxID: s.config.RunName, Run: s.config.Run, MaxBody: s.config.MaxLine,
		// PolicyRules see a message as they would over HTTP.
		Method: "POST",
	}
}
