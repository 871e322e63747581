package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"text/tabwriter"
	"time"

	"golang.org/x/perf/benchmath"
)

const (
	// maxSlowdown is the share by which the median time may grow.
	maxSlowdown = 0.10
	// significance is the chance of blaming the tree for the machine's noise.
	significance = 0.01
	// allocationJitter is the share by which a large count varies between runs of
	// the same code, as maps grow under random seeds. It excuses no allocation
	// in a count below a thousand.
	allocationJitter = 0.001
)

// finding is the comparison of one figure of one benchmark.
type finding struct {
	benchmark, figure string
	base, head        string
	remark            string
	regressed         bool
}

func compare(before, after results, timed bool) []finding {
	var findings []finding
	for _, name := range slices.Sorted(maps.Keys(after)) {
		base, ok := before[name]
		if !ok {
			findings = append(findings, finding{benchmark: name, remark: "not in the base; passed over"})
			continue
		}
		if timed {
			findings = append(findings, compareTimes(name, base.seconds, after[name].seconds))
		}
		findings = append(findings, compareAllocations(name, base.allocations, after[name].allocations))
	}
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if _, ok := after[name]; !ok {
			findings = append(findings, finding{benchmark: name, remark: "no longer in this tree; passed over"})
		}
	}
	return findings
}

func compareTimes(name string, before, after []float64) finding {
	thresholds := &benchmath.Thresholds{CompareAlpha: significance}
	base, head := benchmath.NewSample(before, thresholds), benchmath.NewSample(after, thresholds)
	median := func(s *benchmath.Sample) float64 { return benchmath.AssumeNothing.Summary(s, 0.95).Center }
	test := benchmath.AssumeNothing.Compare(base, head)
	return finding{
		benchmark: name, figure: "time/op", base: duration(median(base)), head: duration(median(head)),
		remark:    fmt.Sprintf("%s (%s)", test.FormatDelta(median(base), median(head)), test),
		regressed: test.P < significance && median(head) > median(base)*(1+maxSlowdown),
	}
}

func duration(seconds float64) string {
	return time.Duration(seconds * float64(time.Second)).String()
}

func compareAllocations(name string, before, after []float64) finding {
	base, head := slices.Max(before), slices.Min(after)
	return finding{
		benchmark: name, figure: "allocs/op", base: fmt.Sprintf("%.0f", base), head: fmt.Sprintf("%.0f", head),
		remark:    fmt.Sprintf("%+.0f", head-base),
		regressed: head > base*(1+allocationJitter),
	}
}

// report prints the findings, and says whether the gate is passed.
func report(w io.Writer, findings []finding) (passed bool) {
	columns := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	defer columns.Flush()
	fmt.Fprintln(columns, "benchmark\tfigure\tbase\tthis tree\tchange")
	for _, f := range findings {
		if f.regressed {
			f.remark += "  REGRESSED"
		}
		fmt.Fprintf(columns, "%s\t%s\t%s\t%s\t%s\n", f.benchmark, f.figure, f.base, f.head, f.remark)
	}
	return !slices.ContainsFunc(findings, func(f finding) bool { return f.regressed })
}
