package pip

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/sluice/sluice/internal/eval"
	"github.com/sluice/sluice/pip/piptest"
)

func TestMain(m *testing.M) {
	slog.SetDefault(slog.New(slog.DiscardHandler))
	m.Run()
}

// The start of an entry, for the domain d.
const (
	closed   = "name: p, context: d, on_failure: fail_closed, "
	degraded = "name: p, context: d, on_failure: degrade, "
)

// open gives providers so long that only a test that sets timeout_ms meets a timeout.
func open(t testing.TB, entries ...string) *Stage {
	t.Helper()
	stage, err := Open(Config{File: piptest.Registration(t, entries...), Budget: MaxBudget})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(stage.Close)
	return stage
}

// arguments is a request that has nothing else.
type arguments map[string]eval.Value

func (a arguments) Argument(name string) eval.Value { return eval.Fields(a).Attribute(nil, name) }

func (arguments) Header(string) eval.Value { return eval.Absent() }

func (arguments) Member(*BodyPath) eval.Value { return eval.Absent() }

func id(text string) arguments { return arguments{"id": eval.String(text)} }

// outcome is the last result of a request, and the reason if it was denied.
type outcome struct {
	Result
	denial string
}

func enrich(stage *Stage, subject Subject, args arguments) (o outcome) {
	var e Enrichment
	if e.Begin(stage, &subject, args) {
		e.Wait()
	}
	results, failed := e.Finish()
	if o.Result = results[len(results)-1]; failed != nil {
		o.denial = failed.Reason()
	}
	return o
}

// String gives the denial, or else the status with the claims and whatever else is set.
func (o outcome) String() string {
	if o.denial != "" {
		return o.denial
	}
	words := []string{o.Status.String()}
	for _, name := range slices.Sorted(maps.Keys(o.answer.claims)) {
		switch claim := o.answer.claims[name]; claim.Kind() {
		case eval.KindString:
			name += "=" + claim.Text()
		case eval.KindLong:
			name += fmt.Sprint("=", claim.Int())
		}
		words = append(words, name)
	}
	add := func(set bool, word string) {
		if set {
			words = append(words, word)
		}
	}
	add(o.Degraded, "degraded")
	add(o.answer.verified, "verified")
	add(o.Cached, "cached")
	add(o.AgeSeconds > 0, fmt.Sprint("age:", o.AgeSeconds))
	add(o.EvidenceRef != "", "ref:"+o.EvidenceRef)
	return strings.Join(words, " ")
}

func expect(t testing.TB, got outcome, want string) {
	t.Helper()
	if got.String() != want {
		t.Errorf("got %q (%v), want %q", got, got.answer.cause, want)
	}
}

// script stands in for a provider's transport, so that tests can run on a fake clock.
type script struct {
	source
	run func(ctx context.Context, question string) *answer
}

func (s script) ask(ctx context.Context, question, _ string) *answer { return s.run(ctx, question) }

// scripted opens a provider with a timeout of 100 ms, whose key is args.id.
func scripted(t *testing.T, start string, run func(ctx context.Context, id string) *answer) *Stage {
	t.Helper()
	stage := open(t, start+"timeout_ms: 100, "+piptest.HTTPEntry("http://localhost", "args.id"))
	p := stage.providers[0]
	p.source = script{p.source, func(ctx context.Context, question string) *answer { return run(ctx, strings.Fields(question)[1]) }}
	return stage
}

// echo answers with the id as its claim, after a delay.
func echo(ctx context.Context, id string, delay time.Duration) *answer {
	select {
	case <-time.After(delay):
		return &answer{status: Found, claims: eval.Fields{"state": eval.String(id)}}
	case <-ctx.Done():
		return timedOut
	}
}

func TestAPanicDeniesUnderBothModes(t *testing.T) {
	for _, start := range []string{closed, degraded} {
		stage := scripted(t, start, func(context.Context, string) *answer { panic("injected") })
		for range 2 * slots { // each gives back its slot
			expect(t, enrich(stage, Subject{}, id("a")), "pip_internal:p")
		}
	}
}

func TestWhichRequestsAProviderAppliesTo(t *testing.T) {
	for _, c := range []struct {
		narrowing string
		subject   Subject
		want      bool
	}{
		{"", Subject{Action: "invoke"}, true},
		{"applies_to: [a],", Subject{Tool: "a", Action: "a::b"}, true},
		{`applies_to: ["a::b"],`, Subject{Tool: "a", Action: "a::b"}, true},
		{`applies_to: ["a::b"],`, Subject{Tool: "a", Action: "a"}, false},
		{"applies_to: [a],", Subject{Tool: "A", Action: "A"}, false},
		{"applies_to: [invoke],", Subject{Action: "invoke"}, true},
		{"hosts: [API.example.org.],", Subject{Host: "api.example.org"}, true},
		{"hosts: [example.org],", Subject{Host: "api.example.org"}, false},
		{`hosts: ["*.example.org"],`, Subject{Host: "a.b.example.org"}, true},
		{`hosts: ["*.example.org"],`, Subject{Host: "badexample.org"}, false},
		{`hosts: ["::1"],`, Subject{Host: "[::1]"}, true},
		{"hosts: [example.org],", Subject{Tool: "direct"}, false},
		{"hosts: [example.org], applies_to: [a],", Subject{Host: "example.org", Tool: "b"}, false},
	} {
		stage := open(t, closed+c.narrowing+piptest.GRPCEntry("http://localhost"))
		if got := stage.providers[0].applies(&c.subject); got != c.want {
			t.Errorf("{%s} applies to %+v: %t", c.narrowing, c.subject, got)
		}
	}
}
