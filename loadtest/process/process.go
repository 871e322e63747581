// Package process runs a server as a child process and reads what it spends.
package process

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"
)

const (
	pollInterval = 10 * time.Millisecond
	stopGrace    = 10 * time.Second
	keptOutput   = 2 << 10
)

// Process is a running server.
type Process struct {
	cmd    *exec.Cmd
	stderr excerpt
	exited chan struct{}
	err    error // of cmd.Wait, once exited is closed
}

// Usage is what a process has spent since it started.
type Usage struct {
	// CPU is user and system time over all threads, to the nanosecond.
	CPU time.Duration
	// RSS and PeakRSS are resident memory in bytes, now and at its highest.
	RSS, PeakRSS int64
}

// FreeAddr returns a loopback HOST:PORT on which nothing listens.
func FreeAddr() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// Start runs cmd and returns once addr, which is HOST:PORT or unix:PATH, accepts
// connections. It fails if the process exits or ctx ends first; after that, only
// [Process.Stop] ends it. Unless cmd.Stderr is set, errors quote what the process
// wrote there.
func Start(ctx context.Context, cmd *exec.Cmd, addr string) (*Process, error) {
	p := &Process{cmd: cmd, exited: make(chan struct{})}
	if cmd.Stderr == nil {
		cmd.Stderr = &p.stderr
	}
	cmd.WaitDelay = time.Second // a grandchild may hold the pipe open
	dieWithParent(cmd)
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		p.err = cmd.Wait()
		close(p.exited)
	}()
	for !accepts(ctx, addr) {
		select {
		case <-time.After(pollInterval):
		case <-p.exited:
			return nil, p.failure("ended before it listened")
		case <-ctx.Done():
			p.kill()
			return nil, context.Cause(ctx)
		}
	}
	return p, nil
}

func accepts(ctx context.Context, addr string) bool {
	network := "tcp"
	if path, isSocket := strings.CutPrefix(addr, "unix:"); isSocket {
		network, addr = "unix", path
	}
	conn, err := new(net.Dialer).DialContext(ctx, network, addr)
	return err == nil && conn.Close() == nil
}

// Stop asks the process to end, kills it if it will not, and waits for it. It
// returns an error if the process had ended by itself or exits with a failure.
func (p *Process) Stop() error {
	select {
	case <-p.exited:
		return p.failure("had already ended")
	default:
	}
	if runtime.GOOS == "windows" { // which has no gentler signal
		p.kill()
		return nil
	}
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // fails only if it has ended
	select {
	case <-p.exited:
	case <-time.After(stopGrace):
		p.kill()
		return p.failure("would not stop")
	}
	// A server with no handler for the signal dies of it, which is what was asked.
	if status := p.cmd.ProcessState.Sys().(syscall.WaitStatus); p.err != nil && status.Signal() != syscall.SIGTERM {
		return p.failure("failed")
	}
	return nil
}

func (p *Process) kill() {
	_ = p.cmd.Process.Kill() // fails only if it has ended
	<-p.exited
}

// Failure is the error of a process that did not run or end as it should.
type Failure struct {
	Program, What string
	// Output is an excerpt of its standard error.
	Output string
}

func (f *Failure) Error() string {
	if f.Output == "" {
		return f.Program + " " + f.What
	}
	return f.Program + " " + f.What + ":\n" + f.Output
}

func (p *Process) failure(what string) error {
	return &Failure{filepath.Base(p.cmd.Path), fmt.Sprintf("%s (%v)", what, p.cmd.ProcessState), string(bytes.TrimSpace(p.stderr))}
}

// excerpt keeps both ends of what is written to it: a crash is explained at the
// start of a long trace, and a failure at the end of a long log.
type excerpt []byte

func (e *excerpt) Write(text []byte) (int, error) {
	const gap = "\n…\n"
	*e = append(*e, text...)
	if all := *e; len(all) > 2*keptOutput+len(gap) {
		*e = slices.Concat(all[:keptOutput], []byte(gap), all[len(all)-keptOutput:])
	}
	return len(text), nil
}
