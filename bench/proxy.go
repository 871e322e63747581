package main

import (
	"context"
	"errors"
	"net"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/valyala/fasthttp"

	"github.com/sluice/sluice/author/cases"
	"github.com/sluice/sluice/bench/callers"
	"github.com/sluice/sluice/loadtest"
	"github.com/sluice/sluice/loadtest/process"
	"github.com/sluice/sluice/loadtest/workload"
)

// proxyRig is sluice's proxy, which has the first meter, before an upstream in this process.
type proxyRig struct {
	rig
	upstream    net.Listener
	metricsAddr string
	// tokens has one for each sandbox's run.
	tokens map[string]string
}

func (l *lab) measureProxy(ctx context.Context) (err error) {
	r := proxyRig{lab: l}
	defer r.stop(&err)
	if err := r.open(ctx); err != nil {
		return err
	}
	bare, err := r.newProxy(bareProxy)
	if err != nil {
		return err
	}
	if err := r.run(ctx, bare, []string{binDir + "/proxy", bare.addr, r.upstream.Addr().String()}, r.meters[0].cases); err != nil {
		return err
	}
	costs, err := r.costs(ctx)
	if err != nil {
		return err
	}
	r.judgeOverhead(proxyCost, "Small calls through a proxy", costs, 1.3)
	return nil
}

func (r *proxyRig) open(ctx context.Context) (err error) {
	if r.upstream, err = net.Listen("tcp", "127.0.0.1:0"); err != nil {
		return err
	}
	go fasthttp.Serve(r.upstream, callers.Upstream) //nolint:errcheck // Every call would fail.
	s, err := r.newProxy(sluice)
	if err != nil {
		return err
	}
	if r.metricsAddr, err = process.FreeAddr(); err != nil {
		return err
	}
	fleet, stateDir := workload.NewFleet(r.seed, 1), filepath.Join(s.dir, "state")
	if err := errors.Join(
		fleet.WriteToolPolicies(s.policyDir(), "http://"+r.upstream.Addr().String()+"/mcp"),
		addDocument(s.policyDir(), approvalPolicy, workload.FleetNamespace, workload.FleetServer, heldTool),
		r.issueTokens(ctx, stateDir),
	); err != nil {
		return err
	}
	all := fleet.ToolPolicyCases()
	for i := range all {
		all[i].Want = cases.Want{Decision: all[i].Want.Decision}
	}
	if err := r.run(ctx, s, s.sluiceCommand("--proxy-addr", s.addr, "--state-dir", stateDir, "--http-addr", r.metricsAddr), all); err != nil {
		return err
	}
	// The warm-up has shown that the policy is in force. From here on a denial, which
	// never reaches the upstream, would flatter sluice.
	r.meters[0].cases = slices.DeleteFunc(all, func(c cases.Case) bool { return c.Want.Decision == cases.Deny })
	return nil
}

func (r *proxyRig) newProxy(name string) (*server, error) {
	s, err := r.newServer(name)
	if err != nil {
		return nil, err
	}
	s.dialer = func(all []cases.Case) (loadtest.Dialer, error) {
		return callers.Proxy(routeThrough(s), r.tokens, all), nil
	}
	return s, nil
}

func routeThrough(s *server) callers.Route {
	return callers.Route{Addr: s.addr, Server: workload.FleetServer}
}

func (r *proxyRig) issueTokens(ctx context.Context, stateDir string) (err error) {
	r.tokens = map[string]string{}
	for _, run := range slices.Concat(sandboxIDs("", smallCallers), sandboxIDs(holderPrefix, holders)) {
		if r.tokens[run], err = output(exec.CommandContext(ctx, binDir+"/sluice", "token", "run", "--state-dir", stateDir,
			"--namespace", workload.FleetNamespace, "--agent", workload.AgentName(0), "--version", "1", "--run", run)); err != nil {
			return err
		}
	}
	return nil
}

func (r *proxyRig) stop(err *error) {
	r.rig.stop(err)
	if r.upstream != nil {
		*err = errors.Join(*err, r.upstream.Close())
	}
}
