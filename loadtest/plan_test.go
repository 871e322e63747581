package loadtest

import (
	"context"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
)

var quiet = &Status{out: io.Discard}

func briefOptions() Options { return Options{Sandboxes: 2, InFlight: 1, Duration: 100 * ms} }

// planFor returns a plan for a case file that lies beside a bundle and an empty
// directory. When the test ends, the plan must have left no temporary files.
func planFor(t *testing.T, caseFile string) *Plan {
	t.Helper()
	dir, scratch := t.TempDir(), t.TempDir()
	path := filepath.Join(dir, "my.cases.yaml")
	if err := errors.Join(
		os.Mkdir(filepath.Join(dir, "empty"), 0o700),
		os.WriteFile(filepath.Join(dir, "manifest.yaml"), nil, 0o600),
		os.WriteFile(path, []byte(caseFile), 0o600),
	); err != nil {
		t.Fatal(err)
	}
	t.Setenv("TMPDIR", scratch)
	t.Cleanup(func() {
		if left, _ := os.ReadDir(scratch); len(left) > 0 {
			t.Errorf("left behind %v", left)
		}
	})
	traffic, err := TrafficFromFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return &Plan{Options: briefOptions(), Traffic: traffic}
}

const oneCase = "\ncases: [{want: {decision: allow}}]"

func TestASweepOnItsOwnServer(t *testing.T) {
	t.Setenv("SLUICE_HTTP_ADDR", "127.0.0.1:1")
	plan := planFor(t, "bundle: ."+oneCase)
	plan.Sweep, plan.Options.Duration = true, 250*ms
	report, err := plan.Run(t.Context(), quiet)
	if err != nil {
		t.Fatal(err)
	}
	if report.Err() != nil || len(report.steps) != 1+len(sweepShares) {
		t.Fatalf("got %d steps and %v", len(report.steps), report.Err())
	}
	top := report.steps[0]
	for i, share := range sweepShares {
		if got, want := report.steps[i+1].rate, top.Throughput*share; math.Abs(got-want) > 1 {
			t.Errorf("step %d ran at %v, want %v", i+1, got, want)
		}
	}
	if runtime.GOOS == "linux" && (top.server == nil || top.server.cpuPerDecision <= 0 || top.server.peakRSS < 1<<20) {
		t.Errorf("the server's cost is %+v", top.server)
	}
}

func TestUnusableBundles(t *testing.T) {
	for bundle, want := range map[string]string{
		`""`: "names no bundle", "absent": "absent", "empty": "--unsigned", "manifest.yaml": "--unsigned",
	} {
		_, err := planFor(t, "bundle: "+bundle+oneCase).Run(t.Context(), quiet)
		if !errors.Is(err, ErrNoBundle) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", bundle, err, want)
		}
	}
}

func TestACrashOfItsOwnServerIsTold(t *testing.T) {
	plan := planFor(t, "bundle: .\ncases: [{request: {url: 'https://a.example/crash'}, want: {}}]")
	if _, err := plan.Run(t.Context(), quiet); err == nil || !strings.Contains(err.Error(), "asked to crash") {
		t.Errorf("got %v, want the server's last words", err)
	}
}

func TestAnInterruptedPlanCleansUp(t *testing.T) {
	plan := planFor(t, "bundle: ."+oneCase)
	plan.Options.Duration = time.Hour
	ctx, cancel := context.WithTimeout(t.Context(), 300*ms)
	defer cancel()
	if _, err := plan.Run(ctx, quiet); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestATargetWithAnotherBundle(t *testing.T) {
	traffic, err := WorkloadChoice{Name: "small"}.Traffic()
	if err != nil {
		t.Fatal(err)
	}
	plan := Plan{Options: briefOptions(), Traffic: traffic, Sweep: true}
	plan.Options.Target, plan.Options.Rate = startStandIn(t, allowAll), 1000
	report, err := plan.Run(t.Context(), quiet)
	if err != nil {
		t.Fatal(err)
	}
	if err := report.Err(); len(report.steps) != 1 || err == nil || !strings.Contains(err.Error(), "--write-bundle") {
		t.Errorf("got %d steps and %v, want one and a hint", len(report.steps), err)
	}
}

func TestValidate(t *testing.T) {
	for want, spoil := range map[string]func(*Options){
		"sandboxes": func(o *Options) { o.Sandboxes = 0 },
		"in-flight": func(o *Options) { o.InFlight = MaxInFlight + 1 },
		"rate":      func(o *Options) { o.Rate = math.NaN() },
		"duration":  func(o *Options) { o.Duration = 0 },
		"warmup":    func(o *Options) { o.Warmup = -1 },
		"target":    func(o *Options) { o.Target = "http://localhost" },
	} {
		plan := Plan{Options: briefOptions()}
		spoil(&plan.Options)
		if err := plan.Validate(); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want an error about %s", err, want)
		}
	}
}

func TestWorkloadChoice(t *testing.T) {
	var size Size
	if err := size.UnmarshalText([]byte("4 MiB")); err != nil {
		t.Fatal(err)
	}
	spec, err := WorkloadChoice{Name: "small", Seed: 7, Statements: new(50), Detectors: new(20), BodySize: &size}.spec()
	if err != nil || spec.Seed != 7 || spec.Statements != 50 || spec.Detectors != 20 || spec.BodyBytes != 4<<20 || spec.Requests != 32 {
		t.Errorf("got %+v, %v", spec, err)
	}
	for want, choice := range map[string]WorkloadChoice{
		"choose from": {Name: "tiny"},
		"statements":  {Name: "small", Statements: new(0)},
		"body bytes":  {Name: "small", BodySize: new(Size(0))},
	} {
		if _, err := choice.Traffic(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestWriteBundleOverwritesNothing(t *testing.T) {
	choice, dir := WorkloadChoice{Name: "small"}, filepath.Join(t.TempDir(), "new")
	if err := choice.WriteBundle(dir); err != nil {
		t.Fatal(err)
	}
	if err := choice.WriteBundle(dir); err == nil || !strings.Contains(err.Error(), "empty directory") {
		t.Errorf("got %v, want a refusal", err)
	}
}
