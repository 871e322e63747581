package loadtest

import (
	"bufio"
	"encoding/json/v2"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/sluice/sluice/e2e"
)

func TestMain(m *testing.M) { e2e.Main(m) }

func load(t *testing.T, flags ...string) e2e.Result {
	t.Helper()
	return e2e.Run(t, append([]string{"loadtest", "--duration=200ms", "--warmup=0s", "--sandboxes=2"}, flags...)...)
}

func expect(t *testing.T, got e2e.Result, status int, text string) {
	t.Helper()
	if got.Status != status || !strings.Contains(got.Stdout+got.Stderr, text) || strings.Contains(got.Stderr, "sluice: sluice") {
		t.Fatalf("got %+v, want status %d and %q", got, status, text)
	}
}

// starter returns the case file in a copy of the starter bundle.
func starter(t *testing.T) string {
	t.Helper()
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS(e2e.Path("examples", "starter"))); err != nil {
		t.Fatal(err)
	}
	return filepath.Join(dir, "starter.cases.yaml")
}

func TestAnOpenLoopAsJSON(t *testing.T) {
	got := load(t, "--rate=100", "--json")
	expect(t, got, 0, "workload small")
	var report struct {
		Steps []struct {
			Rate float64 `json:"rate"`
			P50  float64 `json:"p50_us"`
		} `json:"steps"`
	}
	if err := json.Unmarshal([]byte(got.Stdout), &report); err != nil || len(report.Steps) != 1 || report.Steps[0].Rate != 100 || report.Steps[0].P50 == 0 {
		t.Errorf("got %s, %v", got.Stdout, err)
	}
}

func TestASweepOfTheStarterCases(t *testing.T) {
	page := filepath.Join(t.TempDir(), "report.html")
	expect(t, load(t, "--cases", starter(t), "--html", page), 0, "closed loop")
	if html, err := os.ReadFile(page); err != nil || !strings.Contains(string(html), "<svg") {
		t.Errorf("the page has no chart: %v", err)
	}
}

func TestASignedBundleNeedsNoKeys(t *testing.T) {
	file, keys := starter(t), t.TempDir()
	expect(t, e2e.Run(t, "keygen", "--key-id=k", "--output-dir", keys), 0, "")
	expect(t, e2e.Run(t, "sign", filepath.Dir(file), "--key", filepath.Join(keys, "k.seed"), "--id=starter", "--revision=1"), 0, "")
	expect(t, load(t, "--cases", file), 0, "closed loop")

	dir := e2e.Files(t, map[string]string{"manifest.cases.yaml": "bundle: " + filepath.Join(filepath.Dir(file), "bundle.yaml") + `
cases: [{name: read, request: {call: {name: read_file, arguments: {path: /workspace/a}}}, want: {decision: allow}}]`})
	expect(t, load(t, "--cases", filepath.Join(dir, "manifest.cases.yaml")), 0, "closed loop")
}

func TestATargetMustServeTheSameBundle(t *testing.T) {
	bundle := filepath.Join(t.TempDir(), "bundle")
	expect(t, load(t, "--write-bundle", bundle), 0, bundle)
	target := e2e.Serve(t, append([]string{"--bundle-path", bundle, "--unsigned"}, e2e.InsecureMiddleware...)...).Addr("middleware")
	expect(t, load(t, "--target", target), 0, "closed loop")
	expect(t, load(t, "--target", target, "--seed=7"), 1, "probably serves another bundle")
}

func TestMistakesNameTheirCause(t *testing.T) {
	file := starter(t)
	dir := filepath.Dir(file)
	expect(t, load(t, "--cases", dir), 2, "hint: give a case file, such as "+file)
	if err := os.WriteFile(filepath.Join(dir, "broken.yaml"), []byte("kind: [\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	expect(t, load(t, "--cases", file), 2, "broken.yaml:2:1: invalid YAML")
}

func TestCtrlCLeavesNothingBehind(t *testing.T) {
	scratch, cmd := t.TempDir(), e2e.Command(t.Context(), "loadtest", "--duration=1m", "--rate=20", "--sandboxes=2")
	cmd.Env, cmd.SysProcAttr = append(cmd.Env, "TMPDIR="+scratch), &syscall.SysProcAttr{Setpgid: true}
	progress, err := cmd.StderrPipe()
	if err != nil {
		t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	last := ""
	for lines := bufio.NewScanner(progress); lines.Scan(); {
		if last = lines.Text(); strings.Contains(last, "warming up") {
			if err := syscall.Kill(-cmd.Process.Pid, syscall.SIGINT); err != nil { // as a terminal does
				t.Fatal(err)
			}
		}
	}
	if err := cmd.Wait(); cmd.ProcessState.ExitCode() != 1 || !strings.Contains(last, "interrupt") {
		t.Errorf("ended with %v, saying %q", err, last)
	}
	if left, err := os.ReadDir(scratch); err != nil || len(left) > 0 {
		t.Errorf("files are left: %v, %v", left, err)
	}
	if syscall.Kill(-cmd.Process.Pid, 0) == nil {
		t.Error("the server is still running")
	}
}
