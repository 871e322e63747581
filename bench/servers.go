package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/sluice/sluice/author/cases"
	"github.com/sluice/sluice/bench/peers/opa"
	"github.com/sluice/sluice/loadtest"
	"github.com/sluice/sluice/loadtest/process"
	"github.com/sluice/sluice/loadtest/workload"
)

// The servers.
const (
	sluice    = "sluice"
	noop      = "noop"
	tunedNoop = "tuned-noop"
	rustPeer  = "rust"
	opaPeer   = "opa"
	plainPeer = "plain"
	bareProxy = "bare-proxy"
)

// peers are the other servers that do the whole job.
var peers = []string{rustPeer, opaPeer, plainPeer}

// server is a running server with a workload's policy.
type server struct {
	*process.Process
	name, addr string
	// dir holds the policy and the audit log.
	dir string
	// dialer speaks the server's protocol. The default is the plaintext middleware's.
	dialer dialer
}

// A dialer prepares to send the cases.
type dialer func([]cases.Case) (loadtest.Dialer, error)

func (s *server) policyDir() string { return filepath.Join(s.dir, "policy") }
func (s *server) auditDir() string  { return filepath.Join(s.dir, "audit") }
func (s *server) auditFile() string { return filepath.Join(s.auditDir(), "decisions.jsonl") }
func (s *server) decides() bool {
	return !slices.Contains([]string{noop, tunedNoop, bareProxy}, s.name)
}

// start runs the named server on the server's core, with env added to its environment.
func (l *lab) start(ctx context.Context, name string, w *workload.Workload, env ...string) (*server, error) {
	s, err := l.newServer(name)
	if err != nil {
		return nil, err
	}
	if err := s.writePolicy(w); err != nil {
		return nil, err
	}
	if name == opaPeer {
		s.dialer = func(all []cases.Case) (loadtest.Dialer, error) { return opa.Dialer(s.addr, all) }
	}
	return s, l.launch(ctx, s, s.command(), env...)
}

// newServer gives a server an address and a directory. It has no policy yet.
func (l *lab) newServer(name string) (_ *server, err error) {
	s := &server{name: name}
	s.dialer = func(all []cases.Case) (loadtest.Dialer, error) {
		return loadtest.Supervisors(loadtest.Plaintext(s.addr), all)
	}
	if s.addr, err = process.FreeAddr(); err != nil {
		return nil, err
	}
	if s.dir, err = os.MkdirTemp(l.scratch, name); err != nil {
		return nil, err
	}
	return s, os.Mkdir(s.auditDir(), 0o700)
}

func (l *lab) launch(ctx context.Context, s *server, command []string, env ...string) (err error) {
	cmd := exec.Command("taskset", append([]string{"--cpu-list", l.serverCore}, command...)...)
	cmd.Env = append(os.Environ(), env...)
	if s.name == opaPeer {
		// OPA logs decisions to its standard error, each before it answers.
		log, err := os.Create(s.auditFile())
		if err != nil {
			return err
		}
		defer log.Close()
		cmd.Stderr, cmd.Env = log, append(cmd.Env, "GOGC=400")
	}
	if s.Process, err = process.Start(ctx, cmd, s.addr); err != nil {
		return fmt.Errorf("starting %s: %w", s.name, err)
	}
	return nil
}

func (s *server) writePolicy(w *workload.Workload) error {
	if s.name == opaPeer {
		return opa.WritePolicy(s.policyDir(), w.Policy())
	}
	return w.WriteBundle(s.policyDir())
}

func (s *server) command() []string {
	switch s.name {
	case sluice:
		return s.sluiceCommand("--openshell-middleware-addr", s.addr, "--openshell-middleware-allow-insecure-transport")
	case noop, tunedNoop:
		return s.noopCommand()
	case rustPeer:
		return []string{rustDir + "/target/release/rust-peer", s.addr, s.policyDir(), s.auditFile()}
	case opaPeer:
		return []string{
			binDir + "/opa", "run", "--server", "--addr", s.addr, "--skip-version-check", "--log-level", "error",
			"--optimize-store-for-read-speed", "--set", "decision_logs.console=true", s.policyDir(),
		}
	default:
		return []string{binDir + "/plain", s.addr, s.policyDir(), s.auditFile()}
	}
}

func (s *server) sluiceCommand(flags ...string) []string {
	return append([]string{binDir + "/sluice", "serve", "--bundle-path", s.policyDir(), "--unsigned", "--audit-log-dir", s.auditDir()}, flags...)
}

func (s *server) noopCommand(flags ...string) []string {
	return slices.Concat([]string{binDir + "/noop", fmt.Sprint("-tuned=", s.name == tunedNoop)}, flags, []string{s.addr})
}

// stop ends the server and deletes its files, joining any failure to *err.
func (s *server) stop(err *error) {
	*err = errors.Join(*err, s.Stop(), os.RemoveAll(s.dir))
}

// load sends o's cases, and fails unless each gets the right answer or is shed.
func (s *server) load(ctx context.Context, o loadtest.Options) (loadtest.Result, error) {
	o.Cases = s.expectations(o.Cases)
	result, err := s.drive(ctx, o)
	switch {
	case err != nil:
		return result, fmt.Errorf("%s: %w", s.name, err)
	case result.Wrong+result.Errors > 0:
		return result, fmt.Errorf("%s gave %d wrong answers and failed %d requests: %q", s.name, result.Wrong, result.Errors, result.Mismatches)
	case s.decides() && !s.hasAudited():
		return result, fmt.Errorf("%s wrote no audit log", s.name)
	}
	return result, nil
}

func (s *server) drive(ctx context.Context, o loadtest.Options) (loadtest.Result, error) {
	dial, err := s.dialer(o.Cases)
	if err != nil {
		return loadtest.Result{}, err
	}
	return loadtest.Drive(ctx, dial, o)
}

// expectations adapts the wanted answers to what this server can give.
func (s *server) expectations(all []cases.Case) []cases.Case {
	all = slices.Clone(all)
	for i := range all {
		switch want := &all[i].Want; {
		case !s.decides():
			*want = cases.Want{Decision: cases.Allow}
		case s.name == opaPeer: // It sorts the keys of a body that it patches.
			want.Body, want.BodyJSON = nil, cases.JSON(want.Body)
		}
	}
	return all
}

func (s *server) hasAudited() bool {
	logs, _ := filepath.Glob(filepath.Join(s.auditDir(), "*.jsonl*")) // The pattern is well formed.
	return slices.ContainsFunc(logs, func(log string) bool {
		info, err := os.Stat(log)
		return err == nil && info.Size() > 0
	})
}
