package loadtest

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sluice/sluice/loadtest/process"
)

// ErrNoBundle marks a [Plan] whose own server has no bundle that it can load.
var ErrNoBundle = errors.New("no usable bundle")

// unloadableStatus is how sluice exits when it cannot load its bundle.
const unloadableStatus = 2

// startServer runs this executable's serve command on the traffic's bundle. It is
// another process so that its CPU and memory are not mixed with the generator's.
func startServer(ctx context.Context, traffic *Traffic, scratch, addr string) (*process.Process, error) {
	bundle, err := traffic.bundle(scratch)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNoBundle, err)
	}
	info, err := os.Stat(bundle)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNoBundle, err)
	}
	trust := "--unsigned"
	if !info.IsDir() {
		trust = "--trust-root-dir=" + filepath.Join(filepath.Dir(bundle), "trust-roots")
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(self, "serve", "--bundle-path="+bundle, trust,
		"--audit-log-dir="+filepath.Join(scratch, "audit"),
		"--openshell-middleware-addr="+addr, "--openshell-middleware-allow-insecure-transport")
	// Settings meant for the operator's real server would give this one its ports and state.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(setting string) bool {
		return strings.HasPrefix(setting, "SLUICE_") || strings.HasPrefix(setting, "APF_")
	})
	server, err := process.Start(ctx, cmd, addr)
	if err != nil && cmd.ProcessState.ExitCode() == unloadableStatus {
		return nil, fmt.Errorf("%w: %w", ErrNoBundle, err)
	}
	return server, err
}
