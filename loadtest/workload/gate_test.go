package workload_test

import (
	"runtime"
	"testing"

	"github.com/sluice/sluice/loadtest/workload"
	"github.com/sluice/sluice/loadtest/workload/inprocess"
)

func named(tb testing.TB, name string) workload.Spec {
	tb.Helper()
	spec, ok := workload.Named(name)
	if !ok {
		tb.Fatalf("no workload %q", name)
	}
	return spec
}

func TestSluiceGivesTheExpectedAnswers(t *testing.T) {
	for i, name := range workload.Names() {
		t.Run(name, func(t *testing.T) {
			spec := named(t, name)
			spec.Seed, spec.Statements, spec.BodyBytes = uint64(i), min(spec.Statements, 1000), min(spec.BodyBytes, 40<<10)
			spec.Requests = min(spec.Requests/2, 1000)
			w := workload.New(spec)
			drill, err := inprocess.New(t.Context(), w, w.Cases())
			if err != nil {
				t.Fatal(err)
			}
			if err := drill.NewRunner().Pass(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestADrillRefusesAWrongAnswer(t *testing.T) {
	w := workload.New(named(t, "small"))
	all := w.Cases()[:10]
	all[7].Want.Findings = []string{"secret:unplanted"}
	if _, err := inprocess.New(t.Context(), w, all); err == nil {
		t.Error("a wrong answer went unnoticed")
	}
}

// The regression gate runs the benchmarks below. One operation is a pass over
// the whole mix of requests, so that one allocation on a rare path shows in
// allocs/op, which is rounded down.

func BenchmarkGateSmall(b *testing.B) { benchmarkDecisions(b, "small", 1000) }
func BenchmarkGateWide(b *testing.B)  { benchmarkDecisions(b, "wide", 1000) }
func BenchmarkGateChat(b *testing.B)  { benchmarkDecisions(b, "chat", 50) }
func BenchmarkGateDense(b *testing.B) { benchmarkDecisions(b, "dense", 50) }

func benchmarkDecisions(b *testing.B, name string, requests int) {
	spec := named(b, name)
	spec.Requests = requests
	w := workload.New(spec)
	drill, err := inprocess.New(b.Context(), w, w.Cases())
	if err != nil {
		b.Fatal(err)
	}
	runner := drill.NewRunner()
	pass := func() {
		if err := runner.Pass(b.Context()); err != nil {
			b.Fatal(err)
		}
	}
	// With the collector idle, the pools keep what the first pass puts in them,
	// and the count of allocations is the same on every run.
	runtime.GC()
	pass()
	b.ReportAllocs()
	for b.Loop() {
		pass()
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*requests), "ns/decision")
}

func BenchmarkGateLoad(b *testing.B) {
	spec := named(b, "wide")
	spec.Statements, spec.Requests = 2000, 50
	w, dir := workload.New(spec), b.TempDir()
	if err := w.WriteBundle(dir); err != nil {
		b.Fatal(err)
	}
	all := w.Cases()
	b.ReportAllocs()
	for b.Loop() {
		if _, err := inprocess.Open(b.Context(), dir, all); err != nil {
			b.Fatal(err)
		}
	}
}
