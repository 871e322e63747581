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
	if _, err := os.Stat(bundle); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNoBundle, err)
	}
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	// A signature costs a decision nothing, and the keys may be anywhere.
	cmd := exec.Command(self, "serve", "--bundle-path="+bundle, "--unsigned",
		"--audit-log-dir="+filepath.Join(scratch, "audit"),
		"--openshell-middleware-addr="+addr, "--openshell-middleware-allow-insecure-transport")
	// Settings meant for the operator's real server would give this one its ports and state.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(setting string) bool {
		return strings.HasPrefix(setting, "SLUICE_") || strings.HasPrefix(setting, "APF_")
	})
	server, err := process.Start(ctx, cmd, addr)
	if err != nil && cmd.ProcessState.ExitCode() == unloadableStatus {
		return nil, fmt.Errorf("%w: %w", ErrNoBundle, retold(err))
	}
	return server, retold(err)
}

// retold takes the program's name off the lines that an error quotes from the
// server, since this process will put it on again.
func retold(err error) error {
	failure, quotes := errors.AsType[*process.Failure](err)
	if !quotes {
		return err
	}
	output := strings.ReplaceAll("\n"+failure.Output, "\nsluice: ", "\n")
	return &process.Failure{Program: "the server", What: failure.What, Output: output[1:]}
}
