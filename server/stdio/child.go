package stdio

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

// The official TypeScript client kills sluice four seconds after hanging up, so
// the first two together are less than that.
const (
	exitPatience = 2 * time.Second
	termPatience = time.Second
	// drainPatience is how long the client has to take the server's last messages.
	drainPatience = 5 * time.Second
)

// child is the server's process.
type child struct {
	cmd    *exec.Cmd
	stdin  io.WriteCloser
	stdout *os.File
	// exited is closed once result is set.
	exited chan struct{}
	result error
}

func startChild(command []string, stderr io.Writer) (*child, error) {
	cmd := exec.Command(command[0], command[1:]...) //nolint:gosec // the user's own command line
	cmd.Env = slices.DeleteFunc(os.Environ(), isSetting)
	// A launcher such as npx runs the server as a child of its own, which a group takes in.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	// Wait would close a StdoutPipe before the last messages had been read from it.
	stdout, childStdout, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childStdout.Close()
	cmd.Stdout, cmd.Stderr = childStdout, stderr
	stdin, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, errors.Join(err, stdout.Close())
	}
	c := &child{cmd: cmd, stdin: stdin, stdout: stdout, exited: make(chan struct{})}
	go func() {
		defer close(c.exited)
		c.result = cmd.Wait()
	}()
	return c, nil
}

// isSetting reports whether an environment variable is sluice's, and so may hold its secrets.
func isSetting(variable string) bool {
	return strings.HasPrefix(variable, "SLUICE_") || strings.HasPrefix(variable, "APF_")
}

// stop ends the server and whatever it has started, more firmly at each step. It
// returns the failure of a server that exited without a signal from here.
func (c *child) stop() error {
	defer func() {
		c.signal(syscall.SIGKILL)
		<-c.exited
	}()
	c.stdin.Close()
	if !closedWithin(c.exited, exitPatience) {
		c.signal(syscall.SIGTERM)
		closedWithin(c.exited, termPatience)
	} else if c.result != nil {
		return fmt.Errorf("the MCP server failed: %w", c.result)
	}
	return nil
}

func (c *child) signal(signal syscall.Signal) {
	_ = syscall.Kill(-c.cmd.Process.Pid, signal) // the group may be empty by now
}

func closedWithin(done <-chan struct{}, limit time.Duration) bool {
	select {
	case <-done:
		return true
	case <-time.After(limit):
		return false
	}
}
