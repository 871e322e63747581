// Package proxy_test runs the proxy before stand-in Servers on loopback.
package proxy_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/sluice/sluice/e2e"
	"github.com/sluice/sluice/server/approvals"
)

func TestMain(m *testing.M) { e2e.Main(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// arrival is a request as a stand-in received it.
type arrival struct {
	method, target, body string
	header               http.Header
}

// standIn is an upstream that notes what reaches it.
type standIn struct {
	*httptest.Server
	mu       sync.Mutex
	handler  http.HandlerFunc
	arrivals []arrival
}

// newStandIn returns one that is not started, and that answers every request with an empty result.
func newStandIn(t *testing.T) *standIn {
	s := &standIn{handler: answer("application/json", `{"jsonrpc":"2.0","id":1,"result":{}}`)}
	s.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		s.arrivals = append(s.arrivals, arrival{r.Method, r.RequestURI, string(body), r.Header})
		handler := s.handler
		s.mu.Unlock()
		handler(w, r)
	}))
	t.Cleanup(s.Close)
	return s
}

func answer(contentType, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", contentType)
		_, _ = io.WriteString(w, body)
	}
}

// flush sends text at once.
func flush(w http.ResponseWriter, text string) {
	_, _ = io.WriteString(w, text)
	w.(http.Flusher).Flush()
}

func (s *standIn) serve(handler http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.handler = handler
}

// take returns what has arrived since it was last called.
func (s *standIn) take() (arrivals []arrival) {
	s.mu.Lock()
	defer s.mu.Unlock()
	arrivals, s.arrivals = s.arrivals, nil
	return arrivals
}

func (s *standIn) only(t *testing.T) arrival {
	t.Helper()
	arrivals := s.take()
	if len(arrivals) != 1 {
		t.Fatalf("%d requests arrived, want 1", len(arrivals))
	}
	return arrivals[0]
}

func (s *standIn) none(t *testing.T) {
	t.Helper()
	if arrivals := s.take(); len(arrivals) > 0 {
		t.Errorf("%s %s arrived", arrivals[0].method, arrivals[0].target)
	}
}

// site is a proxy, its upstream and a run's token.
type site struct {
	*e2e.Server
	upstream          *standIn
	state, url, token string
	client            *http.Client
}

// startSite serves a bundle in which UPSTREAM stands for the upstream's URL.
func startSite(t *testing.T, upstream *standIn, bundle string, flags ...string) *site {
	t.Helper()
	dir := e2e.Files(t, map[string]string{"policy.yaml": strings.ReplaceAll(bundle, "UPSTREAM", upstream.URL)})
	s := &site{upstream: upstream, state: t.TempDir(), client: &http.Client{
		Transport:     &http.Transport{DisableCompression: true},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Timeout:       time.Minute,
	}}
	s.Server = e2e.Serve(t, append([]string{"--bundle-path", dir, "--unsigned", "--state-dir", s.state, "--proxy-addr", "127.0.0.1:0"}, flags...)...)
	s.url, s.token = "http://"+s.Addr("proxy"), s.runToken(t, "--version", "3")
	return s
}

