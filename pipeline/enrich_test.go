package pipeline

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/sluice/sluice/compile"
	"github.com/sluice/sluice/pip"
	"github.com/sluice/sluice/pip/piptest"
)

const degradingProvider = "name: p, context: d, on_failure: degrade, "

func providersOf(t testing.TB, entries ...string) *pip.Stage {
	t.Helper()
	stage, err := pip.Open(pip.Config{File: piptest.Registration(t, entries...), Budget: pip.MaxBudget})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(stage.Close)
	return stage
}

// echoKey is a provider whose claim, state, is the key that it was asked for.
func echoKey(w http.ResponseWriter, r *http.Request) { fmt.Fprintf(w, `{"state":%q}`, r.URL.Path[1:]) }

func permitWhen(t testing.TB, condition string) *compile.Snapshot {
	return bundleOf(t, ruleOf("permit (principal, action, resource) when { "+condition+" };"))
}

func TestFactsAsRulesSeeThem(t *testing.T) {
	url := piptest.GRPC(t, piptest.Answer(t, `{"status":1,"evidence_ref":"E","age_seconds":3,
		"context_attributes":{"d":{"s":"x","S":"y","set":[1,1,"a"],"r":{"k":true}}}}`))
	d := Decider{Providers: providersOf(t,
		degradingProvider+piptest.GRPCEntry(url),
		"name: other, context: unused, on_failure: fail_closed, applies_to: [other], "+piptest.GRPCEntry(url),
		"name: down, context: lost, on_failure: degrade, "+piptest.HTTPEntry(piptest.HTTP(t, piptest.Reply(500, "")), "tool"),
	)}
	const rest = "verified: false, cached: false, age_seconds: "
	for _, condition := range []string{
		`context.d == {s: "x", S: "y", set: ["a", 1], r: {k: true}, _meta: {provider: "p", status: "found", degraded: false, evidence_ref: "E", ` + rest + `3}}`,
		`context.unused == {_meta: {provider: "other", status: "not_applicable", degraded: false, ` + rest + `0}}`,
		`context.lost == {_meta: {provider: "down", status: "unavailable", degraded: true, ` + rest + `0}}`,
		`context has d && !(context has e) && !(context.lost has state) && context.d.set.contains("a")`,
	} {
		if got := d.Decide(t.Context(), permitWhen(t, condition), &Request{Body: toolCall("t", `{"d":{"s":"forged"}}`)}); !got.Allowed {
			t.Errorf("%s: %s", condition, got.Reason)
		}
	}
}

func TestLookupKeys(t *testing.T) {
	const unusable, missing = "denied", "degraded"
	url := piptest.HTTP(t, echoKey)
	sent := func(text string) Request { return Request{Body: []byte(text)} }
	called := func(arguments string) Request { return Request{Body: toolCall("t", arguments)} }
	direct := Request{Direct: &Direct{Subject: "ana", HasResource: true, Class: "c", Verb: "v", Arguments: []Argument{{"id", "7"}}}}
	for _, c := range []struct {
		from    string
		request Request
		want    string
	}{
		{"args.id", called(`{"id":"a\u0062"}`), "ab"},
		{"args.id", called(`{"id":1e3}`), "1000"},
		{"args.id", called(`{"id":null}`), missing},
		{"args.id", sent(`{"id":"a"}`), missing},
		{"args.id", called(`{"id":["a"]}`), unusable},
		{"args.id", called(`{"id":1.5}`), unusable},
		{"args.id", called(`{"ID":"a"}`), unusable},
		{"args.id", direct, "7"},
		{"body_json.a.b", sent(`{"a":{"b":"x"}}`), "x"},
		{"body_json./a/1", Request{Body: gzipped(`{"a":[0,true]}`), Headers: []Header{{"Content-Encoding", "gzip"}}}, "true"},
		{"body_json.a", sent(`{"b":1}`), missing},
		{"body_json.a", sent(`a=1`), missing},
		{"body_json.a", sent(`{"a":1,"a":2}`), unusable},
		{"body_json.a.b", sent(`{"A":{"b":1}}`), unusable},
		{"body_json.a", sent(`{"a":1,}`), unusable},
		{"body_json.a", sent(`{} {"a":1}`), unusable},
		{"headers.x-id", Request{Headers: []Header{{"X-Id", "a"}}}, "a"},
		{"headers.x-id", Request{}, missing},
		{"headers.x-id", Request{Headers: []Header{{"X-Id", ""}}}, unusable},
		{"headers.x-id", Request{Headers: []Header{{"X-Id", "a"}, {"x-id", "b"}}}, unusable},
		{"target.host", Request{Host: "API.example."}, "api.example"},
		{"target.method", Request{Method: "get"}, "GET"},
		{"target.scheme", Request{Scheme: "https"}, "https"},
		{"target.path", Request{Path: "/a/../b"}, "/b"},
		{"target.path", Request{Path: "/a%2fb"}, unusable},
		{"target.path", direct, missing},
		{"run.namespace", Request{Run: Run{Namespace: "n"}}, "n"},
		{"run.agent", Request{Run: Run{Agent: "a"}}, "a"},
		{"run.act", Request{Run: Run{Act: "user:a"}}, "user:a"},
		{"run.version", Request{Run: Run{Version: 3}}, "3"},
		{"run.version", Request{}, missing},
		{"runtime", Request{SandboxID: "box"}, "box"},
		{"runtime.platform", Request{SandboxID: "box"}, "openshell"},
		{"user_subject", direct, "ana"},
		{"user_subject", Request{}, missing},
		{"tool", direct, "c"},
		{"capability", direct, "v"},
		{"action", direct, "c::v"},
		{"action", Request{}, "invoke"},
	} {
		d := Decider{Providers: providersOf(t, degradingProvider+piptest.HTTPEntry(url, c.from))}
		policy := bundleOf(t, ruleOf(fmt.Sprintf(`permit (principal, action, resource);
			forbid (principal, action, resource) when { context.d has state && context.d.state != %q };`, c.want)))
		decision := d.Decide(t.Context(), policy, &c.request)
		got := decision.Reason
		switch result := decision.Providers[0]; {
		case got == "pip_no_data:p" && decision.Code == PolicyDenied:
			got = unusable
		case result.Degraded:
			got = missing
		case decision.Allowed && result.Status == pip.Found:
			got = c.want
		}
		if got != c.want {
			t.Errorf("%s of %q %v: got %q, want %q", c.from, c.request.Body, c.request.Headers, got, c.want)
		}
	}
}

