package loadtest

import (
	"encoding/json/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func sampleReport() *Report {
	const µs = time.Microsecond
	return &Report{
		plan: Plan{
			Options: Options{Sandboxes: 64, InFlight: 1, Duration: 10 * time.Second, Warmup: 2 * time.Second},
			Traffic: &Traffic{description: "<b>.yaml"},
		},
		steps: []step{{
			Requests: 123456, Throughput: 12345.6, P50: 85500, P90: 999600, P99: 12340 * µs, P999: 150 * ms, Max: 2500 * ms,
			server: &serverCost{cpuPerDecision: 25 * µs, peakRSS: 30 << 20},
		}, {
			rate:       1000,
			Throughput: 2.5, Wrong: 1, Errors: 2, Shed: 3, Unsent: 4, P50: ms, P90: ms, P99: ms, P999: ms, Max: ms, LagP99: ms, Mismatches: []string{"<script>"},
		}},
	}
}

func TestText(t *testing.T) {
	const want = `Traffic   <b>.yaml
Server    started for this test, audit log on, sharing the machine with the generator
Callers   64 sandboxes, up to 1 in flight each
Measured  for 10s after a warm-up of 2s

         load  decisions/s      p50   p90      p99   p99.9    max  wrong  errors  shed  CPU/decision  peak RSS
  closed loop       12,346  85.5 µs  1 ms  12.3 ms  150 ms  2.5 s      0       0     0         25 µs    30 MiB
      1,000/s          2.5     1 ms  1 ms     1 ms    1 ms   1 ms      1       2     3             -         -

1,000/s was not kept up: 4 requests were never sent, so true latency is higher still.

At 1,000/s the server was full and shed 3 requests, left out of decisions/s and latency.

At 1,000/s the generator itself ran late by over half of p99. Give it idle cores.
`
	var got strings.Builder
	if err := sampleReport().WriteText(&got); err != nil || got.String() != want {
		t.Errorf("got %v and\n%s", err, &got)
	}
}

func TestJSON(t *testing.T) {
	var text strings.Builder
	if err := sampleReport().WriteJSON(&text); err != nil {
		t.Fatal(err)
	}
	var got struct {
		Steps []struct {
			P50    float64            `json:"p50_us"`
			Wrong  int                `json:"wrong"`
			Server map[string]float64 `json:"server"`
		} `json:"steps"`
	}
	if err := json.Unmarshal([]byte(text.String()), &got); err != nil {
		t.Fatal(err)
	}
	if top, last := got.Steps[0], got.Steps[1]; top.P50 != 85.5 || top.Server["cpu_per_decision_us"] != 25 || last.Wrong != 1 || last.Server != nil {
		t.Errorf("got %s", &text)
	}
}

func TestHTMLStandsAloneAndKeepsTextAsText(t *testing.T) {
	path := filepath.Join(t.TempDir(), "report.html")
	if err := sampleReport().SaveHTML(path); err != nil {
		t.Fatal(err)
	}
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	for text, want := range map[string]bool{
		"<svg": true, "p99: 1 ms at 1,000": true, "<td>12,346</td>": true, "&lt;script&gt;": true,
		"1 answer was wrong and 2 requests got no answer": true, "No answer was wrong": false,
		"<script": false, "<b>": false, "src=": false, "href=": false, "url(": false,
	} {
		if strings.Contains(string(page), text) != want {
			t.Errorf("the page has %q: %v", text, !want)
		}
	}
}

func TestCheckHTMLPath(t *testing.T) {
	dir := t.TempDir()
	for name, usable := range map[string]bool{"new.html": true, ".": false, "absent/new.html": false} {
		if err := CheckHTMLPath(filepath.Join(dir, name)); (err == nil) != usable {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestStatus(t *testing.T) {
	for terminal, want := range map[bool]string{
		false: "[2/7] 50/s: warming up, 0s of 9s, 0 done\n[2/7] 50/s: measuring, 6s of 9s, 6,000 done, 1 failed\n",
		true: eraseLine + "[2/7] 50/s: warming up, 0s of 9s, 0 done" + eraseLine + "[2/7] 50/s: measuring, 3s of 9s, 3,000 done" +
			eraseLine + "[2/7] 50/s: measuring, 6s of 9s, 6,000 done, 1 failed" + eraseLine,
	} {
		var got strings.Builder
		status := &Status{out: &got, terminal: terminal}
		show := status.following(2, 7)
		for i := range int64(3) {
			show(Progress{Rate: 50, Elapsed: time.Duration(3*i) * time.Second, Total: 9 * time.Second, WarmingUp: i == 0, Finished: 3000 * i, Failed: i / 2})
		}
		status.clear()
		if got.String() != want {
			t.Errorf("got %q, want %q", &got, want)
		}
	}
}
