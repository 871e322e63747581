package main

import (
	"context"
	"net/http"
	"slices"

	"google.golang.org/grpc"

	"github.com/sluice/sluice/author/cases"
	"github.com/sluice/sluice/bench/callers"
	"github.com/sluice/sluice/loadtest"
	"github.com/sluice/sluice/loadtest/workload"
	"github.com/sluice/sluice/server/auth/authtest"
)

// deployment is one certificate for every server, and a token for each sandbox.
type deployment struct {
	*authtest.Deployment
	tokens map[string]string
}

func (l *lab) newDeployment() (*deployment, error) {
	files, err := authtest.New(l.scratch)
	if err != nil {
		return nil, err
	}
	d := &deployment{files, map[string]string{}}
	for _, sandboxID := range sandboxIDs("", smallCallers) {
		d.tokens[sandboxID] = d.SupervisorToken(sandboxID).Sign()
	}
	return d, nil
}

func (d *deployment) connector(s *server) loadtest.Connector {
	return func(ctx context.Context, sandboxID string) (*grpc.ClientConn, error) {
		return loadtest.Connect(ctx, s.addr, d.DialOptions(d.tokens[sandboxID])...)
	}
}

// addSecured is add, with TLS and tokens.
func (r *rig) addSecured(ctx context.Context, d *deployment, name string, w *workload.Workload, all []cases.Case) error {
	s, err := r.newServer(name)
	if err != nil {
		return err
	}
	if err := s.writePolicy(w); err != nil {
		return err
	}
	s.dialer = func(all []cases.Case) (loadtest.Dialer, error) { return loadtest.Supervisors(d.connector(s), all) }
	command := s.noopCommand("-cert", d.CertFile, "-key", d.KeyFile)
	if name == sluice {
		command = s.sluiceCommand(append(d.Flags("middleware"), "--openshell-middleware-addr", s.addr)...)
	}
	return r.run(ctx, s, command, all)
}

func (l *lab) measureTLS(ctx context.Context) (err error) {
	d, err := l.newDeployment()
	if err != nil {
		return err
	}
	w := workload.New(l.spec("small"))
	all, r := w.Cases(), rig{lab: l}
	defer r.stop(&err)
	for _, name := range sluiceAndNoops {
		if err := r.addSecured(ctx, d, name, w, all); err != nil {
			return err
		}
	}
	costs, err := r.costs(ctx)
	if err != nil {
		return err
	}
	r.judgeOverhead(tlsCost, "Small calls with TLS and tokens", costs, 1.3)
	return nil
}

func (l *lab) measureWebSocket(ctx context.Context) (err error) {
	d, err := l.newDeployment()
	if err != nil {
		return err
	}
	w := workload.New(l.spec("small"))
	all, r := toCommonestURL(w.Cases()), rig{lab: l}
	defer r.stop(&err)
	if err := r.addSecured(ctx, d, sluice, w, all); err != nil {
		return err
	}
	sessions := *r.running[0] // the same process, spoken to in another way
	sessions.dialer = func(all []cases.Case) (loadtest.Dialer, error) { return callers.WebSocket(d.connector(&sessions), all) }
	if err := r.watch(ctx, &sessions, all, smallCallers); err != nil {
		return err
	}
	costs, err := r.costs(ctx)
	if err != nil {
		return err
	}
	t := l.report.table("The same small calls in two ways, with TLS and tokens", "Sent as", "CPU per call", "Answers checked")
	for i, way := range []string{"unary calls", "WebSocket messages"} {
		t.add(way, span(costs[i]), r.meters[i].checked())
	}
	l.report.atMost(messageCost, "small, with TLS and tokens", ratio(costs[1], costs[0]), 1, times)
	return nil
}

// toCommonestURL keeps the POSTs that one WebSocket connection could carry.
func toCommonestURL(all []cases.Case) []cases.Case {
	counts, commonest := map[string]int{}, ""
	for _, c := range all {
		if counts[c.Request.URL]++; counts[c.Request.URL] > counts[commonest] {
			commonest = c.Request.URL
		}
	}
	return slices.DeleteFunc(all, func(c cases.Case) bool { return c.Request.URL != commonest || c.Request.Method != http.MethodPost })
}
