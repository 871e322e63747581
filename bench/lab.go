package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/sluice/sluice/bench/peers/opa"
)

const (
	outDir  = "out"
	binDir  = outDir + "/bin"
	rustDir = "peers/rust"
)

// lab is the machine as this run has set it up, and the results so far.
type lab struct {
	options
	// scratch holds bundles and audit logs while their servers run.
	scratch                   string
	serverCore, generatorCore string
	report                    report
}

func newLab(ctx context.Context, o options) (*lab, error) {
	if _, err := os.Stat(rustDir); err != nil {
		return nil, errors.New("run this in the repository's bench directory")
	}
	l := &lab{options: o}
	if err := l.chooseCores(); err != nil {
		return nil, err
	}
	if err := l.build(ctx); err != nil {
		return nil, err
	}
	l.describe(ctx)
	if err := pinSelf(ctx, l.generatorCore); err != nil {
		return nil, err
	}
	var err error
	l.scratch, err = os.MkdirTemp("", "sluice-bench-")
	return l, err
}

func (l *lab) build(ctx context.Context) error {
	bin, err := filepath.Abs(binDir)
	if err != nil {
		return err
	}
	comparing := l.sections.has("cost")
	if _, err := exec.LookPath("cargo"); err != nil && comparing && l.servers.has(rustPeer) {
		log.Print("cargo is not installed, so the Rust peer is left out")
		l.report.note("The Rust peer is left out, because cargo is not installed.")
		l.servers.drop(rustPeer)
	}
	steps := []struct {
		needed  bool
		command []string
	}{
		// In its own module, sluice is built with the libraries that it ships with.
		{true, []string{"go", "install", "-C", "..", "./cmd/sluice"}},
		{comparing, []string{"go", "install", "./peers/plain"}},
		{l.sections.has("cost", "evaluation", "tls"), []string{"go", "install", "./peers/noop"}},
		{l.sections.has("proxy"), []string{"go", "install", "./peers/proxy"}},
		{comparing && l.servers.has(opaPeer), []string{"go", "install", opa.Module}},
		{comparing && l.servers.has(rustPeer), []string{
			"cargo", "build", "--release", "--locked", "--quiet",
			"--manifest-path", rustDir + "/Cargo.toml", "--target-dir", rustDir + "/target",
		}},
	}
	for _, step := range steps {
		if !step.needed {
			continue
		}
		log.Print(strings.Join(step.command, " "))
		cmd := exec.CommandContext(ctx, step.command[0], step.command[1:]...)
		cmd.Env = append(os.Environ(), "GOBIN="+bin)
		if _, err := output(cmd); err != nil {
			return err
		}
	}
	return nil
}

// chooseCores takes the first and the last core that this process may use.
func (l *lab) chooseCores() error {
	var allowed unix.CPUSet
	if err := unix.SchedGetaffinity(0, &allowed); err != nil {
		return err
	}
	var cores []string
	for core := 0; len(cores) < allowed.Count(); core++ {
		if allowed.IsSet(core) {
			cores = append(cores, strconv.Itoa(core))
		}
	}
	if len(cores) < 2 {
		return errors.New("two cores are needed: one for the server, one for the load")
	}
	l.generatorCore, l.serverCore = cores[0], cores[len(cores)-1]
	return nil
}

// pinSelf confines every thread of this process to the given cores.
func pinSelf(ctx context.Context, cores ...string) error {
	runtime.GOMAXPROCS(len(cores))
	_, err := output(exec.CommandContext(ctx, "taskset", "--all-tasks", "--cpu-list", "--pid", strings.Join(cores, ","), strconv.Itoa(os.Getpid())))
	return err
}

// describe notes the hardware, the versions and the settings in the report.
func (l *lab) describe(ctx context.Context) {
	ask := func(name string, args ...string) string {
		answer, err := output(exec.CommandContext(ctx, name, args...))
		if err != nil {
			return "unknown"
		}
		return answer
	}
	l.report.note("Hardware: %s, %d cores, %s.", processorName(), runtime.NumCPU(), ask("uname", "-sr"))
	l.report.note("Sluice %s, built with %s, on %s.", ask("git", "describe", "--always", "--dirty"), runtime.Version(), time.Now().Format(time.DateOnly))
	l.report.note("Go libraries: %s.", strings.ReplaceAll(ask("go", "list", "-m", "google.golang.org/grpc", "github.com/cedar-policy/cedar-go"), "\n", ", "))
	if l.sections.has("cost") && l.servers.has(opaPeer) {
		l.report.note("OPA: %s.", opa.Module)
	}
	if l.sections.has("cost") && l.servers.has(rustPeer) {
		crates := ask("cargo", "tree", "--manifest-path", rustDir+"/Cargo.toml", "--depth=0", "--prefix=none", "--edges=normal",
			"-p", "tonic", "-p", "cedar-policy", "-p", "regex", "-p", "serde_json")
		crates = strings.Join(slices.Compact(strings.Split(crates, "\n\n")), ", ")
		l.report.note("Rust: %s; %s.", ask("rustc", "--version"), crates)
	}
	l.report.note("Seed %d. Medians are over %d interleaved rounds of %v. Each server has one core, and the load generator another.", l.seed, l.rounds, l.duration)
}

func processorName() string {
	info, _ := os.ReadFile("/proc/cpuinfo") // Without it, the architecture will do.
	for line := range strings.Lines(string(info)) {
		if key, name, _ := strings.Cut(line, ":"); strings.TrimSpace(key) == "model name" {
			return strings.TrimSpace(name)
		}
	}
	return runtime.GOARCH
}

// output runs cmd and returns what it printed.
func output(cmd *exec.Cmd) (string, error) {
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return string(bytes.TrimSpace(stdout)), nil
}
