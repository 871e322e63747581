package loadtest

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"time"
)

type reportJSON struct {
	Traffic   string     `json:"traffic"`
	Target    string     `json:"target,omitzero"`
	Sandboxes int        `json:"sandboxes"`
	InFlight  int        `json:"in_flight"`
	Warmup    float64    `json:"warmup_s"`
	Duration  float64    `json:"duration_s"`
	Steps     []stepJSON `json:"steps"`
}

type stepJSON struct {
	Rate       float64     `json:"rate"`
	Throughput float64     `json:"throughput"`
	Requests   int64       `json:"requests"`
	Wrong      int64       `json:"wrong"`
	Errors     int64       `json:"errors"`
	Shed       int64       `json:"shed"`
	Unsent     int64       `json:"unsent"`
	P50        float64     `json:"p50_us"`
	P90        float64     `json:"p90_us"`
	P99        float64     `json:"p99_us"`
	P999       float64     `json:"p999_us"`
	Max        float64     `json:"max_us"`
	LagP99     float64     `json:"generator_lag_p99_us"`
	Server     *serverJSON `json:"server,omitzero"`
	Mismatches []string    `json:"mismatches"`
}

type serverJSON struct {
	CPUPerDecision float64 `json:"cpu_per_decision_us"`
	PeakRSS        int64   `json:"peak_rss_bytes"`
}

func microseconds(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }

// WriteJSON writes the report as one JSON object.
func (r *Report) WriteJSON(w io.Writer) error {
	o := r.plan.Options
	report := reportJSON{
		Traffic: r.plan.Traffic.description, Target: o.Target, Sandboxes: o.Sandboxes, InFlight: o.InFlight,
		Warmup: o.Warmup.Seconds(), Duration: o.Duration.Seconds(),
	}
	for _, s := range r.steps {
		report.Steps = append(report.Steps, s.asJSON())
	}
	// A file's name or a server's error need not be UTF-8.
	text, err := json.Marshal(report, jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(w, "%s\n", text)
	return err
}

func (s *step) asJSON() stepJSON {
	j := stepJSON{
		Rate: s.rate, Throughput: s.Throughput,
		Requests: s.Requests, Wrong: s.Wrong, Errors: s.Errors, Shed: s.Shed, Unsent: s.Unsent,
		P50: microseconds(s.P50), P90: microseconds(s.P90), P99: microseconds(s.P99), P999: microseconds(s.P999),
		Max: microseconds(s.Max), LagP99: microseconds(s.LagP99), Mismatches: s.Mismatches,
	}
	if s.server != nil {
		j.Server = &serverJSON{CPUPerDecision: microseconds(s.server.cpuPerDecision), PeakRSS: s.server.peakRSS}
	}
	return j
}
