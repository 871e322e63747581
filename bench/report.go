package main

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/sluice/sluice/loadtest/chart"
)

// measure is something that has a target.
type measure string

// The measures.
const (
	againstBestPeer   measure = "CPU per decision over the best peer's"
	againstPlain      measure = "Times cheaper than the plain stack"
	againstPlainFloor measure = "Times cheaper than the plain stack, minimum"
	againstNoop       measure = "CPU per decision over the no-op's"
	tailLatency       measure = "p99 at half the best peer's top rate"
	allocations       measure = "Allocations per decision without effects"
	bundleSize        measure = "10,000 statements over 10, in process"
	textCost          measure = "Cost per byte over prose's"
	detectorCost      measure = "200 detectors over 12"
	tenfold           measure = "Ten times the size"
	twoCores          measure = "Throughput on two cores over one, in process"
	residentMemory    measure = "Peak resident memory"
	flood             measure = "Others, while one sandbox floods"
	providerCost      measure = "What a provider adds, in process"
	evaluationCost    measure = "EvaluationService over the no-op, on a Unix socket"
	tlsCost           measure = "With TLS and tokens, over the no-op"
	messageCost       measure = "A WebSocket message over a unary call"
	toolPolicyCost    measure = "Tool policies, in process"
	proxyCost         measure = "The proxy over a bare one"
	heldCalls         measure = "With 1,000 calls held, over without"
)

// report is the results of a run.
type report struct {
	notes    []string
	tables   []*table
	verdicts []verdict
	plots    []plot
}

type table struct {
	title string
	// rows starts with the header.
	rows [][]string
}

type verdict struct {
	measure              measure
	what, figure, target string
	met                  bool
}

type plot struct {
	file  string
	chart *chart.Chart
}

func (r *report) note(format string, args ...any) {
	r.notes = append(r.notes, fmt.Sprintf(format, args...))
}

func (r *report) table(title string, header ...string) *table {
	t := &table{title, [][]string{header}}
	r.tables = append(r.tables, t)
	return t
}

func (t *table) add(cells ...string) { t.rows = append(t.rows, cells) }

func (r *report) atMost(m measure, what string, value, limit float64, format func(float64) string) {
	r.verdicts = append(r.verdicts, verdict{m, what, format(value), "at most " + format(limit), value <= limit})
}

func (r *report) atLeast(m measure, what string, value, limit float64, format func(float64) string) {
	r.verdicts = append(r.verdicts, verdict{m, what, format(value), "at least " + format(limit), value >= limit})
}

// write prints the report, and saves it with its plots in dir.
func (r *report) write(w io.Writer, dir string) error {
	for _, p := range r.plots {
		svg, err := p.chart.SVG()
		if err != nil {
			return err
		}
		if err := os.WriteFile(filepath.Join(dir, p.file), []byte(svg), 0o644); err != nil {
			return err
		}
	}
	text := r.markdown()
	if _, err := w.Write(text); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, "results.md"), text, 0o644)
}

func (r *report) markdown() []byte {
	var text bytes.Buffer
	text.WriteString("# Benchmark results\n\n")
	for _, note := range r.notes {
		fmt.Fprintf(&text, "- %s\n", note)
	}
	for _, p := range r.plots {
		fmt.Fprintf(&text, "\n![%s by %s](%s)\n", p.chart.Title, strings.ToLower(p.chart.X.Label), p.file)
	}
	for _, t := range append(slices.Clone(r.tables), r.targets()) {
		t.markdown(&text)
	}
	return text.Bytes()
}

// targets tabulates the verdicts, with those of one measure together.
func (r *report) targets() *table {
	firstOf := func(v verdict) int {
		return slices.IndexFunc(r.verdicts, func(other verdict) bool { return other.measure == v.measure })
	}
	t := &table{rows: [][]string{{"Measure", "Case", "Figure", "Target", "Result"}}}
	met := 0
	for _, v := range slices.SortedStableFunc(slices.Values(r.verdicts), func(a, b verdict) int { return cmp.Compare(firstOf(a), firstOf(b)) }) {
		result := "**missed**"
		if v.met {
			result = "met"
			met++
		}
		t.add(string(v.measure), v.what, v.figure, v.target, result)
	}
	t.title = fmt.Sprintf("Targets: %d of %d met", met, len(r.verdicts))
	return t
}

// markdown writes the table in aligned columns, unless it has only a header.
func (t *table) markdown(text *bytes.Buffer) {
	if len(t.rows) == 1 {
		return
	}
	fmt.Fprintf(text, "\n## %s\n\n", t.title)
	columns := tabwriter.NewWriter(text, 0, 0, 1, ' ', 0)
	rule := slices.Repeat([]string{"---"}, len(t.rows[0]))
	for _, row := range slices.Insert(slices.Clone(t.rows), 1, rule) {
		fmt.Fprintf(columns, "| %s\t|\n", strings.Join(row, "\t| "))
	}
	columns.Flush()
}
