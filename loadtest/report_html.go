package loadtest

import (
	"bytes"
	_ "embed"
	"fmt"
	"html/template"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/sluice/sluice/loadtest/chart"
)

//go:embed report.html.tmpl
var pageText string

var pageTemplate = template.Must(template.New("report").Parse(pageText))

type page struct {
	Began     string
	Failure   error
	Headlines []fact
	Chart     template.HTML
	Table     [][]string
	Notes     []string
	Facts     []fact
}

// CheckHTMLPath tells before a long sweep if its report would have no place.
func CheckHTMLPath(path string) error {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return fmt.Errorf("%s is a directory: name a file for the report", path)
	}
	if _, err := os.Stat(filepath.Dir(path)); err != nil {
		return fmt.Errorf("cannot write the report %s: %w", path, err)
	}
	return nil
}

// SaveHTML writes the report to a file, as a page that loads nothing else.
func (r *Report) SaveHTML(path string) error {
	machine := fmt.Sprintf("%s/%s, %s", runtime.GOOS, runtime.GOARCH, plural(runtime.NumCPU(), "CPU", "CPUs"))
	p := page{
		Began: r.began.Format("2 January 2006, 15:04 MST"), Failure: r.Err(), Headlines: r.headlines(),
		Table: r.table(), Notes: r.notes(), Facts: append(r.facts(), fact{"Generator", machine}),
	}
	if len(r.steps) > 1 {
		var err error
		if p.Chart, err = latencyChart(r.steps[1:]).SVG(); err != nil {
			return err
		}
	}
	var html bytes.Buffer
	if err := pageTemplate.Execute(&html, p); err != nil {
		return err
	}
	return os.WriteFile(path, html.Bytes(), 0o666)
}

func (r *Report) headlines() []fact {
	top, last := r.steps[0], r.steps[len(r.steps)-1]
	headlines := []fact{{"decisions a second", formatNumber(top.Throughput)}}
	if len(r.steps) > 1 {
		middle := r.steps[len(r.steps)/2]
		headlines = append(headlines, fact{"p99 at " + formatLoad(middle.rate), formatDuration(middle.P99)})
	}
	if top.server != nil {
		headlines = append(headlines, fact{"server CPU a decision", formatDuration(top.server.cpuPerDecision)})
	}
	if last.server != nil {
		headlines = append(headlines, fact{"server's peak memory", humanize.IBytes(uint64(last.server.peakRSS))})
	}
	return headlines
}

// latencyChart takes only open loops: a closed loop slows down with the server, so
// its latencies are not comparable.
func latencyChart(steps []step) *chart.Chart {
	series := []chart.Series{{Name: "p99.9"}, {Name: "p99"}, {Name: "p90"}, {Name: "p50"}}
	for _, s := range steps {
		for i, latency := range []time.Duration{s.P999, s.P99, s.P90, s.P50} {
			series[i].Points = append(series[i].Points, chart.Point{X: s.rate, Y: float64(latency)})
		}
	}
	return &chart.Chart{
		Title:  "Latency against load",
		X:      chart.Axis{Label: "Requests offered a second", Format: formatNumber},
		Y:      chart.Axis{Label: "Latency (log scale)", Log: true, Format: func(ns float64) string { return formatDuration(time.Duration(ns)) }},
		Series: series,
	}
}