// sharedGate can be read while a decision waits.
type sharedGate struct {
	held   atomic.Int64
	closed atomic.Bool
}

func (g *sharedGate) Acquire(_ context.Context, n int) bool {
	if g.closed.Load() {
		return false
	}
	g.held.Add(int64(n))
	return true
}

func (g *sharedGate) Release(n int) { g.held.Add(int64(-n)) }

func TestAWaitingRequestHoldsNoWorker(t *testing.T) {
	for key, want := range map[string]Code{"open": "", "close": CapacityExceeded} {
		workers := new(sharedGate)
		url := piptest.HTTP(t, func(w http.ResponseWriter, _ *http.Request) {
			workers.closed.Store(key == "close")
			fmt.Fprintf(w, `{"state":%d}`, workers.held.Load())
		})
		d := Decider{Workers: workers, Providers: providersOf(t, degradingProvider+piptest.HTTPEntry(url, "tool"))}
		large := Request{Body: toolCall("t", `{"text":"`+strings.Repeat("x", SmallBodyBytes)+`"}`)}
		got := d.Decide(t.Context(), permitWhen(t, "context.d.state == 0"), &large)
		if got.Code != want || got.Allowed != (workers.held.Load() == 1) {
			t.Errorf("%s: got %q, holding %d workers", key, got.Code, workers.held.Load())
		}
	}
}

// providerPaths returns, by name, decisions that need no lookup once they have been made.
func providerPaths(t testing.TB) map[string]func() {
	const cached = degradingProvider + "cache: {ttl: 1h}, "
	overHTTP := fmt.Sprintf(`type: http, endpoint: {url: "%s/{id}"}, response: {keep: [state]},
		request: {keys: {id: {from: args.ticket, pattern: "^CHG[0-9]{7}$"}}}`, piptest.HTTP(t, echoKey))
	overGRPC := piptest.GRPCEntry(piptest.GRPC(t, piptest.Answer(t, `{"status":1,"context_attributes":{"d":{"state":"CHG0000001"}}}`)))
	request := Request{ID: "request-1", SandboxID: "box", Host: "mcp.example", Method: "POST", Path: "/mcp", Body: toolCall("deploy", `{"ticket":"CHG0000001"}`)}
	path := func(providers *pip.Stage, condition string) func() {
		d, policy := &Decider{Providers: providers}, permitWhen(t, condition)
		decide := func() {
			if got := d.Decide(context.Background(), policy, &request); !got.Allowed {
				t.Fatal(got.Reason)
			}
		}
		decide()
		return decide
	}
	return map[string]func(){
		"None":          path(nil, `context.args.ticket == "CHG0000001"`),
		"NotApplicable": path(providersOf(t, degradingProvider+"applies_to: [other], "+overHTTP), `context.args.ticket == "CHG0000001"`),
		"CachedHTTP":    path(providersOf(t, cached+overHTTP), `context.args.ticket == context.d.state`),
		"CachedGRPC":    path(providersOf(t, cached+overGRPC), `context.args.ticket == context.d.state`),
	}
}

func TestOnlyALookupAllocates(t *testing.T) {
	for name, decide := range providerPaths(t) {
		if allocations := testing.AllocsPerRun(1000, decide); allocations > 0 {
			t.Errorf("%s: %v allocations", name, allocations)
		}
	}
}

// What a provider adds is the difference from None.
func BenchmarkProvider(b *testing.B) {
	paths := providerPaths(b)
	for _, name := range []string{"None", "NotApplicable", "CachedHTTP", "CachedGRPC"} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for decide := paths[name]; b.Loop(); {
				decide()
			}
		})
	}
}
