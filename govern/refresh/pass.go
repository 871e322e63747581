package refresh

import (
	"context"
	"log/slog"
	"maps"
	"sync"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/sluice/sluice/internal/wire/openshellv1"
)

// The kinds of subject.
const (
	sandboxKind = "sandbox"
	profileKind = "provider_profile"
	gatewayKind = "gateway" // as a whole, when its sandboxes cannot be listed
)

// subject is something that a pass brings up to date.
type subject struct{ kind, id, name, workspace string }

// verdict is how the last attempt on a subject ended.
type verdict struct {
	code codes.Code
	pass *pass // the last that met the subject
}

// pass is one round over the gateway's profiles and sandboxes.
type pass struct {
	*Refresher
	Target
	client pb.OpenShellClient

	mu sync.Mutex
	// known is handed from pass to pass for as long as the bundle is in force.
	known           map[subject]verdict
	updated, failed map[string]int // by kind
	reported        int
	// unsettled says that trying again soon may help.
	unsettled bool
}

func (p *pass) run(ctx context.Context) {
	p.updated, p.failed = map[string]int{}, map[string]int{}
	// A sandbox's new policy may rely on a new profile.
	for _, profile := range p.Profiles {
		updated, err := p.reconcileProfile(ctx, profile)
		p.settle(ctx, subject{kind: profileKind, id: profile.GetId(), name: profile.GetId()}, updated, err)
	}
	err := p.refreshSandboxes(ctx)
	p.settle(ctx, subject{kind: gatewayKind}, false, err)
	p.reportProgress()
	if err == nil && ctx.Err() == nil {
		maps.DeleteFunc(p.known, func(_ subject, v verdict) bool { return v.pass != p })
		p.metrics.finishPass(p.failed)
	}
}

// isDone reports whether an earlier pass has seen to the subject.
func (p *pass) isDone(s subject) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	last, met := p.known[s]
	return met && last.code == codes.OK
}

// settle notes what became of a subject. It reports a failure only when that is news.
func (p *pass) settle(ctx context.Context, s subject, updated bool, err error) {
	if err != nil && ctx.Err() != nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	code, last := status.Code(err), p.known[s]
	p.known[s] = verdict{code, p}
	switch {
	case err != nil:
		p.failed[s.kind]++
		p.metrics.failures.WithLabelValues(s.kind).Inc()
		// That is how OpenShell refuses a policy that it will never take.
		p.unsettled = p.unsettled || code != codes.InvalidArgument
		if code != last.code {
			p.reportFailure(s, status.Convert(err))
		}
	case updated:
		p.updated[s.kind]++
		p.metrics.updates.WithLabelValues(s.kind).Inc()
	case s.kind == gatewayKind && last.code != codes.OK:
		slog.Info("the OpenShell gateway lists its sandboxes again")
	}
}
