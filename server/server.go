// Package server runs sluice's listeners. Each entrance is a subpackage that only
// translates to and from the pipeline.
package server

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sluice/sluice/compile"
	"github.com/sluice/sluice/govern"
	"github.com/sluice/sluice/internal/audit"
	"github.com/sluice/sluice/server/desk"
	"github.com/sluice/sluice/server/metrics"
	"github.com/sluice/sluice/server/pool"
	"github.com/sluice/sluice/server/stdio"
)

// drainTimeout is how long calls under way may take to finish when the server stops.
const drainTimeout = 10 * time.Second

// Config describes a server. A listener without an address is off.
type Config struct {
	// Keeper holds the bundle in force.
	Keeper *govern.Keeper
	// ExpiryGrace is how long a bundle goes on deciding after it has expired.
	ExpiryGrace time.Duration
	// Hangups, which may be nil, each ask for a refresh.
	Hangups <-chan os.Signal

	Audit     AuditConfig
	Pool      pool.Config
	Providers ProviderConfig
	Admission AdmissionConfig
	Approvals ApprovalConfig

	Middleware, Interceptor Endpoint
	Evaluation              EvaluationConfig
	Proxy                   ProxyConfig
	HTTPAddr                string
	// Stdio, which may be nil, is an MCP server to run and govern.
	Stdio *stdio.Config
}

// Server is a set of bound listeners.
type Server struct {
	// Listeners are in the order in which they stop.
	Listeners []Listener

	config Config
	office desk.Office
	// audit is nil until a log is first needed.
	audit *audit.Dir
	// jwks holds the public keys of provenance tokens, if the interceptor is on.
	jwks []byte
	// session is nil unless the config has Stdio.
	session *stdio.Session
	// tasks run from when the server starts to serve until its listeners have stopped.
	tasks    []func(context.Context)
	stopping atomic.Bool
}

// New opens the audit logs, loads the bundle, and binds every listener, or none. Call Serve next.
func New(config Config) (*Server, error) {
	s := &Server{config: config}
	policy := func() *compile.Snapshot { return config.Keeper.Current().Snapshot }
	s.office = desk.Office{Policy: policy, ExpiryGrace: config.ExpiryGrace, Pool: pool.New(config.Pool)}
	s.office.Metrics = metrics.New(policy, s.office.Pool)
	// The HTTP listener comes last, so that probes see the server draining.
	for _, open := range []func() error{
		s.claimAuditFolder, s.openPolicy, s.openProviders, s.openApprovals,
		s.openMiddleware, s.openInterceptor, s.openEvaluation, s.openProxy, s.openStdio, s.openHTTP,
		s.shareAuditFolder,
	} {
		if err := open(); err != nil {
			s.stopListeners()
			return nil, errors.Join(err, s.closeLogs())
		}
	}
	s.tasks = append(s.tasks, s.office.Sweep)
	return s, nil
}

// Serve answers until ctx ends, a listener fails or the stdio session is over. It then
// lets the calls under way finish, and flushes the audit logs.
func (s *Server) Serve(ctx context.Context) error {
	var tasks sync.WaitGroup
	running, stopTasks := context.WithCancel(context.WithoutCancel(ctx))
	defer stopTasks()
	for _, task := range s.tasks {
		tasks.Go(func() { task(running) })
	}
	listeners, ctx := errgroup.WithContext(ctx)
	for _, listener := range s.Listeners {
		listeners.Go(func() error {
			if err := listener.serve(listener.Listener); err != nil && !s.stopping.Load() {
				return fmt.Errorf("%s listener: %w", listener.Name, err)
			}
			return nil
		})
	}
	var err error
	if s.session != nil {
		err = s.session.Run(ctx)
	} else {
		<-ctx.Done()
	}
	s.stopListeners()
	err = errors.Join(err, listeners.Wait())
	stopTasks()
	tasks.Wait()
	return errors.Join(err, s.closeLogs())
}
