package auth

import (
	"context"
	"log/slog"
	"os"
	"sync"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/tap"

	"github.com/sluice/sluice/internal/audit"
	"github.com/sluice/sluice/server/auth/authtest"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	m.Run()
}

// site is a deployment with a guard on its files.
type site struct {
	*authtest.Deployment
	guard    *Guard
	auditDir string
}

func noError(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// deploy writes the files, with lines added to the trust file.
func deploy(t testing.TB, trustLines string) *site {
	t.Helper()
	d, err := authtest.New(t.TempDir())
	noError(t, err)
	noError(t, authtest.Replace(d.TrustFile, d.Trust()+trustLines))
	return &site{Deployment: d, auditDir: t.TempDir()}
}

func (s *site) open(t testing.TB) (err error) {
	t.Helper()
	log, err := audit.Open(s.auditDir, audit.Middleware, "test")
	noError(t, err)
	t.Cleanup(func() { log.Close() })
	s.guard, err = NewGuard(Config{
		Files: Files{s.CertFile, s.KeyFile, s.TrustFile}, Log: log, Metrics: prometheus.NewRegistry(),
		Admits: func(kind Kind, method string) bool { return method != "/gateway" || GatewayOnly(kind, method) },
	})
	return err
}

func guarded(t testing.TB, trustLines string) *site {
	t.Helper()
	s := deploy(t, trustLines)
	noError(t, s.open(t))
	return s
}

// run runs the guard until stop is called or the test ends.
func (s *site) run(t *testing.T) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { s.guard.Run(ctx) })
	stop = func() { cancel(); running.Wait() }
	t.Cleanup(stop)
	return stop
}

func callWith(method string, authorization ...string) *tap.Info {
	return &tap.Info{FullMethodName: method, Header: metadata.MD{"authorization": authorization}}
}

// present makes a call with a token.
func (s *site) present(token string) (*Caller, error) {
	ctx, err := s.guard.check(context.Background(), callWith("/any", "Bearer "+token))
	return CallerOf(ctx), err
}

func (s *site) accepts(token string) bool {
	_, err := s.present(token)
	return err == nil
}

func (s *site) remembered() int { return s.guard.keyring.current.Load().verified.Size() }

func write(t *testing.T, path, content string) {
	t.Helper()
	noError(t, authtest.Replace(path, content))
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	noError(t, err)
	return string(content)
}
