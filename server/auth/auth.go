// Package auth decides who may call a listener that OpenShell uses. A Guard gives
// the listener its TLS certificate, and checks the extension token of every call
// before any of the call's body is read. It follows changes to its files, and to
// the keys that the gateway publishes.
package auth

import (
	"context"
	"crypto/tls"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/tap"

	"github.com/sluice/sluice/internal/audit"
)

const (
	reloadInterval   = time.Second
	handshakeTimeout = 10 * time.Second
)

// Files names what the operator provides.
type Files struct {
	// Cert and Key hold the listener's certificate chain and private key, as PEM.
	Cert, Key string
	// Trust is the TOML file that says whose tokens to accept.
	Trust string
}

// Config describes a Guard.
type Config struct {
	Files
	// Admits reports whether that kind of caller may call a method, named in full.
	Admits func(kind Kind, method string) bool
	// Log and Metrics hear of the callers that are refused.
	Log     *audit.Log
	Metrics prometheus.Registerer
}

// GatewayOnly is the Config.Admits of a listener that supervisors have no business with.
func GatewayOnly(kind Kind, _ string) bool { return kind == Gateway }

// Guard protects one listener.
type Guard struct {
	admits      func(Kind, string) bool
	files       []*watched
	certificate atomic.Pointer[tls.Certificate]
	keyring     keyring
	refusals    *refusals
}

// NewGuard reads the files. Call Run while the listener serves.
func NewGuard(config Config) (*Guard, error) {
	g := &Guard{admits: config.Admits, refusals: newRefusals(config.Log, config.Metrics)}
	g.files = []*watched{
		{files: keyPair(config.Cert, config.Key), apply: g.setCertificate},
		{files: []file{{path: config.Trust, maxBytes: maxTrustBytes}}, apply: func(contents [][]byte) error {
			trust, err := parseTrust(config.Trust, contents[0])
			if err == nil {
				g.keyring.setTrust(trust)
			}
			return err
		}},
	}
	var err error
	for _, w := range g.files {
		err = errors.Join(err, w.load())
	}
	return g, err
}

func (g *Guard) setCertificate(contents [][]byte) error {
	certificate, err := parseCertificate(contents[0], contents[1])
	if err == nil {
		g.certificate.Store(certificate)
	}
	return err
}

// Audience returns the one that tokens must name at present.
func (g *Guard) Audience() string { return g.keyring.current.Load().trust.Audience }

// ServerOptions make a gRPC server speak TLS, and refuse the callers that it should.
func (g *Guard) ServerOptions() []grpc.ServerOption {
	return []grpc.ServerOption{
		grpc.Creds(credentials.NewTLS(&tls.Config{
			GetCertificate: func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return g.certificate.Load(), nil },
			// An answer is of no use in part, so small first records would gain nothing.
			DynamicRecordSizingDisabled: true,
		})),
		grpc.ConnectionTimeout(handshakeTimeout),
		// An interceptor would run only once a unary call's message had been read.
		grpc.InTapHandle(g.check),
	}
}

// Run keeps files and keys current and records counts of refusals, until ctx ends.
func (g *Guard) Run(ctx context.Context) {
	var tasks sync.WaitGroup
	tasks.Go(func() { every(ctx, refreshInterval, func() { g.keyring.refresh(ctx) }) })
	tasks.Go(func() { every(ctx, refusalInterval, g.refusals.flush) })
	every(ctx, reloadInterval, func() {
		for _, w := range g.files {
			w.reload()
		}
		g.keyring.current.Load().forgetExpired(time.Now())
	})
	tasks.Wait()
	g.refusals.flush()
}

// every does something at once, and then at intervals until ctx ends.
func every(ctx context.Context, interval time.Duration, do func()) {
	for ticks := time.Tick(interval); ctx.Err() == nil; {
		do()
		select {
		case <-ticks:
		case <-ctx.Done():
		}
	}
}

// check runs on the goroutine that reads the call's connection, so the time that
// a bad token takes is lost only to its sender.
func (g *Guard) check(ctx context.Context, call *tap.Info) (context.Context, error) {
	credentials := call.Header["authorization"]
	if len(credentials) == 0 {
		return ctx, g.refusals.refuse(unauthenticated, audit.Event{ErrorMessage: "the call has no token"})
	}
	scheme, token, _ := strings.Cut(credentials[0], " ")
	if len(credentials) > 1 || !strings.EqualFold(scheme, "Bearer") {
		return ctx, g.refusals.refuse(invalidCredential, audit.Event{ErrorMessage: "the call does not have exactly one bearer token"})
	}
	caller, err := g.identify(ctx, token)
	switch {
	case err != nil:
		return ctx, g.refusals.refuse(invalidCredential, audit.Event{ErrorMessage: err.Error()})
	case !g.admits(caller.Kind, call.FullMethodName):
		return ctx, g.refusals.refuse(notAllowed, audit.Event{
			ErrorMessage: "a " + string(caller.Kind) + " may not call this method", CallerKind: string(caller.Kind),
		})
	}
	return context.WithValue(ctx, callerKey{}, caller), nil
}

func (g *Guard) identify(ctx context.Context, token string) (*Caller, error) {
	v, now := g.keyring.current.Load(), time.Now()
	if caller, known := v.verified.Load(token); known && now.Before(caller.expires) {
		return caller, nil
	}
	caller, err := v.verify(token, now)
	if errors.Is(err, errUnknownKey) {
		g.keyring.seek(ctx)
		v = g.keyring.current.Load()
		caller, err = v.verify(token, now)
	}
	if err == nil {
		caller.refusals = g.refusals
		v.remember(token, caller)
	}
	return caller, err
}
