package main

import (
	"reflect"
	"strings"
	"testing"
)

// spread returns ten figures from middle-width to middle+width.
func spread(middle, width float64) []float64 {
	figures := make([]float64, 10)
	for i := range figures {
		figures[i] = middle - width + 2*width*float64(i)/9
	}
	return figures
}

func TestCompare(t *testing.T) {
	steady, none := spread(100, 1), []float64{0, 0}
	for _, test := range []struct {
		name          string
		before, after samples
		timed, passes bool
	}{
		{"no change", samples{steady, none}, samples{steady, none}, true, true},
		{"faster", samples{steady, none}, samples{spread(50, 1), none}, true, true},
		{"clearly slower", samples{steady, none}, samples{spread(115, 1), none}, true, false},
		{"slower within the threshold", samples{steady, none}, samples{spread(108, 1), none}, true, true},
		{"slower within the noise", samples{spread(100, 60), none}, samples{spread(115, 60), none}, true, true},
		{"slower, but not timed", samples{steady, none}, samples{spread(200, 1), none}, false, true},
		{"a first allocation", samples{steady, none}, samples{steady, []float64{1, 1}}, false, false},
		{"one more among hundreds", samples{steady, []float64{900, 900}}, samples{steady, []float64{901, 901}}, true, false},
		{"a stray allocation in one run", samples{steady, none}, samples{steady, []float64{0, 1}}, false, true},
		{"jitter in a million", samples{steady, []float64{1e6}}, samples{steady, []float64{1e6 + 200}}, false, true},
		{"growth in a million", samples{steady, []float64{1e6}}, samples{steady, []float64{1e6 + 2000}}, false, false},
	} {
		t.Run(test.name, func(t *testing.T) {
			var text strings.Builder
			passed := report(&text, compare(results{"b": test.before}, results{"b": test.after}, test.timed))
			if passed != test.passes || strings.Contains(text.String(), "REGRESSED") == test.passes {
				t.Errorf("passed is %v, want %v:\n%s", passed, test.passes, &text)
			}
		})
	}
}

func TestUnpairedBenchmarksAreReportedAndPassedOver(t *testing.T) {
	some := samples{[]float64{1}, []float64{5}}
	var text strings.Builder
	passed := report(&text, compare(results{"old": some}, results{"new": some}, true))
	if !passed || !strings.Contains(text.String(), "not in the base") || !strings.Contains(text.String(), "no longer in this tree") {
		t.Errorf("passed is %v:\n%s", passed, &text)
	}
}

func TestReadGathersRunsByName(t *testing.T) {
	got := results{}
	for _, line := range []string{"BenchmarkGateA/x 2 500000000 ns/op 8 B/op 3 allocs/op", "BenchmarkGateA/x 2 2000000000 ns/op 0 B/op 0 allocs/op"} {
		if err := got.read("pkg: example.com/p\n" + line + "\nPASS\n"); err != nil {
			t.Fatal(err)
		}
	}
	if want := (results{"p.GateA/x": {[]float64{0.5, 2}, []float64{3, 0}}}); !reflect.DeepEqual(got, want) {
		t.Errorf("read %v, want %v", got, want)
	}
	if err := got.read("PASS\n"); err == nil {
		t.Error("output without results was accepted")
	}
}