const usualBundle = `
apiVersion: sluice/v1
kind: Server
metadata: {name: disk}
spec: {kind: mcp, url: "UPSTREAM/mcp"}
---
apiVersion: sluice/v1
kind: Server
metadata: {name: api}
spec: {kind: http, url: "UPSTREAM/api/"}
---
apiVersion: sluice/v1
kind: Server
metadata: {name: gpt}
spec: {kind: model, api: openai, url: "UPSTREAM/gpt"}
---
apiVersion: sluice/v1
kind: Server
metadata: {name: web}
spec: {kind: web}
---
apiVersion: sluice/v1
kind: ToolPolicy
metadata: {name: all}
spec:
  definition: |
    permit (principal, action, resource == Tool::"disk/read");
    @approval("role:admin") permit (principal, action, resource == Tool::"disk/remove");
    permit (principal, action == Action::"http", resource) unless { resource.path like "/api/admin*" };
    @unless_approved("role:admin") forbid (principal, action == Action::"http", resource) when { resource.method == "DELETE" };
---
apiVersion: nvidia.agent-policy-fabric.policy/v1alpha1
kind: PolicyAnnotator
metadata: {name: words}
spec:
  annotations:
    - {name: pin, output: bool, rules: [{field: body_text, op: regex_match, pattern: 'pin-[0-9]{4}'}]}
---
apiVersion: nvidia.agent-policy-fabric.policy/v1alpha1
kind: PolicyEffect
metadata: {name: mask}
spec:
  body: {redact: [{annotation: pin, with: "«pin»"}]}
---
apiVersion: nvidia.agent-policy-fabric.policy/v1alpha1
kind: PolicyRule
metadata: {name: words}
spec:
  language: cedar
  role: control
  definition: |
    @apf_effect("mask") permit (principal, action, resource) when { context.annotations.pin };
    @id("rude") forbid (principal, action, resource) when { context has body_text && context.body_text like "*rude*" };
    @id("shown") forbid (principal, action, resource)
    when { context.request.headers has authorization || context.request.headers has "x-api-key" || context.request.headers has cookie };
`

func startUsualSite(t *testing.T, flags ...string) *site {
	t.Helper()
	upstream := newStandIn(t)
	upstream.Start()
	return startSite(t, upstream, usualBundle, flags...)
}

func (s *site) tokenCommand(t *testing.T, kind string, args ...string) string {
	t.Helper()
	result := e2e.Run(t, append([]string{"token", kind, "--state-dir", s.state}, args...)...)
	if result.Status != 0 {
		t.Fatal(result.Stderr)
	}
	return strings.TrimSuffix(result.Stdout, "\n")
}

func (s *site) runToken(t *testing.T, args ...string) string {
	t.Helper()
	return s.tokenCommand(t, "run", append([]string{"--namespace", "lab", "--agent", "builder"}, args...)...)
}

// open sends a request with the site's token. Headers come as names and values in turn.
func (s *site) open(ctx context.Context, method, target string, body io.Reader, headers ...string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, s.url+target, body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+s.token)
	for header := range slices.Chunk(headers, 2) {
		request.Header.Set(header[0], header[1])
	}
	return s.client.Do(request)
}

type reply struct {
	status int
	header http.Header
	body   string
	err    error
}

// begin sends a request whose reply may be long in coming.
func (s *site) begin(ctx context.Context, method, target string, body io.Reader, headers ...string) <-chan reply {
	replies := make(chan reply, 1)
	go func() {
		response, err := s.open(ctx, method, target, body, headers...)
		if err != nil {
			replies <- reply{err: err}
			return
		}
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		replies <- reply{response.StatusCode, response.Header, string(text), err}
	}()
	return replies
}

func (s *site) do(t *testing.T, method, target, body string, headers ...string) reply {
	return <-s.begin(t.Context(), method, target, strings.NewReader(body), headers...)
}

func (r reply) expect(t *testing.T, status int, parts ...string) {
	t.Helper()
	if r.err != nil || r.status != status || slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(r.body, part) }) {
		t.Errorf("got %d %.300q, %v; want %d with %q", r.status, r.body, r.err, status, parts)
	}
}

// approver decides the site's approvals.
type approver struct{ *approvals.Client }

func (s *site) approver(t *testing.T) approver {
	t.Helper()
	client, err := approvals.NewClient("http://"+s.Addr("http"), s.tokenCommand(t, "person", "--user", "ann", "--role", "admin"))
	must(t, err)
	return approver{client}
}

// pending waits until exactly n approvals are.
func (a approver) pending(t *testing.T, n int) (views []approvals.View) {
	t.Helper()
	e2e.Eventually(t, "the pending approvals", func() bool {
		var err error
		views, err = a.List()
		must(t, err)
		return len(views) == n
	})
	return views
}

func (a approver) approveNext(t *testing.T) {
	t.Helper()
	_, err := a.Approve(a.pending(t, 1)[0].ID)
	must(t, err)
}
