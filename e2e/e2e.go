// Package e2e runs the built sluice binary for the tests in its subdirectories.
package e2e

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"
)

var binary string

// Main builds the binary, under the race detector if the tests are, and runs them.
// Call it from TestMain.
func Main(m *testing.M) {
	dir, err := os.MkdirTemp("", "sluice-e2e-")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "sluice")
	info, _ := debug.ReadBuildInfo()
	race := slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
	build := exec.Command("go", "build", fmt.Sprint("-race=", race), "-o", binary, "./cmd/sluice")
	build.Dir = Path()
	if output, err := build.CombinedOutput(); err != nil {
		panic(fmt.Sprintf("building sluice: %v\n%s", err, output))
	}
	m.Run()
}

// Path returns a path within the repository.
func Path(elements ...string) string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(append([]string{filepath.Dir(file), ".."}, elements...)...)
}

// NVIDIABundle returns the directory of NVIDIA's signed example bundle, which is
// not part of this project. It skips the test where there is none.
func NVIDIABundle(t testing.TB) string {
	t.Helper()
	dir := Path("..", "shared", "data", "apf-demo-bundle")
	if _, err := os.Stat(dir); err != nil {
		t.Skip("NVIDIA's example bundle is not beside the repository")
	}
	return dir
}

// Command returns a sluice command that no setting in the environment reaches.
func Command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, binary, args...)
	cmd.Env = slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "SLUICE_") || strings.HasPrefix(variable, "APF_")
	})
	// The race detector otherwise sleeps for a second at exit.
	cmd.Env = append(cmd.Env, "GORACE=atexit_sleep_ms=0")
	return cmd
}

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	Status         int
}

// Run runs a sluice command to its end.
func Run(t testing.TB, args ...string) Result {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	var stdout, stderr bytes.Buffer
	cmd := Command(ctx, args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err := cmd.Run(); err != nil && !errors.As(err, new(*exec.ExitError)) {
		t.Fatal(err)
	}
	return Result{stdout.String(), stderr.String(), cmd.ProcessState.ExitCode()}
}

// Files writes files, given by name, into a new directory.
func Files(t testing.TB, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// Eventually waits until done reports true. The limit is generous, since it is no measure of speed.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
