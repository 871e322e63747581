package loadtest

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
)

// Report is what a [Plan] measured.
type Report struct {
	plan  Plan
	began time.Time
	steps []step // at least one
}

// Err says what went wrong if any request got a wrong answer or none.
func (r *Report) Err() error {
	last := r.steps[len(r.steps)-1] // a failed step is the last
	if !last.failed() {
		return nil
	}
	var counts []string
	if last.Wrong > 0 {
		counts = append(counts, plural(last.Wrong, "answer was", "answers were")+" wrong")
	}
	if last.Errors > 0 {
		counts = append(counts, plural(last.Errors, "request", "requests")+" got no answer")
	}
	text := strings.Join(counts, " and ") + ", among them:\n  " + strings.Join(last.Mismatches, "\n  ")
	if target := r.plan.Options.Target; target != "" && last.Wrong > 0 {
		text += fmt.Sprintf("\nhint: %s probably serves another bundle: %s", target, r.plan.Traffic.remedy)
	}
	return errors.New(text)
}

// fact is one line of what was tested.
type fact struct{ Name, Value string }

func (r *Report) facts() []fact {
	o := r.plan.Options
	return []fact{
		{"Traffic", r.plan.Traffic.description},
		{"Server", cmp.Or(o.Target, "started for this test, audit log on, sharing the machine with the generator")},
		{"Callers", fmt.Sprintf("%s, up to %d in flight each", plural(o.Sandboxes, "sandbox", "sandboxes"), o.InFlight)},
		{"Measured", fmt.Sprintf("for %v after a warm-up of %v", o.Duration, o.Warmup)},
	}
}

// table returns a row of headings and then a row for each step.
func (r *Report) table() [][]string {
	headings := []string{"load", "decisions/s", "p50", "p90", "p99", "p99.9", "max", "wrong", "errors", "shed"}
	if slices.ContainsFunc(r.steps, func(s step) bool { return s.server != nil }) {
		headings = append(headings, "CPU/decision", "peak RSS")
	}
	rows := [][]string{headings}
	for _, s := range r.steps {
		cpu, memory := "-", "-"
		if s.server != nil {
			cpu, memory = formatDuration(s.server.cpuPerDecision), humanize.IBytes(uint64(s.server.peakRSS))
		}
		rows = append(rows, []string{
			formatLoad(s.rate), formatNumber(s.Throughput),
			formatDuration(s.P50), formatDuration(s.P90), formatDuration(s.P99), formatDuration(s.P999), formatDuration(s.Max),
			humanize.Comma(s.Wrong), humanize.Comma(s.Errors), humanize.Comma(s.Shed), cpu, memory,
		}[:len(headings)])
	}
	return rows
}

// notes warn of figures that could be misread.
func (r *Report) notes() []string {
	var notes, lagging []string
	for _, s := range r.steps {
		if s.Unsent > 0 {
			notes = append(notes, fmt.Sprintf("%s was not kept up: %s never sent, so true latency is higher still.",
				formatLoad(s.rate), plural(s.Unsent, "request was", "requests were")))
		}
		if s.Shed > 0 {
			notes = append(notes, fmt.Sprintf("At %s the server was full and shed %s, left out of decisions/s and latency.",
				formatLoad(s.rate), plural(s.Shed, "request", "requests")))
		}
		if s.LagP99 > s.P99/2 {
			lagging = append(lagging, formatLoad(s.rate))
		}
	}
	if lagging != nil {
		notes = append(notes, fmt.Sprintf("At %s the generator itself ran late by over half of p99. Give it idle cores.", strings.Join(lagging, ", ")))
	}
	return notes
}

// WriteText writes the report for a person to read.
func (r *Report) WriteText(w io.Writer) error {
	out := tabwriter.NewWriter(w, 0, 0, 2, ' ', tabwriter.AlignRight)
	for _, f := range r.facts() {
		fmt.Fprintf(out, "%-10s%s\n", f.Name, f.Value)
	}
	fmt.Fprintln(out)
	for _, row := range r.table() {
		fmt.Fprintln(out, strings.Join(row, "\t")+"\t")
	}
	for _, note := range r.notes() {
		fmt.Fprintf(out, "\n%s\n", note)
	}
	return out.Flush()
}
