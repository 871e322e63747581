// Package proxy is the entrance for agents outside OpenShell. An agent calls
// /<server> with its run's token; the proxy has the request decided, adds the
// operator's credential, and passes the answer back as it arrives.
package proxy

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"
	"golang.org/x/time/rate"

	"github.com/sluice/sluice/server/desk"
	"github.com/sluice/sluice/server/proxy/upstream"
	"github.com/sluice/sluice/server/token"
)

const (
	// readTimeout bounds the arrival of a whole request.
	readTimeout = 2 * time.Minute
	idleTimeout = 5 * time.Minute
)

var errStopping = errors.New("sluice is shutting down")

// Config describes a Proxy.
type Config struct {
	// MaxBody bounds a request's body, a WebSocket message, and a response or event that is filtered.
	MaxBody  int
	Settings upstream.Settings
	// WebAllow lists the networks beyond the public internet that the web Server may reach.
	WebAllow []netip.Prefix
}

// Proxy answers on one listener.
type Proxy struct {
	desk    *desk.Desk
	runs    *token.Runs
	hosts   *upstream.Hosts
	maxBody int

	server    fasthttp.Server
	exchanges sync.Pool
	holds     holds
	tunnels   atomic.Int64
	// serving ends when the proxy starts to stop, and draining when it will wait no longer.
	serving, draining         context.Context
	stopServing, stopDraining context.CancelCauseFunc
	// A caller can provoke warnings at will, so they are rationed.
	warnings rate.Sometimes
}

// New returns a proxy for the bearers of the runs' tokens.
func New(config Config, d *desk.Desk, runs *token.Runs) *Proxy {
	p := &Proxy{
		desk: d, runs: runs, hosts: upstream.NewHosts(config.Settings, config.WebAllow), maxBody: config.MaxBody,
		holds:    holds{cancels: map[holdKey]map[*exchange]context.CancelFunc{}},
		warnings: rate.Sometimes{First: 10, Interval: 10 * time.Second},
	}
	p.serving, p.stopServing = context.WithCancelCause(context.Background())
	p.draining, p.stopDraining = context.WithCancelCause(context.Background())
	p.exchanges.New = func() any { return &exchange{proxy: p} }
	p.server = fasthttp.Server{
		Handler: p.handle, Logger: debugLog{}, SecureErrorLogMessage: true,
		ReadTimeout: readTimeout, IdleTimeout: idleTimeout, ReadBufferSize: upstream.MaxHeaderBytes,
		// A body is read only once its sender is known and memory is set aside for it.
		StreamRequestBody: true, DisablePreParseMultipartForm: true,
		NoDefaultServerHeader: true, NoDefaultContentType: true, CloseOnShutdown: true, LazyRequestTime: true,
	}
	return p
}

// Serve answers on a TCP listener, or a TLS one over it, until Stop.
func (p *Proxy) Serve(listener net.Listener) error { return p.server.Serve(listener) }

// Stop ends held calls, WebSockets and the streams that have no end of their own.
// It lets other requests finish until ctx ends.
func (p *Proxy) Stop(ctx context.Context) {
	p.stopServing(errStopping)
	_ = p.server.ShutdownWithContext(ctx) // what is left is cut off
	// fasthttp does not count the connections that it has given up to WebSockets.
	for p.tunnels.Load() > 0 && ctx.Err() == nil {
		time.Sleep(10 * time.Millisecond)
	}
	p.stopDraining(errStopping)
}

// Run takes up rotated credentials and forgets what is idle, until ctx ends.
func (p *Proxy) Run(ctx context.Context) {
	for reload, forget := time.Tick(time.Second), time.Tick(time.Minute); ; {
		select {
		case <-reload:
			p.hosts.Tidy()
		case <-forget:
			p.runs.Forget(idleTimeout)
		case <-ctx.Done():
			return
		}
	}
}

// debugLog keeps the faults of clients' connections out of the usual log.
type debugLog struct{}

func (debugLog) Printf(format string, args ...any) { slog.Debug(fmt.Sprintf(format, args...)) }
