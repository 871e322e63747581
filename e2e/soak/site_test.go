package soak

import (
	"fmt"
	"net"
	"net/http"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/sluice/sluice/compile/bundle"
	"github.com/sluice/sluice/e2e"
	"github.com/sluice/sluice/govern/signing"
	"github.com/sluice/sluice/pip/piptest"
	"github.com/sluice/sluice/server/auth/authtest"
)

const policy = `kind: PolicyAnnotator
metadata: {name: marks}
spec:
  annotations:
    - {name: pin, output: bool, rules: [{field: body_text, op: regex_match, pattern: 'PIN-\d{4}'}]}
    - {name: key, output: bool, rules: [{field: body_text, op: regex_match, pattern: 'KEY-\d{4}'}]}
---
kind: PolicyRule
metadata: {name: tools}
spec:
  language: cedar
  definition: |
    permit (principal, action == APF::Action::"note", resource);
    permit (principal, action == APF::Action::"stall", resource);
    permit (principal, action == APF::Action::"reset", resource);
    permit (principal, action == APF::Action::"deploy", resource) when { context.change has state && context.change.state == "approved" };
    @apf_effect("stamp") permit (principal, action == APF::Action::"stamp", resource);
    @apf_effect("mask") permit (principal, action == APF::Action::"note", resource) when { context.annotations.pin };
    @code("leak") forbid (principal, action, resource) when { context.annotations.key };
---
kind: PolicyEffect
metadata: {name: mask}
spec: {body: {redact: [{annotation: pin, with: hidden}]}}
---
kind: PolicyEffect
metadata: {name: stamp}
spec: {headers: [{name: x-openshell-middleware-revision, action: set, value: "%d"}]}
`

// site is a server with TLS, tokens, a signed bundle and providers.
type site struct {
	*e2e.Server
	*authtest.Deployment
	t         *testing.T
	bundleDir string
	signer    bundle.Signer
	published atomic.Uint64
	// providerTurns is odd while the provider of tickets is down.
	providerTurns atomic.Uint64

	mu    sync.Mutex
	tally map[string]int
	// newest is the highest revision that any client has seen.
	newest uint64
}

func newSite(t *testing.T) *site {
	s := &site{t: t, bundleDir: t.TempDir(), tally: map[string]int{}}
	trust := t.TempDir()
	seed, _, err := signing.GenerateKey(trust, "release", false)
	if err != nil {
		t.Fatal(err)
	}
	if s.signer, err = signing.LoadSigner(seed); err != nil {
		t.Fatal(err)
	}
	if s.Deployment, err = authtest.New(t.TempDir()); err != nil {
		t.Fatal(err)
	}
	s.publish()
	s.Server = e2e.Serve(t, slices.Concat(s.Flags("middleware"), []string{
		"--openshell-middleware-addr", "127.0.0.1:0", "--audit-rotate-size", "256KiB",
		"--bundle-path", s.bundleDir, "--trust-root-dir", trust, "--state-dir", filepath.Join(t.TempDir(), "state"),
		"--pip-config", s.providers(), "--pip-stage-budget-ms", "30000",
	})...)
	return s
}

// publish offers the next revision a file at a time, so the server also meets half-written ones.
func (s *site) publish() {
	revision := s.published.Add(1)
	files := map[string][]byte{"policy.yaml": fmt.Appendf(nil, policy, revision)}
	terms := bundle.Terms{ID: "soak", Revision: revision, NotBefore: time.Now().Add(-time.Hour), ExpiresAt: time.Now().AddDate(0, 1, 0)}
	files[bundle.ManifestName] = s.signer.Sign(terms.Payload(files))
	for name, content := range files {
		if err := authtest.Replace(filepath.Join(s.bundleDir, name), string(content)); err != nil {
			s.t.Error(err)
		}
	}
}

func (s *site) providers() string {
	entry := func(domain, settings, url string) string {
		return fmt.Sprintf("name: %s, context: %[1]s, on_failure: fail_closed, %s, %s", domain, settings, piptest.HTTPEntry(url, "args.memo"))
	}
	return piptest.Registration(s.t,
		entry("change", "applies_to: [deploy]", piptest.HTTP(s.t, s.serveTicket)),
		entry("hangs", "applies_to: [stall], timeout_ms: 20", piptest.HTTP(s.t, piptest.Hang)),
		entry("resets", "applies_to: [reset]", piptest.Raw(s.t, func(conn *net.TCPConn) { _ = conn.SetLinger(0) })),
	)
}

// serveTicket gives the ticket STATE.ID that state, and hangs up while the provider is down.
func (s *site) serveTicket(w http.ResponseWriter, r *http.Request) {
	if s.providerTurns.Load()%2 == 1 {
		panic(http.ErrAbortHandler)
	}
	state, _, _ := strings.Cut(path.Base(r.URL.Path), ".")
	piptest.Reply(http.StatusOK, fmt.Sprintf(`{"state":%q}`, state))(w, r)
}

func (s *site) count(what string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tally[what]++
}

// seen notes a revision, and returns the highest so far.
func (s *site) seen(revision uint64) uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.newest = max(s.newest, revision)
	return s.newest
}
